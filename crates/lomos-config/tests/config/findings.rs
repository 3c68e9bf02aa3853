use std::fs;

use lomos_config::{Checked, Config, Error, MAX_FILE, OwnKey, Severity, check};

use crate::{PORTS, Site, TRIP};

/// Checks that the file's one finding is on the line marked `#!` and says `cause`.
#[track_caller]
fn finds(site: &Site, text: &str, severity: Severity, cause: &str) {
    let checked = site.check(text);
    let line = text.lines().position(|line| line.contains("#!")).unwrap() + 1;
    let [finding] = &checked.findings[..] else { panic!("{text}\n{:#?}", checked.findings) };
    assert_eq!((finding.line, finding.severity), (line, severity), "{text}\n{finding}");
    assert!(finding.message.contains(cause), "{text}\n{finding}");
    assert_eq!(checked.config.is_some(), severity == Severity::Warning);
}

fn file(top: &str, rest: &str) -> String {
    format!("version = 1\n{top}\n{PORTS}{rest}\n")
}

fn subscribing(from: &str, to: &str) -> String {
    file("", &format!("[[subscribe]]\n{TRIP}keys = ['a.pub']\n").replace(from, to))
}

#[test]
fn each_error_points_at_its_line() {
    let site = Site::new();
    let entry = format!("{TRIP}keys = ['a.pub']\nlabel = 'x'\n");
    let other = entry.replace("0x3001", "0x3002");
    for (text, cause) in [
        (format!("version = 2 #!\nnovelty = 1\n{PORTS}"), "reads version 1"),
        (format!("#!\n{PORTS}"), "`version` is missing"),
        ("version = 1 #!".into(), "[ports] section is missing"),
        (file("max_delay = '1s' #!", ""), "did you mean `max-delay`"),
        (file("", "one-way = true #!"), "above the first [section]"),
        (file("max-delay = 1 #!", ""), "with its unit"),
        (file("max-delay = '5min' #!", ""), "from 10ms to 60s"),
        (file("max-delay = '20s'\nanchor-life = '1min' #!", ""), "four times"),
        (file("table-memory = '100' #!", ""), "from 2MB to 2GB"),
        (file("table-memory = '1e30GB' #!", ""), "write a size"),
        (subscribing("keys", "construction = 'small' #!\nkeys"), "fast, compact"),
        (file("one-way = 'no' #!", ""), "true or false"),
        (file("default-mode = monitor #!", ""), "in quotes"),
        (file("default-mode = “pass” #!", ""), "straight quotes"),
        (file("key = 'a.pub' #!", ""), "this is a public key"),
        (file("key = '-----BEGIN PRIVATE KEY-----' #!", ""), "does not belong"),
        (file("key = '.' #!", ""), "not a regular file"),
        (file("revoked = ['gone.pub'] #!", ""), "gone.pub"),
        (file("", "").replace("\"eth1\"", "'eth0' #!"), "an interface each"),
        (file("", "").replace("\"eth1\"", "'../x' #!"), "no interface name"),
        (file("", "[udp]\npath-mtu = 575 #!"), "from 576 to 1500"),
        (file("", "[udp]\nrecord-port = 102 #!"), "both streams and records"),
        (file("", "[journal] #!"), "`path` is missing"),
        (file("", &format!("[[publish]] #!\n{TRIP}")), "needs this box's key"),
        (file("", &format!("[[subscribe]] #!\n{TRIP}")), "`keys` is missing"),
        (file("default-mode = 'pass'", &format!("[[subscribe]] #!\n{entry}")), "`mode` is missing"),
        (file("", &format!("[[subscribe]]\n{entry}[[subscribe]] #!\n{entry}")), "at line 6"),
        (file("", &format!("[[subscribe]]\n{entry}[[subscribe]] #!\n{other}")), "the label"),
        (file("", &format!("[subscribe]\n{entry}[subscribe] #!\n{other}")), "double brackets"),
        (subscribing("'a.pub']", "\n'a.pub',\n'b.key', #!\n]"), "this is a private key"),
        (subscribing("-00-01\"", "\" #!"), "six bytes"),
        (subscribing("0x3001", "0x13001 #!"), "from 0 to 65535"),
        (subscribing("0x3001", "0001 #!"), "in quotes"),
        (subscribing("\"goose\"", "\"go\\u001b[2J\" #!"), "go\\u{1b}[2J"),
        (subscribing("keys", "vlan = '010' #!\nkeys"), "no leading zero"),
        (subscribing("keys", "rate = nan #!\nkeys"), "frames a second"),
    ] {
        finds(&site, &text, Severity::Error, cause);
    }
}

#[test]
fn each_warning_points_at_its_line_and_the_file_still_loads() {
    let site = Site::new();
    let first = format!("[[subscribe]]\n{TRIP}keys = ['a.pub']\n");
    let sibling = format!("{first}[[subscribe]] #!\n{}", TRIP.replace("Trip", "Other"));
    let sv = |appid, mark| {
        format!(
            "[[publish]] {mark}\nkind='sv'\ndestination='010ccd040001'\nappid={appid}\nname='MU'\n"
        )
    };
    let four = [sv(1, ""), sv(2, ""), sv(3, ""), sv(4, "#!")].concat();
    for (text, cause) in [
        (file("one-way = true #!", ""), "replayed"),
        (file("key = 'a.key' #!\nrevoked = 'a.pub'", ""), "own key is revoked"),
        (file("", "[metrics]\nlisten = '0.0.0.0:9000' #!"), "no password"),
        (file("", &format!("{sibling}keys = ['b.pub']")), "differs in signer"),
        (file("", &format!("{sibling}keys = ['a.pub']\nmode = 'pass'")), "differs in mode"),
        (file("", &format!("[[subscribe]] #!\n{TRIP}keys = []")), "none of its frames"),
        (file("key = 'a.key'", &four), "overload the link"),
        (subscribing("0x3001", "3001 #!"), "0x0BB9; write that, or 0x3001"),
        (subscribing("Trip\"", "Trip \" #!"), "outer space"),
        (
            file(
                "default-mode = 'pass'",
                &format!("{}mode = 'enforce'", first.replace("]]", "]] #!")),
            ),
            "under another name",
        ),
    ] {
        finds(&site, &text, Severity::Warning, cause);
    }
}

/// A file with so many SV streams in one direction, each with these `settings` too.
fn with_samples(top: &str, section: &str, count: u16, settings: &str) -> String {
    let entry = |appid| {
        let identity =
            format!("kind='sv'\ndestination='010ccd040001'\nappid={appid:#x}\nname='MU'");
        format!("[[{section}]]\n{identity}\n{settings}\n")
    };
    file(top, &(0..count).map(entry).collect::<String>())
}

#[test]
fn compact_is_named_for_a_busy_link_only_if_it_is_the_cure() {
    let site = Site::new();
    for (section, keys) in [("publish", ""), ("subscribe", "keys = ['a.pub']")] {
        let warnings = |count, construction| {
            let settings = format!("{keys}\nconstruction = '{construction}'");
            site.check(with_samples("key = 'a.key'", section, count, &settings)).findings
        };
        let names_compact =
            |count, construction| warnings(count, construction)[0].message.contains("compact");
        assert!(names_compact(2, "auto") && names_compact(6, "auto") && names_compact(6, "fast"));
        assert_eq!(warnings(6, "compact"), []);
        assert!(!names_compact(8, "compact") && !names_compact(10, "auto"));
    }
}

#[test]
fn tables_count_in_the_estimate_up_to_their_limit() {
    let site = Site::new();
    let memory = |top, construction| {
        let settings = format!("keys = ['a.pub']\nconstruction = '{construction}'");
        site.load(with_samples(top, "subscribe", 2, &settings)).estimate().memory
    };
    let without = memory("", "fast");
    assert!((6_000_000..8_000_000).contains(&(memory("", "compact") - without)));
    assert_eq!(memory("table-memory = '2MB'", "compact") - without, 2_000_000);
    assert_eq!(memory("table-memory = 0", "compact"), without);
}

#[test]
fn revoking_a_streams_only_key_loads_so_that_it_takes_effect() {
    let site = Site::new();
    let text = subscribing("", "").replacen('\n', &format!("\nrevoked = '{}'\n", site.ids[0]), 1);
    assert_eq!(site.load(text).subscribe[0].keys, []);
}

#[cfg(unix)]
#[test]
fn a_private_key_that_others_can_read_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new();
    fs::set_permissions(site.path("a.key"), fs::Permissions::from_mode(0o644)).unwrap();
    finds(&site, &file("key = 'a.key' #!", ""), Severity::Error, "chmod 600");
    assert_eq!(check(&site.path("lomos.toml"), OwnKey::Skip).unwrap().findings, []);
}

#[test]
fn loading_names_the_file_and_every_error() {
    let site = Site::new();
    site.check(file("one-way = true\nfirst = 1\nsecond = 2", ""));
    let message = Config::load(&site.path("lomos.toml")).unwrap_err().to_string();
    assert!(message.contains("lomos.toml:3: error") && message.contains("lomos.toml:4: error"));
    assert!(!message.contains("warning"));
}

#[test]
fn huge_and_deeply_nested_files_are_refused() {
    let site = Site::new();
    assert!(site.check(format!("a = {}", "[".repeat(100_000))).config.is_none());
    fs::File::create(site.path("huge")).unwrap().set_len(MAX_FILE + 1).unwrap();
    assert!(matches!(Config::load(&site.path("huge")), Err(Error::Unreadable { .. })));
}

#[test]
fn more_streams_than_a_bridge_takes_are_refused() {
    let entry = |n| format!("{{kind='c37.118',destination='::1',idcode={n},mode='pass'}},");
    let entries: String = (0..8192).map(entry).collect();
    let text = file(&format!("subscribe = [{entries}\n{}\n]", entry(8192)), "");
    let Checked { config: None, findings } = Site::new().check(text) else { panic!("it loads") };
    assert_eq!(findings[findings.len() - 1].line, 3);
    assert!(findings[findings.len() - 1].message.contains("at most 8192"));
}
