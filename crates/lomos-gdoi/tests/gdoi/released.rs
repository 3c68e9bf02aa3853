//! The files of each release, which every later one must open. They are never regenerated.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::station::PAPER;
use crate::world::World;

fn released(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../lomos/tests/fixtures/v2/gdoi").join(file)
}

#[test]
fn the_configurations_are_valid_and_have_their_groups() {
    for (file, groups) in [("server.toml", 4), ("member.toml", 2)] {
        let mut check = Command::new(env!("CARGO_BIN_EXE_lomos-gdoi"));
        let output = check.args(["check", "--without-key", "--json"]).arg(released(file)).output();
        let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        assert!(report["valid"] == true && report["groups"] == groups, "{report}");
    }
}

#[test]
fn a_server_hands_out_the_keys_of_its_state_file() {
    let state = fs::read(released("state.json")).unwrap();
    let saved: Value = serde_json::from_slice(&state).unwrap();
    let mut world = World::new(2, PAPER);
    world.state_file = Some(state);
    world.start_server();
    world.start("S1-AP1");
    world.run(5);
    let trip = &saved["groups"][0];
    let address = trip["address"].as_str().unwrap().parse().unwrap();
    assert_eq!(trip["keys"][0]["spi"], world.spis()[&("S1-AP1".into(), address)][0]);
}
