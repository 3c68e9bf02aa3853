-- Wireshark dissector for LoMoS formats 1 and 2: the extension in GOOSE and Sampled Values frames,
-- and records on Ethernet and UDP. It shows what they say, and verifies no proof or signature.

local RECORD_ETHER_TYPE, RECORD_PORT, MOST_RECORD_BYTES = 0x88B5, 48850, 8000
local GOOSE, SV = 0x88B8, 0x88BA
local SETUP, ANSWER, CHALLENGE, DETACHED, FRAGMENT = 1, 2, 3, 4, 5
local TYPES = { "Setup", "Answer", "Challenge", "Detached proof", "Fragment" }
local SHORT, WINTERNITZ, FAST, COMPACT = 1, 3, 4, 5
local FORMS = {
  "Tri-leaf short message", "Tri-leaf digest", "Winternitz digest", "Fast digest", "Compact digest",
}
local CONSTRUCTIONS = { [FAST] = "fast", [COMPACT] = "compact" }
local KINDS = { "GOOSE", "SV", "R-GOOSE", "R-SV", "C37.118" }
local ALGORITHMS = { "ECDSA P-256", "Ed25519", "ML-DSA-65" }
local SIGNATURE_LENGTHS = { 64, 64, 3309 }

local lomos = Proto("lomos", "LoMoS")
local extension = Proto("lomos_extension", "LoMoS extension finder")

---@type table<string, ProtoField>
local fields = {}
for _, field in ipairs({
  { "length", "uint16", "Record length" },
  { "version", "uint8", "Version" },
  { "type", "uint8", "Record type", base.DEC, TYPES },
  { "key_id", "bytes", "Key id" },
  { "run_id", "bytes", "Run id" },
  { "signature", "bytes", "Signature" },
  { "stream.kind", "uint8", "Kind", base.DEC, KINDS },
  { "stream.mac", "ether", "Destination" },
  { "stream.ipv4", "ipv4", "Destination" },
  { "stream.ipv6", "ipv6", "Destination" },
  { "stream.appid", "uint16", "APPID or IDCODE", base.HEX },
  { "stream.name", "string", "Name" },
  { "setup.number", "uint64", "Setup number" },
  { "setup.algorithm", "uint8", "Algorithm", base.DEC, ALGORITHMS },
  { "setup.created", "uint64", "Created (microseconds of run time)" },
  { "setup.wall_time", "absolute_time", "Created (signer's wall clock)", base.UTC },
  { "setup.lifetime", "uint32", "Lifetime (microseconds)" },
  { "setup.tick_length", "uint32", "Tick length (microseconds)" },
  { "setup.tick_width", "uint8", "Tick width (bits)" },
  { "setup.ticket", "bytes", "Ticket" },
  { "setup.next_stub", "bytes", "Next stub" },
  { "setup.baseline_hash", "bytes", "Baseline hash" },
  { "setup.baseline_sq_num", "uint64", "Baseline sqNum" },
  { "tree.construction", "uint8", "Construction", base.DEC, CONSTRUCTIONS },
  { "tree.height", "uint8", "Height" },
  { "tree.seed", "bytes", "Seed" },
  { "tree.root", "bytes", "Root" },
  { "tree.key", "bytes", "Ed25519 public key" },
  { "answer.run_time", "uint64", "Run time (microseconds)" },
  { "answer.count", "uint8", "Echoes" },
  { "answer.echo", "bytes", "Echo" },
  { "handle", "uint32", "Handle" },
  { "challenge.nonce", "bytes", "Nonce" },
  { "frame_hash", "bytes", "Hash of the frame" },
  { "reserved1", "uint16", "Original Reserved1, low 12 bits", base.HEX },
  { "reserved2", "uint16", "Original Reserved2", base.HEX },
  { "proof.form", "uint8", "Form", base.DEC, FORMS },
  { "proof.tick", "uint16", "Tick" },
  { "proof.elapsed", "uint32", "Elapsed (microseconds)" },
  { "proof.offset", "uint32", "Tri-leaf offset" },
  { "proof.slot", "uint32", "Slot" },
  { "proof.randomizer", "bytes", "Randomizer" },
  { "proof.values", "bytes", "Values and siblings" },
  { "proof.r", "bytes", "Signature's R" },
  { "proof.s", "bytes", "Signature's S" },
  { "proof.x", "bytes", "R's x coordinate" },
  { "fragment.index", "uint8", "Index" },
  { "fragment.count", "uint8", "Count" },
  { "fragment.hash", "bytes", "Hash of a part" },
  { "fragment.part", "bytes", "Part" },
}) do
  local make, filter = ProtoField[field[2]], "lomos." .. field[1]
  fields[field[1]] = field[4] and make(filter, field[3], field[4], field[5])
    or make(filter, field[3])
end
lomos.fields = fields

local malformed = ProtoExpert.new("lomos.malformed", "Malformed LoMoS record or extension",
  expert.group.MALFORMED, expert.severity.ERROR)
local unknown_version = ProtoExpert.new("lomos.unknown_version", "Unknown LoMoS format version",
  expert.group.UNDECODED, expert.severity.WARN)
lomos.experts = { malformed, unknown_version }

--- Stops dissecting unless `condition` holds. `guarded` turns the fault into an expert note.
---@param condition any
---@param text string
---@param note ProtoExpert?
local function need(condition, text, note)
  if not condition then
    error({ note = note or malformed, text = text })
  end
end

--- Runs `dissect`, and returns its summary or that of its fault.
---@param tree TreeItem
---@param dissect fun(): string
---@return string
local function guarded(tree, dissect)
  local is_good, result = pcall(dissect)
  if is_good then
    return result
  elseif type(result) ~= "table" then
    error(result, 0)
  end
  tree:add_proto_expert_info(result.note, result.text)
  return "[" .. result.text .. "]"
end

---@class Reader Takes fields off the front of some bytes, and shows them.
---@field bytes TvbRange
---@field at integer
---@field tree TreeItem
local Reader = {}
Reader.__index = Reader

---@param bytes TvbRange
---@param tree TreeItem
---@return Reader
function Reader.new(bytes, tree)
  return setmetatable({ bytes = bytes, at = 0, tree = tree }, Reader)
end

---@return integer
function Reader:left()
  return self.bytes:len() - self.at
end

---@param size integer At least 1.
---@param name string? The field to show the bytes as.
---@return TvbRange
function Reader:take(size, name)
  need(size >= 1 and size <= self:left(), "It ends before its " .. (name or "last") .. " field")
  local range = self.bytes:range(self.at, size)
  self.at = self.at + size
  if name then
    self.tree:add(fields[name], range)
  end
  return range
end

--- Takes a number that must lie from `least` to `most`.
---@param size integer
---@param name string
---@param least integer
---@param most integer
---@return integer
function Reader:within(size, name, least, most)
  local value = self:take(size, name):uint()
  need(least <= value and value <= most, string.format("Its %s is not %d to %d", name, least, most))
  return value
end

--- Shows what `dissect` takes under a heading of its own.
---@param title string
---@param dissect fun(): string
---@return string
function Reader:section(title, dissect)
  need(self:left() > 0, "It ends before its " .. title)
  local outer, start = self.tree, self.at
  self.tree = outer:add(self.bytes:range(start, 1), title)
  local summary = dissect()
  self.tree:set_len(self.at - start)
  self.tree:append_text(": " .. summary)
  self.tree = outer
  return summary
end

---@return integer
function Reader:version()
  local version = self:take(1, "version"):uint()
  need(version == 1 or version == 2, "Unknown format version " .. version, unknown_version)
  return version
end

--- Takes a code of format 2. A later release may add others, so they are not malformed.
---@param name string
---@param one integer
---@param other integer
---@return integer
function Reader:either(name, one, other)
  local code = self:take(1, name):uint()
  need(code == one or code == other, string.format("Unknown %s %d in format 2", name, code),
    unknown_version)
  return code
end

---@return string
function Reader:stream()
  return self:section("Stream", function()
    local kind, size = self:within(1, "stream.kind", 1, #KINDS), self:take(1):uint()
    local addresses = kind <= 2 and { [6] = "mac" } or { [4] = "ipv4", [16] = "ipv6" }
    need(addresses[size], "Its stream's address has the wrong length")
    self:take(size, "stream." .. addresses[size])
    local appid, length = self:take(2, "stream.appid"):uint(), self:take(1):uint()
    need(length <= (kind == 5 and 0 or 160), "Its stream's name is too long")
    local name = length > 0 and " " .. self:take(length, "stream.name"):raw() or ""
    return string.format("%s 0x%04x%s", KINDS[kind], appid, (name:gsub("[^ -~]", "?")))
  end)
end

---@param title string
---@param least integer The lowest height.
---@param most integer The greatest height.
---@param widest integer The greatest hash width.
function Reader:commitment(title, least, most, widest)
  self:section(title, function()
    local width = self:take(1):uint()
    if width == 0 then
      return "absent"
    end
    need(width == 16 or width == widest, "A tree's hash width is " .. width)
    local height = self:within(1, "tree.height", least, most)
    self:take(width, "tree.seed")
    self:take(width, "tree.root")
    return string.format("height %d, %d-byte hashes", height, width)
  end)
end

--- The one tree or key of a setup of format 2.
---@return string
function Reader:construction()
  return self:section("Tree or key", function()
    local construction = self:either("tree.construction", FAST, COMPACT)
    local height = self:within(1, "tree.height", 1, 16)
    if construction == FAST then
      self:take(16, "tree.seed")
      self:take(16, "tree.root")
    else
      self:take(32, "tree.key")
    end
    return string.format("%s, height %d", CONSTRUCTIONS[construction], height)
  end)
end

--- What follows the offset or slot in a tree's proof.
---@param form integer
function Reader:values(form)
  if form == COMPACT then
    self:take(32, "proof.r")
    self:take(32, "proof.s")
    self:take(32, "proof.x")
    need(self:left() == 0, "Its proof has an impossible length")
    return
  elseif form ~= SHORT then
    self:take(16, "proof.randomizer")
  end
  -- The exact length depends on the tree's height, which only the setup gives.
  local hashes = self:take(self:left(), "proof.values"):len() / 16
  local fewest = ({ 9, 393, 36, 36 })[form]
  need(hashes % 1 == 0 and hashes >= fewest, "Its proof has an impossible length")
end

---@param version integer
---@param is_detached boolean
---@return string
function Reader:proof(version, is_detached)
  local form = version == 2 and self:either("proof.form", FAST, COMPACT)
    or self:within(1, "proof.form", is_detached and 2 or 1, WINTERNITZ)
  self:take(8, "key_id")
  self:take(8, "run_id")
  local number = self:take(8, "setup.number"):uint64()
  local own, other = "offset", "slot"
  if form >= WINTERNITZ then
    own, other = other, own
  end
  if form == SHORT then
    self:take(2, "proof.tick")
  else
    self:take(4, "proof.elapsed")
    if version == 1 then
      self:take(4, "proof." .. other)
    end
  end
  local position = self:take(4, "proof." .. own):uint()
  self:values(form)
  return string.format("%s, setup %s, %s %.0f", FORMS[form], tostring(number), own, position)
end

---@type table<integer, fun(reader: Reader, version: integer): string>
local bodies = {}

--- A setup's context. Format 2 has no ticks and no baseline.
---@param reader Reader
---@param version integer
---@return integer algorithm, string summary
local function context(reader, version)
  local algorithm, stream = reader:take(1, "setup.algorithm"):uint(), reader:stream()
  reader:take(8, "run_id")
  local number = reader:take(8, "setup.number"):uint64()
  reader:take(8, "setup.created")
  local wall_time = reader:take(8)
  local micros = wall_time:uint64()
  if micros:tonumber() > 0 then
    local time = NSTime((micros / 1000000):tonumber(), (micros % 1000000):tonumber() * 1000)
    reader.tree:add(fields["setup.wall_time"], wall_time, time)
  end
  reader:take(4, "setup.lifetime")
  if version == 1 then
    reader:within(4, "setup.tick_length", 1, 1000000)
    reader:within(1, "setup.tick_width", 1, 16)
  end
  reader:take(16, "setup.ticket")
  reader:take(16, "setup.next_stub")
  local has_baseline = version == 1 and reader:take(1):uint() or 0
  need(has_baseline <= 1, "Its baseline flag is not 0 or 1")
  if has_baseline == 1 then
    reader:take(32, "setup.baseline_hash")
    reader:take(8, "setup.baseline_sq_num")
  end
  need(reader:left() == 0, "Its context has the wrong length")
  return algorithm, string.format("number %s, %s", tostring(number), stream)
end

bodies[SETUP] = function(reader, version)
  reader:take(8, "key_id")
  local fields_of_context = Reader.new(reader:take(reader:take(2):uint()), reader.tree)
  local algorithm, summary
  if version == 2 then
    -- An unknown construction may have another context, so it is looked at first.
    local construction = reader:construction()
    algorithm, summary = context(fields_of_context, version)
    summary = summary .. ", " .. construction
  else
    algorithm, summary = context(fields_of_context, version)
    reader:commitment("Tri-leaf tree", 2, 22, 32)
    reader:commitment("Winternitz tree", 1, 16, 16)
  end
  local length = reader:take(reader:left(), "signature"):len()
  need(length == (SIGNATURE_LENGTHS[algorithm] or length), "Its signature has the wrong length")
  return summary
end

bodies[ANSWER] = function(reader)
  reader:take(8, "key_id")
  reader:take(8, "run_id")
  reader:take(8, "answer.run_time")
  local count = reader:within(1, "answer.count", 1, 64)
  for _ = 1, count do
    reader:take(4, "handle")
    reader:take(16, "answer.echo")
  end
  reader:take(reader:left(), "signature")
  return count .. (count == 1 and " echo" or " echoes")
end

bodies[CHALLENGE] = function(reader)
  reader:take(8, "key_id")
  local stream = reader:stream()
  reader:take(4, "handle")
  reader:take(16, "challenge.nonce")
  need(reader:left() == 0, "Bytes follow its nonce")
  return stream
end

bodies[DETACHED] = function(reader, version)
  local stream = reader:stream()
  reader:take(32, "frame_hash")
  return reader:proof(version, true) .. ", " .. stream
end

--- The parts of each set so far, by its hashes; and whole records, by the frame that ended them.
---@type table<string, table<integer, ByteArray>>, table<integer, ByteArray>
local sets, joined = {}, {}

function lomos.init()
  sets, joined = {}, {}
end

--- Shows a fragment. Lua has no SHA-256 here, so parts are joined without a check of their hashes.
---@param reader Reader
---@param pinfo Pinfo
---@return string summary, ByteArray? whole
local function fragment(reader, pinfo)
  local index = reader:take(1, "fragment.index"):uint()
  local count = reader:within(1, "fragment.count", 2, 32)
  need(index < count, "Its index is past its count")
  local name = ""
  for _ = 1, count do
    name = name .. reader:take(8, "fragment.hash"):raw()
  end
  local part = reader:take(reader:left(), "fragment.part")
  if not pinfo.visited then
    local parts = sets[name] or { missing = count }
    parts.missing = parts.missing - (parts[index] and 0 or 1)
    parts[index], sets[name] = part:bytes(), parts
    if parts.missing == 0 then
      for later = 1, count - 1 do
        parts[0]:append(parts[later])
      end
      joined[pinfo.number], sets[name] = parts[0], nil
    end
  end
  return string.format("Fragment %d of %d", index + 1, count), joined[pinfo.number]
end

---@param reader Reader
---@param pinfo Pinfo
---@param is_joined boolean
---@return string
local function record(reader, pinfo, is_joined)
  need(reader:left() <= MOST_RECORD_BYTES, "It is longer than 8,000 bytes")
  need(reader:take(5):raw() == "LoMoS", "It does not start with LoMoS")
  local version = reader:version()
  local kind = version == 2 and reader:either("type", SETUP, DETACHED)
    or reader:within(1, "type", 1, #TYPES)
  need(not is_joined or kind ~= CHALLENGE and kind ~= FRAGMENT, "Its type cannot be fragmented")
  if kind ~= FRAGMENT then
    return TYPES[kind] .. ": " .. bodies[kind](reader, version)
  end
  local summary, whole = fragment(reader, pinfo)
  if not whole then
    return summary
  end
  local bytes = whole:tvb("Joined LoMoS record"):range()
  local tree = reader.tree:add(bytes, "Joined record")
  return summary .. "; " .. record(Reader.new(bytes, tree), pinfo, true)
end

--- Others may use the experimental EtherType or the port, and are left alone.
---@param tvb Tvb
---@param pinfo Pinfo
---@param root TreeItem
---@return integer
function lomos.dissector(tvb, pinfo, root)
  if tvb:len() < 4 or tvb:raw(0, 4) ~= "LoMo" then
    return 0
  end
  local tree = root:add(lomos, tvb:range())
  local summary = guarded(tree, function()
    local frame = Reader.new(tvb:range(), tree)
    frame:take(4)
    local length = frame:take(2, "length"):uint()
    if length > frame:left() and length <= tvb:reported_len() - 6 then
      return "[The capture has only its start]"
    end
    return record(Reader.new(frame:take(length), tree), pinfo, false)
  end)
  tree:append_text(", " .. summary)
  pinfo.cols.protocol:set("LoMoS")
  pinfo.cols.info:set(summary)
  return tvb:len()
end

DissectorTable.get("ethertype"):add(RECORD_ETHER_TYPE, lomos)
DissectorTable.get("udp.port"):add(RECORD_PORT, lomos)

--- Lua 5.2 and 5.4 have no way in common to combine bits.
---@param a integer
---@param b integer
---@return integer
local function xor(a, b)
  local result, place = 0, 1
  while a > 0 or b > 0 do
    result = result + (a + b) % 2 * place
    a, b, place = math.floor(a / 2), math.floor(b / 2), place * 2
  end
  return result
end

---@param bytes string
---@return integer
local function crc_x25(bytes)
  local crc = 0xFFFF
  for at = 1, #bytes do
    crc = xor(crc, bytes:byte(at))
    for _ = 1, 8 do
      crc = crc % 2 == 1 and xor(math.floor(crc / 2), 0x8408) or math.floor(crc / 2)
    end
  end
  return 0xFFFF - crc
end

--- Where the APDU of the frame whose APPID is at `start` ends.
---@param tvb Tvb
---@param start integer
---@param tag integer
---@return integer
local function apdu_end(tvb, start, tag)
  local stated, at = start + tvb:range(start + 2, 2):uint(), start + 8
  while at + 2 <= tvb:len() and tvb:range(at, 1):uint() == tag do
    local length = tvb:range(at + 1, 1):uint()
    at = at + 2
    if length > 0x80 then
      local size = math.min(length - 0x80, tvb:len() - at)
      length = 0
      for digit = at, at + size - 1 do
        length = math.min(length * 256 + tvb:range(digit, 1):uint(), tvb:len())
      end
      at = at + size
    end
    at = at + length
    if at >= stated then
      break
    end
  end
  return math.max(at, stated)
end

local goose_appid, sv_appid = Field.new("goose.appid"), Field.new("sv.appid")

--- Runs after Wireshark's own GOOSE or SV dissector, which has followed any headers to the APPID.
---@param tvb Tvb
---@param pinfo Pinfo
---@param root TreeItem
function extension.dissector(tvb, pinfo, root)
  local appid = goose_appid() or sv_appid()
  local start = appid and appid.offset or 0
  if start < 2 or start + 8 > tvb:len() then
    return
  end
  local tag = ({ [GOOSE] = 0x61, [SV] = 0x60 })[tvb:range(start - 2, 2):uint()]
  local length = tvb:range(start + 4, 2):uint() % 4096
  local at = tag and length >= 6 and apdu_end(tvb, start, tag)
  if not at or at + 3 > tvb:len() or tvb:raw(at, 2) ~= "LM" or tvb:range(at + 2, 1):uint() > 15 then
    return
  end
  local bytes = tvb:range(at, math.min(length, tvb:len() - at))
  local tree = root:add(lomos, bytes)
  local summary = guarded(tree, function()
    need(at + length <= tvb:reported_len(), "The extension is longer than the frame")
    need(crc_x25(tvb:raw(start - 2, 8)) == tvb:range(start + 6, 2):uint(),
      "The CRC in Reserved2 is wrong, so the frame counts as unsigned")
    if bytes:len() < length then
      return "[The capture has only its start]"
    end
    local reader = Reader.new(bytes, tree)
    reader:take(2)
    reader:take(2, "reserved1")
    reader:take(2, "reserved2")
    return reader:proof(reader:version(), false)
  end)
  tree:append_text(" extension, " .. summary)
  pinfo.cols.info:append(" LoMoS: " .. summary)
end

register_postdissector(extension)
