std = "min"
max_line_length = 100
read_globals = {
  "DissectorTable", "Field", "Proto", "ProtoExpert", "ProtoField", "NSTime", "base", "expert",
  "register_postdissector",
}
