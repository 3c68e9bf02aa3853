//! Code that compiles against a released public crate must compile against today's.
//!
//! Version numbers play no part: a break fails even where a step from 0.1 to 0.2 would allow it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Release;
use super::interface::Interface;
use crate::shell;

/// Each public crate, with every choice of features that gives it another interface.
const INTERFACES: [(&str, &str); 4] = [
    ("lomos-core", "--no-default-features"),
    ("lomos-core", "--all-features"),
    ("lomos-goose", "--all-features"),
    ("lomos-stream", "--all-features"),
];

pub fn check(releases: &[Release]) -> Result<()> {
    let mut count = 0;
    for (name, features) in INTERFACES {
        let today = interface(shell::root(), name, features)?;
        for release in releases {
            let released = interface(&release.source(), name, features)?;
            let breaks = released.broken_by(&today);
            println!(
                "{name} {features}: {} declarations of release {}, {} broken",
                released.declarations.len(),
                release.version,
                breaks.len()
            );
            breaks.iter().for_each(|line| println!("  {line}"));
            count += breaks.len();
        }
    }
    ensure!(count == 0, "a public crate breaks code that was written for a release");
    Ok(())
}

fn interface(workspace: &Path, name: &str, features: &str) -> Result<Interface> {
    // A folder of its own, since build scripts run again when RUSTC_BOOTSTRAP changes.
    let target = shell::target_dir()?.join("compat/rustdoc");
    // Every workspace writes to the same file in here, so cargo must not take it for up to date.
    shell::fresh_folder(&target.join("doc"))?;
    let mut cargo = shell::cargo();
    // The JSON is unstable, and this lets the stable compiler write it.
    cargo.current_dir(workspace).env("RUSTC_BOOTSTRAP", "1");
    cargo.args(["rustdoc", "--quiet", "--locked", "--lib", "--package", name, features]);
    cargo.args(["-Zunstable-options", "--output-format=json", "--target-dir"]).arg(&target);
    shell::run(cargo.args(["--", "--cap-lints=allow"]))?;

    let json = target.join(format!("doc/{}.json", name.replace('-', "_")));
    let read = Interface::read(&json);
    let mut interface = read.with_context(|| format!("cannot read {}", json.display()))?;
    ensure!(interface.declarations.len() > 1, "{name} has no public items");
    interface.declarations.extend(features_of(workspace, name)?);
    Ok(interface)
}

/// A line for each feature of a crate, and for each other one that it turns on.
fn features_of(workspace: &Path, name: &str) -> Result<BTreeSet<String>> {
    let mut cargo = shell::cargo();
    cargo.current_dir(workspace).args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Value = serde_json::from_str(&shell::output(&mut cargo)?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let features = packages.find(|it| it["name"] == name).and_then(|it| it["features"].as_object());
    let features = features.with_context(|| format!("there is no crate {name}"))?;
    let mut lines = BTreeSet::new();
    for (feature, enabled) in features {
        lines.insert(format!("feature {feature}"));
        let enabled = enabled.as_array().into_iter().flatten().filter_map(Value::as_str);
        let own = enabled.filter(|other| features.contains_key(*other));
        lines.extend(own.map(|other| format!("feature {feature} turns on {other}")));
    }
    Ok(lines)
}
