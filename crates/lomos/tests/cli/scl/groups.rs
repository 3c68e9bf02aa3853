use serde_json::{Value, json};

use super::*;

#[test]
fn the_papers_groups_come_as_a_table_and_as_json() {
    let dir = station(&routed(PAPER, 4, "239.1.1.1"));
    let table = dir.lomos(&["scl", "groups", "station.scd"], 0).stdout;
    let row =
        |n: usize| table.lines().nth(n).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(row(1), "P1 PROT/Trip goose 01-0C-CD-01-00-01 0x0001 - S1, S2");
    assert_eq!(row(4), "P2 PROT/Status r-goose 239.1.1.1 0x0004 - S2, S4");

    let report = dir.lomos(&["scl", "groups", "station.scd", "--json"], 0).json();
    let fixed =
        |g: &Value| json!([g["publisher"], g["control_block"], g["kind"], g["subscribers"]]);
    assert_eq!(
        report["groups"].as_array().unwrap().iter().map(fixed).collect::<Value>(),
        json!([
            ["P1", "Trip", "goose", ["S1", "S2"]],
            ["P1", "Status", "goose", ["S1", "S3"]],
            ["P2", "Trip", "goose", ["S3", "S4"]],
            ["P2", "Status", "goose", ["S2", "S4"]],
        ])
    );
}

#[test]
fn the_page_has_a_mark_for_each_pair_and_the_findings_and_fetches_nothing() {
    let dir = station(&edit(PAPER, r#"<ExtRef iedName="P1""#, r#"<ExtRef iedName="P3""#));
    dir.lomos(&["scl", "groups", "station.scd", "--html", "page.html"], 0);
    let page = read(&dir, "page.html");
    assert_eq!(page.matches("style=grid-column:").count(), 6);
    assert!(page.contains("P1 &rarr; S1: Trip, Status") && page.contains("of P3, which is not in"));
    assert_eq!(page.matches("href=").count(), page.matches("href=#").count());
    assert!(["src=", "url(", "<script", "@import"].iter().all(|fetch| !page.contains(fetch)));
}

#[test]
fn a_name_adds_no_markup_to_the_page() {
    let markup = |text: &str| {
        let page = station(text).lomos(&["scl", "groups", "station.scd", "--html", "-"], 0).stdout;
        ['<', '>', '"', '\''].map(|c| page.matches(c).count())
    };
    assert_eq!(markup(&hostile()), markup(PAPER));
}

#[test]
fn the_page_never_replaces_the_scl_file() {
    let dir = station(PAPER);
    dir.lomos(&["scl", "groups", "station.scd", "--html", "./station.scd"], 2);
    assert_eq!(read(&dir, "station.scd"), PAPER);
}
