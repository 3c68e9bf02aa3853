//! Showing that each rule's test fails when the rule is taken out.
//!
//! A copy of the crates gets every mutation in `mutations.txt` at once, each behind a switch that
//! is read from the environment. One build then serves them all.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::shell;

const SWITCH: &str = r#"
extern crate std;
fn is_taken_out(rule: &str) -> bool {
    static RULE: std::sync::OnceLock<std::string::String> = std::sync::OnceLock::new();
    RULE.get_or_init(|| std::env::var("LOMOS_MUTATION").unwrap_or_default()) == rule
}
"#;

/// Takes each protocol rule out in turn, and checks that its tests then fail
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo xtask mutate anchors")]
pub struct Args {
    /// Only the rules with a test that has this in its name
    #[arg(default_value = "")]
    filter: String,
}

struct Mutation {
    file: &'static str,
    /// The simulator's test, and perhaps one of the crates' own.
    tests: Vec<&'static str>,
    place: Range<usize>,
    without: &'static str,
}

pub fn run(args: &Args) -> Result<()> {
    let mutations = mutations()?;
    let copy = shell::root().join("target/mutate");
    write_copy(&mutations, &copy)?;
    let programs = build_tests(&copy)?;

    let has_outcome = |program: &str, test: &str, rule: &str, outcome: &str| {
        let mut command = Command::new(program);
        command.args(["--exact", test]).env("LOMOS_MUTATION", rule).env("RUST_BACKTRACE", "0");
        command
            .output()
            .is_ok_and(|output| String::from_utf8_lossy(&output.stdout).contains(outcome))
    };
    let mut tried = 0;
    let mut missed = 0;
    for (rule, Mutation { file, tests, .. }) in mutations.iter().enumerate() {
        if !tests.iter().any(|test| test.contains(&args.filter)) {
            continue;
        }
        let mut is_caught_by_all = true;
        for test in tests.iter().filter(|test| **test != "-") {
            let program = programs.iter().find(|it| has_outcome(it, test, "", "ok. 1 passed"));
            let program = program.with_context(|| format!("{test} does not pass as it is"))?;
            let is_caught = has_outcome(program, test, &rule.to_string(), "; 1 failed");
            println!("{} {file}: {test}", if is_caught { "caught" } else { "MISSED" });
            is_caught_by_all &= is_caught;
        }
        tried += 1;
        missed += usize::from(!is_caught_by_all);
    }
    println!("{} of {tried} mutations were caught", tried - missed);
    ensure!(tried > 0 && missed == 0, "every mutation must be caught");
    Ok(())
}

/// The test programs: the simulator's, and those of the crates that have rules.
const PROGRAMS: [&str; 9] =
    ["sim", "lomos_stream", "lomos_core", "core", "trust", "config", "gdoi", "lomos_gdoi", "goose"];

fn build_tests(copy: &Path) -> Result<Vec<String>> {
    let mut cargo = shell::cargo();
    cargo.current_dir(copy).env("RUSTFLAGS", "--cap-lints=allow").stderr(Stdio::inherit());
    cargo.args(["test", "--no-run", "-p", "lomos-sim", "-p", "lomos-stream", "-p", "lomos-core"]);
    cargo.args(["-p", "lomos-trust", "-p", "lomos-config", "--test", "trust", "--test", "config"]);
    cargo.args(["-p", "lomos-gdoi", "--test", "gdoi", "-p", "lomos-goose", "--test", "goose"]);
    cargo.args(["--test", "sim", "--test", "core", "--lib", "--target-dir", "target"]);
    let built = cargo.args(["--message-format", "json-render-diagnostics"]).output()?;
    ensure!(built.status.success(), "the mutated crates do not build");
    let messages = String::from_utf8(built.stdout)?;
    let program = |name: &str| {
        let of_target =
            messages.lines().filter(|line| line.contains(&format!(r#""name":"{name}""#)));
        let mut paths = of_target.filter_map(|line| line.split(r#""executable":""#).nth(1));
        let path = paths.next().and_then(|path| path.split('"').next());
        path.map(String::from).with_context(|| format!("cargo built no test program for {name}"))
    };
    PROGRAMS.into_iter().map(program).collect()
}

fn source(file: &str) -> Result<String> {
    let path = shell::root().join("crates").join(file);
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

fn mutations() -> Result<Vec<Mutation>> {
    let lines = include_str!("../mutations.txt").lines();
    let lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let (entries, rest) = lines.as_chunks();
    ensure!(rest.is_empty(), "mutations.txt: an entry does not have three lines");
    let read = |&[head, marked, without]: &[&'static str; 3]| {
        let unreadable = || format!("mutations.txt: cannot read the entry {head:?}");
        let (file, tests) = head.split_once(' ').with_context(unreadable)?;
        let tests: Vec<_> = tests.split(' ').collect();
        ensure!(tests.len() <= 2 && tests.last() != Some(&"-"), unreadable());
        let (before, rest) = marked.split_once('«').with_context(unreadable)?;
        let (rule, after) = rest.split_once('»').with_context(unreadable)?;
        let text = source(file)?;
        let line = [before, rule, after].concat();
        let found: Vec<_> = text.match_indices(&line).map(|(at, _)| at + before.len()).collect();
        ensure!(found.len() == 1, "mutations.txt: {file} has `{line}` {} times", found.len());
        Ok(Mutation { file, tests, place: found[0]..found[0] + rule.len(), without })
    };
    entries.iter().map(read).collect()
}

fn write_copy(mutations: &[Mutation], copy: &Path) -> Result<()> {
    let mut texts = BTreeMap::new();
    let mut from_the_end: Vec<_> = mutations.iter().enumerate().collect();
    from_the_end.sort_by_key(|(_, mutation)| std::cmp::Reverse(mutation.place.start));
    for (rule, Mutation { file, place, without, .. }) in from_the_end {
        let text = texts.entry(format!("crates/{file}")).or_insert(source(file)?);
        let with = &text[place.clone()];
        let either =
            format!("(if crate::is_taken_out(\"{rule}\") {{ {without} }} else {{ {with} }})");
        text.replace_range(place.clone(), &either);
    }
    for name in
        ["lomos-core", "lomos-goose", "lomos-stream", "lomos-trust", "lomos-config", "lomos-gdoi"]
    {
        let file = format!("{name}/src/lib.rs");
        texts.insert(format!("crates/{file}"), source(&file)? + SWITCH);
    }
    for folder in ["crates", "testing"] {
        copy_folder(Path::new(folder), &texts, copy)?;
    }

    let manifest = fs::read_to_string(shell::root().join("Cargo.toml"))?;
    let shared = manifest.find("[workspace.package]").context("Cargo.toml has changed shape")?;
    let members = "[workspace]\nresolver = \"3\"\nmembers = [\"testing/lomos-sim\", \"crates/lomos-config\", \"crates/lomos-gdoi\"]\n";
    fs::write(copy.join("Cargo.toml"), [members, &manifest[shared..]].concat())?;
    fs::copy(shell::root().join("Cargo.lock"), copy.join("Cargo.lock"))?;
    Ok(())
}

/// Copies a folder of the workspace with `texts` in place of their files. Unchanged files keep their
/// time, which spares a rebuild.
fn copy_folder(folder: &Path, texts: &BTreeMap<String, String>, to: &Path) -> Result<()> {
    fs::create_dir_all(to.join(folder))?;
    for entry in fs::read_dir(shell::root().join(folder))? {
        let entry = entry?;
        let file = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&file, texts, to)?;
            continue;
        }
        let mutated = texts.iter().find(|(name, _)| Path::new(name) == file);
        let bytes =
            mutated.map_or_else(|| fs::read(entry.path()), |(_, text)| Ok(text.clone().into()))?;
        if fs::read(to.join(&file)).ok().as_ref() != Some(&bytes) {
            fs::write(to.join(&file), bytes)?;
        }
    }
    Ok(())
}

#[test]
fn every_mutation_has_its_one_place_in_the_source() {
    assert!(mutations().unwrap().len() > 50);
}
