use std::fs;

use crate::frames::{MILLISECOND, TODAY, goose, read, sign};
use crate::support::Scratch;

/// The example that opens the manual's page.
fn documented_example() -> &'static str {
    let page = include_str!("../../../../docs/configuration.md");
    page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap()
}

fn site(config: &str) -> Scratch {
    let dir = Scratch::new();
    fs::create_dir(dir.path("keys")).unwrap();
    for name in ["bay1", "keys/bay2", "keys/bay2-spare"] {
        dir.lomos(&["keygen", name], 0);
    }
    fs::write(dir.path("lomos.toml"), config).unwrap();
    dir
}

#[test]
fn the_documented_example_is_valid_and_has_its_cost_estimated() {
    let report = site(documented_example()).lomos(&["check", "lomos.toml", "--json"], 0).json();
    assert_eq!(report["findings"], serde_json::json!([]));
    assert_eq!(report["subscribe"][0]["keys"].as_array().unwrap().len(), 2);
    assert!((28e6..38e6).contains(&report["sent_bits_per_second"].as_f64().unwrap()));
    assert!(report["memory_bytes"].as_u64().unwrap() > 10_000_000);
}

#[test]
fn an_error_exits_1_with_its_line_and_an_unreadable_file_exits_2() {
    let dir = site(&documented_example().replacen("key =", "kye =", 1));
    let report = dir.lomos(&["check", "lomos.toml"], 1).stdout;
    assert!(report.contains("lomos.toml:2: error: unknown setting `kye`; did you mean `key`?"));
    assert!(dir.lomos(&["check", "absent.toml"], 2).stderr.contains("absent.toml"));
}

#[test]
fn a_file_can_be_checked_away_from_its_private_key() {
    let dir = site(documented_example());
    fs::remove_file(dir.path("bay1.key")).unwrap();
    assert!(dir.lomos(&["check", "lomos.toml"], 1).stdout.contains("bay1.key"));
    dir.lomos(&["check", "lomos.toml", "--without-key"], 0);
}

#[test]
fn a_journal_that_cannot_be_written_is_a_warning_on_its_own_box() {
    let with_journal = |path| site(&format!("{}[journal]\npath = '{path}'", documented_example()));
    let warnings = |dir: &Scratch, options: &[&str]| {
        let report = dir.lomos(&[&["check", "lomos.toml"], options].concat(), 0).stdout;
        report.matches("cannot write the journal").count()
    };
    for (path, expected) in [("j.pcap", 0), ("absent/j.pcap", 1), ("keys", 1), ("bay1.pub", 1)] {
        let dir = with_journal(path);
        assert_eq!(
            [warnings(&dir, &[]), warnings(&dir, &["--without-key"])],
            [expected, 0],
            "{path}"
        );
        assert!(!dir.path("j.pcap").exists());
    }
}

#[test]
fn the_load_estimate_is_close_to_what_signing_really_adds() {
    let frames: Vec<_> = (0..250)
        .map(|n| (TODAY + u64::from(n) * 4 * MILLISECOND, goose(b"trip", n, 0, 200)))
        .collect();
    let dir = crate::frames::site(&frames);
    let starter = ["inspect", "in.pcap", "-o", "-", "--device", "020000000001", "--key", "k.key"];
    let starter = dir.lomos(&starter, 0).stdout;
    for (construction, placement) in [
        ("auto", "inline"),
        ("auto", "detached"),
        ("tri-leaf", "inline"),
        ("fast", "inline"),
        ("compact", "inline"),
        ("compact", "detached"),
    ] {
        let config = format!("{starter}construction = '{construction}'\nplacement = '{placement}'");
        fs::write(dir.path("lomos.toml"), config).unwrap();
        let report = dir.lomos(&["check", "lomos.toml", "--json"], 0).json();
        sign(&dir, "in.pcap", &["--construction", construction, "--placement", placement], 0);
        let bytes: usize = read(&dir.path("signed.pcap")).iter().map(|(_, it)| it.len() + 24).sum();
        let ratio = report["sent_bits_per_second"].as_f64().unwrap() / (8.0 * bytes as f64);
        assert!((0.9..1.1).contains(&ratio), "{construction} {placement}: {ratio}");
    }
}
