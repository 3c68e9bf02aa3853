//! The model, the findings and the embedded keys, on the paper's example and on real files.

mod addresses;
mod anomalies;
mod corpus;
mod input;
mod keys;
mod subscriptions;

use lomos_scl::{Document, Error, FileType, Substation};

const PAPER: &str = include_str!("../../examples/two_relays.scd");
const PAPER_GROUPS: [&str; 4] = [
    "P1/PROT/Trip: S1 S2",
    "P1/PROT/Status: S1 S3",
    "P2/PROT/Trip: S3 S4",
    "P2/PROT/Status: S2 S4",
];

fn read(bytes: impl Into<Vec<u8>>) -> Result<Substation, Error> {
    Document::new(bytes.into())?.analyse(Some(FileType::Scd))
}

fn read_as(text: &str, file_type: FileType) -> Substation {
    Document::new(text.into()).unwrap().analyse(Some(file_type)).unwrap()
}

/// `text` with the first `old` replaced.
#[track_caller]
fn edit(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "no {old}");
    text.replacen(old, new, 1)
}

fn without_lines(text: &str, marker: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.contains(marker)).collect()
}

fn line_of(text: &str, marker: &str) -> u32 {
    text.lines().position(|line| line.contains(marker)).unwrap() as u32 + 1
}

fn groups(substation: &Substation) -> Vec<String> {
    let describe = |group: &lomos_scl::Group| {
        let names = group.subscribers.iter().map(|subscriber| format!(" {}", subscriber.ied));
        format!("{group}:{}", names.collect::<String>())
    };
    substation.groups.iter().map(describe).collect()
}

/// Each finding as "severity kind".
fn findings(substation: &Substation) -> Vec<String> {
    let listed = substation.findings.listed().iter();
    listed.map(|finding| format!("{} {}", finding.severity, finding.kind)).collect()
}

/// Checks that `text` has exactly one finding, at the first line with `marker`, and returns its words.
#[track_caller]
fn only_finding(text: &str, expected: &str, marker: &str) -> String {
    let substation = read(text).unwrap();
    assert_eq!(findings(&substation), [expected], "{:#?}", substation.findings.listed());
    let finding = &substation.findings.listed()[0];
    assert_eq!(finding.line, line_of(text, marker));
    format!("{}; {}", finding.message, finding.remedy)
}
