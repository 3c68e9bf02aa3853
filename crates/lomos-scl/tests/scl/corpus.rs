//! Files from vendors' tools, held against a table that another program made from them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use lomos_scl::{Evidence, Group, Protocol, Severity};

use crate::*;

fn folder() -> Option<PathBuf> {
    Some(lomos_testkit::corpus()?.join("scl"))
}

/// The errors and warnings of each file that has any, with how often each occurs.
const FAULTS: &[(&str, &[(&str, usize)])] = &[
    ("compas_sct_no_addresses.scd", &[("error missing-address", 5)]),
    ("multivendor_compas_demo.scd", &[("error source", 4)]),
    ("open_substation.scd", &[("error source", 3), ("warning orphan-address", 1)]),
    ("openscd_later_goose_lgos.scd", &[("warning source", 2)]),
    ("openscd_message_binding.scd", &[("error missing-address", 2), ("warning unreachable", 1)]),
    ("rgoose_rsv_sample.sed", &[("warning ownership", 1), ("warning stream-name", 2)]),
    ("rte_157gcb.scd", &[("error ownership", 9)]),
];

/// The columns from `kind` on, without `ldName`, in one spelling.
fn expected_row(columns: &[&str]) -> Vec<String> {
    let mut row: Vec<String> = columns[1..].iter().map(|&column| column.to_owned()).collect();
    row.remove(3);
    row[8].make_ascii_uppercase();
    for number in row[9..11].iter_mut().filter(|number| !number.is_empty()) {
        *number = u16::from_str_radix(number, 16).unwrap().to_string();
    }
    row
}

fn row(group: &Group) -> Vec<String> {
    let names = |wanted: &[Evidence]| {
        let found =
            group.subscribers.iter().filter(|s| s.evidence.iter().any(|e| wanted.contains(e)));
        found.map(|subscriber| &*subscriber.ied).collect::<Vec<_>>().join(",")
    };
    let address = group.addresses.first();
    let destination = |routed| {
        let address = address.filter(|address| group.stream_kind(address).is_routed() == routed);
        address.map(|address| address.destination.to_string()).unwrap_or_default()
    };
    let number = |number: Option<u16>| number.map(|number| number.to_string()).unwrap_or_default();
    vec![
        if group.protocol == Protocol::Goose { "GSE" } else { "SMV" }.to_owned(),
        group.publisher.to_string(),
        group.logical_device.to_string(),
        group.control_block.to_string(),
        group.data_set.to_string(),
        group.members.to_string(),
        group.conf_rev.to_string(),
        group.id.to_string(),
        destination(false),
        number(address.map(|address| address.appid)),
        number(address.and_then(|address| address.vlan)),
        number(address.and_then(|address| address.priority.map(u16::from))),
        destination(true),
        names(&[Evidence::IedName]),
        names(&[Evidence::ExtRef, Evidence::DataSet]),
    ]
}

#[test]
fn real_files_give_the_tables_blocks_addresses_and_subscribers_and_their_known_faults() {
    let Some(folder) = folder() else { return };
    let table = fs::read_to_string(folder.join("CONTROLS.tsv")).unwrap();
    let mut files: BTreeMap<&str, Vec<Vec<String>>> = BTreeMap::new();
    for line in table.lines().skip(1) {
        let columns: Vec<&str> = line.split('\t').collect();
        files.entry(columns[0]).or_default().push(expected_row(&columns));
    }
    assert!(FAULTS.iter().all(|(name, _)| files.contains_key(name)));
    let mut only_supervised = Vec::new();
    for (name, mut expected) in files {
        let path = folder.join(name);
        let substation = Document::open(&path).unwrap().analyse(FileType::of_path(&path)).unwrap();
        let mut rows: Vec<_> = substation.groups.iter().map(row).collect();
        rows.sort();
        expected.sort();
        assert_eq!(rows, expected, "{name}");

        for group in &substation.groups {
            let found = group.subscribers.iter().filter(|s| s.evidence == [Evidence::Supervision]);
            only_supervised.extend(found.map(|subscriber| format!("{group}: {}", subscriber.ied)));
        }
        let mut faults = findings(&substation);
        faults.truncate(faults.len() - substation.findings.count(Severity::Note));
        let known = FAULTS.iter().filter(|(file, _)| *file == name).flat_map(|(_, known)| *known);
        let known: Vec<_> = known.flat_map(|&(fault, times)| vec![fault; times]).collect();
        assert_eq!(faults, known, "{name}");
    }
    // The table leaves supervision out. This is the only subscriber that it misses for that reason.
    assert_eq!(only_supervised, ["GOOSE_Publisher/QB2_Disconnector/GOOSE1: GOOSE_Subscriber1"]);
}

#[test]
fn a_real_file_takes_keys_with_all_else_unchanged() {
    let Some(folder) = folder() else { return };
    let original = fs::read_to_string(folder.join("open_substation.scd")).unwrap();
    let copy = String::from_utf8(keys::round_trip(original.as_bytes())).unwrap();
    assert!(keys::without_keys(&copy) == original);
}
