use lomos_stream::{ProofKind, Reason};

use crate::support::Scratch;

#[test]
fn every_help_has_an_example() {
    let dir = Scratch::new();
    let mut pending = vec![Vec::<String>::new()];
    let mut seen = Vec::new();
    while let Some(path) = pending.pop() {
        let args: Vec<&str> = path.iter().map(String::as_str).chain(["--help"]).collect();
        let help = dir.lomos(&args, 0).stdout;
        assert!(help.contains("Example"), "lomos {path:?} --help has no example");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.split_whitespace().next());
        pending.extend(
            names
                .filter(|name| *name != "help")
                .map(|name| path.iter().cloned().chain([name.to_owned()]).collect()),
        );
        seen.push(path.join(" "));
    }
    assert!(seen.contains(&"scl provision".into()), "only these commands were found: {seen:?}");
}

#[test]
fn an_unknown_command_is_bad_usage() {
    assert!(Scratch::new().lomos(&["frobnicate"], 2).stderr.contains("frobnicate"));
}

#[test]
fn the_glossary_has_every_reason_and_every_counter_of_proofs() {
    let page = include_str!("../../../../docs/how-it-works.md");
    let (_, glossary) = page.split_once("\n## Glossary").unwrap();
    let reasons = Reason::ALL.iter().map(|reason| reason.name());
    for word in reasons.chain(ProofKind::ALL.iter().map(|kind| kind.counter_name())) {
        assert!(glossary.contains(&format!("`{word}`")), "the glossary lacks {word}");
    }
}
