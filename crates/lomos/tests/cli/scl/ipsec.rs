use serde_json::{Value, json};

use super::*;

fn run(dir: &Scratch, text: &str, more: &[&str]) -> Value {
    fs::write(dir.path("station.scd"), text).unwrap();
    dir.lomos(&[&["scl", "ipsec", "station.scd", "-o", "out", "--json"], more].concat(), 0).json()
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn keys(dir: &Scratch) -> Vec<String> {
    let keyring: Value = serde_json::from_str(&read(dir, "out/keyring.json")).unwrap();
    serde_json::from_value(column(&keyring["groups"], "key")).unwrap()
}

fn holders(dir: &Scratch, key: &str) -> String {
    let mut scripts = listing(dir, "out");
    scripts.retain(|name| name.ends_with(".sh") && read(dir, &format!("out/{name}")).contains(key));
    scripts.join(" ").replace(".sh", "")
}

#[test]
fn each_key_goes_to_its_groups_members_only_and_not_into_the_report() {
    let dir = station(PAPER);
    let shown = dir.lomos(&["scl", "ipsec", "station.scd", "-o", "out"], 0).stdout;
    let members: Vec<_> = keys(&dir).iter().map(|key| holders(&dir, key)).collect();
    assert_eq!(members, ["P1 S1 S2", "P1 S1 S3", "P2 S3 S4", "P2 S2 S4"]);
    assert!(keys(&dir).iter().all(|key| !shown.contains(key)));
    assert!(shown.contains("distributed as files") && shown.contains("impersonate the publisher"));
    #[cfg(unix)]
    for name in listing(&dir, "out") {
        let metadata = fs::metadata(dir.path("out").join(name)).unwrap();
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o777, 0o600);
    }
}

#[test]
fn a_rerun_replaces_just_the_keys_that_a_removed_member_held() {
    let dir = Scratch::new();
    let first = run(&dir, PAPER, &[]);
    let old = keys(&dir);
    assert_eq!(column(&run(&dir, PAPER, &[])["hosts"], "changed"), json!(vec![false; 6]));

    let second = run(&dir, &without_inputs(PAPER, "S2", ""), &[]);
    assert_eq!(column(&second["groups"], "key"), json!(["replaced", "kept", "kept", "replaced"]));
    assert_eq!(column(&second["groups"], "address"), column(&first["groups"], "address"));
    let held: Vec<_> = old.iter().map(|key| holders(&dir, key)).collect();
    assert_eq!(held, ["", "P1 S1 S3", "P2 S3 S4", ""]);
    assert_eq!(holders(&dir, &keys(&dir)[0]), "P1 S1");

    let rejoined = run(&dir, PAPER, &[]);
    assert_eq!(
        column(&rejoined["hosts"], "changed"),
        json!([false, false, false, true, false, false])
    );
    assert_eq!(
        column(&run(&dir, PAPER, &["--rekey"])["groups"], "key"),
        json!(vec!["replaced"; 4])
    );
}

#[test]
fn addresses_come_from_the_file_or_else_from_the_pool_and_never_clash() {
    let dir = Scratch::new();
    let report = run(&dir, &routed(PAPER, 3, "239.192.0.2"), &[]);
    let expected = json!(["239.192.0.1", "239.192.0.3", "239.192.0.2", "239.192.0.4"]);
    assert_eq!(column(&report["groups"], "address"), expected);
    let small = ["scl", "ipsec", "station.scd", "-o", "small", "--pool", "239.192.0.0/30"];
    assert!(dir.lomos(&small, 2).stderr.contains("used up"));
    assert!(!dir.path("small").exists());
}

#[test]
fn blocks_of_one_publisher_at_one_address_share_a_key_with_a_warning() {
    let text = routed(&routed(PAPER, 1, "239.1.1.1"), 2, "239.1.1.1");
    let report = run(&Scratch::new(), &text, &[]);
    assert_eq!(report["groups"][0]["subscribers"], json!(["S1", "S2", "S3"]));
    assert!(report["warnings"][0].as_str().unwrap().contains("hold the key of all"));
}

#[test]
fn a_damaged_keyring_stops_the_run_and_changes_nothing() {
    let dir = Scratch::new();
    run(&dir, PAPER, &[]);
    let script = read(&dir, "out/P1.sh");
    let damaged = read(&dir, "out/keyring.json").replace(&keys(&dir)[0], "\\nEND\\nreboot");
    fs::write(dir.path("out/keyring.json"), &damaged).unwrap();
    let error = dir.lomos(&["scl", "ipsec", "station.scd", "-o", "out"], 2).stderr;
    assert!(error.contains("keyring.json") && error.contains("damaged"), "{error}");
    assert_eq!((read(&dir, "out/P1.sh"), read(&dir, "out/keyring.json")), (script, damaged));
}

#[test]
fn a_name_neither_leaves_the_folder_nor_adds_to_a_script() {
    let dir = Scratch::new();
    let clean = Scratch::new();
    let script = run(&dir, &hostile(), &[])["hosts"][0]["script"].as_str().unwrap().to_owned();
    assert!(script.starts_with("out/%2E%2E%2F"), "{script}");
    assert_eq!((listing(&dir, "").len(), listing(&dir, "out").len()), (2, 7));
    run(&clean, PAPER, &[]);
    let commands = |script: String| -> Vec<usize> {
        script.lines().filter(|line| !line.starts_with('#')).map(str::len).collect()
    };
    assert_eq!(commands(read(&dir, &script)), commands(read(&clean, "out/P1.sh")));
}

#[test]
fn names_that_differ_only_in_case_do_not_share_a_file() {
    let dir = station(&PAPER.replace("\"S2\"", "\"s1\""));
    let error = dir.lomos(&["scl", "ipsec", "station.scd", "-o", "out"], 2).stderr;
    assert!(error.contains("S1 and s1"), "{error}");
}
