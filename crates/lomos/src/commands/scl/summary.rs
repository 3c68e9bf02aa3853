//! A file and its findings in one line each.

use lomos_scl::{Findings, Severity, Substation};

use crate::text::count;

/// "SCD, Edition 2, 11 IEDs, 16 groups".
pub fn outline(substation: &Substation) -> String {
    let Substation { file_type, edition, ieds, groups, .. } = substation;
    let ieds = count(ieds.len() as u64, "IED");
    let groups = count(groups.len() as u64, "group");
    format!("{file_type}, Edition {edition}, {ieds}, {groups}")
}

/// "4 errors, 0 warnings, 7 notes".
pub fn tally(findings: &Findings) -> String {
    let counts = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| count(findings.count(severity) as u64, &severity.to_string()));
    match findings.omitted() {
        0 => counts.join(", "),
        omitted => format!("{} ({omitted} not listed)", counts.join(", ")),
    }
}
