use super::*;

#[test]
fn an_error_exits_1_with_its_line_names_and_remedy() {
    let text = edit(PAPER, r#"<ExtRef iedName="P1""#, r#"<ExtRef iedName="P3""#);
    let line = text.lines().position(|line| line.contains("P3")).unwrap() + 1;
    let dir = station(&text);
    let shown = dir.lomos(&["scl", "check", "station.scd"], 1).stdout;
    assert!(shown.starts_with(&format!("station.scd:{line}: error (source): S1 ")), "{shown}");
    assert!(shown.contains("remedy: add the IED P3"));

    let finding = &dir.lomos(&["scl", "check", "station.scd", "--json"], 1).json()["findings"][0];
    assert_eq!((&finding["kind"], &finding["severity"]), (&"source".into(), &"error".into()));
    assert_eq!(finding["line"], line);
    assert_eq!(finding["ieds"], serde_json::json!(["S1", "P3"]));
    assert!(finding["message"].as_str().unwrap().contains("P3"));
}

#[test]
fn redundancy_alone_exits_0() {
    let dir = station(&without_inputs(&without_inputs(PAPER, "S1", "Trip"), "S2", "Trip"));
    let report = dir.lomos(&["scl", "check", "station.scd", "--json"], 0).json();
    assert_eq!(report["findings"][0]["kind"], "redundancy");
}

#[test]
fn the_ending_in_any_case_or_the_type_option_makes_a_file_partial() {
    let dir = station(&PAPER.replace(r#"<ExtRef iedName="P1""#, r#"<ExtRef iedName="P3""#));
    fs::copy(dir.path("station.scd"), dir.path("BAY.CID")).unwrap();
    dir.lomos(&["scl", "check", "BAY.CID"], 0);
    dir.lomos(&["scl", "check", "BAY.CID", "--type", "scd"], 1);
    dir.lomos(&["scl", "check", "station.scd", "--type", "sed"], 0);
}

#[test]
fn an_unreadable_file_exits_2_with_its_name_line_and_cause() {
    let dir = station(&edit(PAPER, "<Header", "<a></b\u{9b}><Header"));
    let error = dir.lomos(&["scl", "check", "station.scd"], 2).stderr;
    assert!(error.contains("station.scd: line 5: malformed XML") && !error.contains('\u{9b}'));
    assert!(dir.lomos(&["scl", "groups", "absent.scd"], 2).stderr.contains("absent.scd"));
}

#[test]
fn a_name_cannot_start_a_line_of_its_own() {
    let dir =
        station(&edit(PAPER, r#"<ExtRef iedName="P1""#, &format!("<ExtRef iedName=\"{HOSTILE}\"")));
    let shown = dir.lomos(&["scl", "check", "station.scd"], 1).stdout;
    assert!(shown.lines().count() == 3 && !shown.contains('\u{9b}'), "{shown}");
}
