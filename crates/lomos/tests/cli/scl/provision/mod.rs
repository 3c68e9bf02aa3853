mod adopt;
mod certificates;
mod names;
mod replace;
mod rerun;
mod site;

use std::collections::BTreeMap;

use lomos_capture::Recorder;
use lomos_config::{Config, Construction, Mode, OwnKey};
use lomos_keys::PublicKey;
use lomos_traffic::{Protocol, ethernet, goose};
use serde_json::{Value, json};

use super::*;

#[track_caller]
fn provision(dir: &Scratch, file: &str, more: &[&str], status: i32) -> Value {
    dir.lomos(&[&["scl", "provision", file, "-o", "out", "--json"], more].concat(), status).json()
}

fn load(dir: &Scratch, stem: &str) -> Config {
    Config::load(&dir.path(&format!("out/{stem}/lomos.toml"))).unwrap().0
}

/// Writes the site file, with `text` after its version.
fn site_file(dir: &Scratch, text: &str) {
    fs::write(dir.path("station.site.toml"), format!("version = 1\n{text}\n")).unwrap();
}

/// Provisions with this site file, and makes the keys that are missing.
#[track_caller]
fn with_site(dir: &Scratch, text: &str, status: i32) -> Value {
    site_file(dir, text);
    provision(dir, "station.scd", &["--make-keys"], status)
}

/// What a report says of one box.
#[track_caller]
fn bridge<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["bridges"].as_array().unwrap().iter().find(|bridge| bridge["name"] == name).unwrap()
}

fn key_id(report: &Value, name: &str) -> String {
    bridge(report, name)["key_id"].as_str().unwrap().to_owned()
}

/// Each step of a report, as in `reload S1-AP1, install P1-AP1.new`.
fn steps(report: &Value) -> Vec<String> {
    let mut steps: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for bridge in report["bridges"].as_array().unwrap().iter().filter(|it| !it["step"].is_null()) {
        let words = ["action", "name"].map(|key| bridge[key].as_str().unwrap());
        steps.entry(bridge["step"].as_u64()).or_default().push(words.join(" "));
    }
    steps.into_values().map(|step| step.join(", ")).collect()
}

/// Changes a box's configuration by hand.
fn edit_box(dir: &Scratch, stem: &str, change: impl FnOnce(String) -> String) {
    let file = format!("out/{stem}/lomos.toml");
    fs::write(dir.path(&file), change(read(dir, &file))).unwrap();
}

/// The lines of a stream that the example lacks.
const EXTRA: &str =
    "label = 'extra'\nkind = 'goose'\ndestination = '01-0C-CD-01-00-09'\nappid = 9\nname = 'X'";

/// Each subscribed stream's label, with the boxes whose own key may speak for it.
fn trust(dir: &Scratch, stem: &str) -> Vec<String> {
    let own_key =
        |name: &String| PublicKey::load(&dir.path(&format!("out/{name}/{name}.pub"))).ok();
    let owners: BTreeMap<_, _> = listing(dir, "out")
        .into_iter()
        .filter_map(|name| Some((own_key(&name)?.id(), name)))
        .collect();
    let config = lomos_config::check(&dir.path(&format!("out/{stem}/lomos.toml")), OwnKey::Skip);
    let entries = config.unwrap().config.unwrap().subscribe.into_iter().map(|entry| {
        let names: Vec<&str> = entry.keys.iter().map(|key| &*owners[&key.id]).collect();
        format!("{} by {}", entry.stream.label.unwrap(), names.join(" "))
    });
    entries.collect()
}

fn warnings(report: &Value, kind: &str) -> Vec<String> {
    let all = report["warnings"].as_array().unwrap().iter();
    let of_kind = all.filter(|warning| warning["kind"] == kind);
    of_kind.map(|warning| warning["message"].as_str().unwrap().to_owned()).collect()
}

fn snapshot(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let file = |path: PathBuf| (path.display().to_string(), fs::read(path).unwrap());
    files_under(folder).into_iter().map(file).collect()
}

#[test]
fn each_box_passes_check_monitors_and_trusts_only_its_publishers() {
    let dir = station(PAPER);
    let report = provision(&dir, "station.scd", &["--make-keys"], 0);
    assert_eq!(report["warnings"], json!([]));
    let bridges = report["bridges"].as_array().unwrap();
    assert_eq!(bridges.len(), 6);
    for bridge in bridges {
        let checked = dir.lomos(&["check", bridge["config"].as_str().unwrap(), "--json"], 0).json();
        assert_eq!(checked["findings"], json!([]));
        assert_eq!(
            (&checked["default_mode"], &checked["key_id"]),
            (&json!("monitor"), &bridge["key_id"])
        );
    }
    assert_eq!(trust(&dir, "S1-AP1"), ["P1/PROT/Trip by P1-AP1", "P1/PROT/Status by P1-AP1"]);
    assert_eq!(trust(&dir, "S2-AP1"), ["P1/PROT/Trip by P1-AP1", "P2/PROT/Status by P2-AP1"]);
    assert_eq!(listing(&dir, "out/S1-AP1/trust"), ["P1-AP1.pub"]);
    let relay = load(&dir, "P1-AP1");
    let switchgear = load(&dir, "S1-AP1");
    assert!(relay.subscribe.is_empty() && switchgear.key.is_none());
    assert!(switchgear.subscribe.iter().all(|entry| entry.mode == Mode::Monitor));
    let trip = relay.publish[0].stream.id;
    assert_eq!(trip.to_string(), "goose/01-0C-CD-01-00-01/0x0001/P1PROT/LLN0$GO$Trip");
    assert_eq!(switchgear.subscribe[0].stream.id, trip);
}

#[test]
fn a_goose_stream_gets_the_rate_of_its_heartbeat_if_the_file_gives_a_likely_one() {
    for (max_time, rate) in [("20000", Some(0.05)), ("2", None), ("soon", None)] {
        let element = format!("<MaxTime unit='s' multiplier='m'>{max_time}</MaxTime></GSE>");
        let dir = station(&PAPER.replace("</GSE>", &element));
        let report = provision(&dir, "station.scd", &["--make-keys"], 0);
        let folders =
            listing(&dir, "out").into_iter().filter(|it| dir.path(&format!("out/{it}")).is_dir());
        let published =
            folders.filter(|it| it != "trust").flat_map(|stem| load(&dir, &stem).publish);
        let rates: Vec<_> = published.map(|entry| entry.stream.rate).collect();
        assert!(!rates.is_empty() && rates.iter().all(|it| *it == rate), "{rates:?} {report}");
    }
}

#[test]
fn a_rerun_changes_nothing_and_a_lost_public_key_comes_back_the_same() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    let before = snapshot(&dir.path(""));
    fs::remove_file(dir.path("out/P1-AP1/P1-AP1.pub")).unwrap();
    let report = provision(&dir, "station.scd", &["--make-keys", "--algorithm", "ed25519"], 0);
    assert_eq!(report["bridges"][0]["key_origin"], "kept");
    provision(&dir, "out/station.keys.scd", &[], 0);
    assert!(snapshot(&dir.path("")) == before);
}

#[test]
fn the_copy_of_the_file_alone_gives_the_same_trust() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys", "--algorithm", "ml-dsa-65"], 0);
    let other = station(&read(&dir, "out/station.keys.scd"));
    let report = provision(&other, "station.scd", &["--make-keys"], 0);
    assert_eq!(report["bridges"][0]["key_origin"], "scl");
    for name in ["out/S2-AP1/trust/P2-AP1.pub", "out/S2-AP1/lomos.toml", "out/station.keys.scd"] {
        assert_eq!(read(&other, name), read(&dir, name));
    }
}

#[test]
fn the_boxes_own_keys_are_taken_and_a_missing_one_exits_1() {
    let dir = station(PAPER);
    fs::create_dir(dir.path("keys")).unwrap();
    dir.lomos(&["keygen", "keys/P1-AP1"], 0);
    dir.lomos(&["keygen", "keys/P7"], 0);
    let report = provision(&dir, "station.scd", &["--keys", "keys"], 1);
    assert!(warnings(&report, "missing-key")[0].contains("1 publisher (P2-AP1)"));
    assert!(warnings(&report, "doubtful-key")[0].contains("P7.pub is not used"));

    fs::rename(dir.path("keys/P7.pub"), dir.path("keys/p2.PUB")).unwrap();
    assert_eq!(provision(&dir, "station.scd", &["--keys", "keys"], 0)["warnings"], json!([]));
    assert_eq!(read(&dir, "out/S4-AP1/trust/P2-AP1.pub"), read(&dir, "keys/p2.PUB"));
    assert!(snapshot(&dir.path("out")).keys().all(|name| !name.ends_with(".key")));
    // On its box, the folder lies beside the private key.
    fs::rename(dir.path("keys/P1-AP1.key"), dir.path("out/P1-AP1/P1-AP1.key")).unwrap();
    dir.lomos(&["check", "out/P1-AP1/lomos.toml"], 0);
}

#[test]
fn another_key_for_a_box_is_refused_until_the_old_one_is_moved_away() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    dir.lomos(&["keygen", "P2-AP1"], 0);
    let before = snapshot(&dir.path("out"));
    let error =
        dir.lomos(&["scl", "provision", "station.scd", "-o", "out", "--keys", "."], 2).stderr;
    assert!(error.contains("never replaced") && error.contains("P2-AP1.pub"), "{error}");
    assert!(snapshot(&dir.path("out")) == before);

    fs::rename(dir.path("out/P2-AP1"), dir.path("retired")).unwrap();
    let report = provision(&dir, "station.scd", &["--keys", "."], 0);
    assert_eq!(read(&dir, "out/S4-AP1/trust/P2-AP1.pub"), read(&dir, "P2-AP1.pub"));
    assert_eq!(
        (&report["bridges"][2]["state"], &report["bridges"][5]["state"]),
        (&json!("unchanged"), &json!("updated"))
    );
}

#[test]
fn one_key_for_two_devices_is_warned_of() {
    let dir = station(PAPER);
    dir.lomos(&["keygen", "P1"], 0);
    fs::copy(dir.path("P1.pub"), dir.path("P2.pub")).unwrap();
    let report = provision(&dir, "station.scd", &["--keys", "."], 0);
    assert!(warnings(&report, "doubtful-key")[0].contains("P1 and P2 have the same key"));
}

#[test]
fn a_changed_file_takes_trust_away_but_never_undoes_an_edit() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    let enforcing = read(&dir, "out/S3-AP1/lomos.toml").replace("monitor", "enforce");
    fs::write(dir.path("out/S3-AP1/lomos.toml"), &enforcing).unwrap();
    assert_eq!(provision(&dir, "station.scd", &[], 0)["warnings"], json!([]));

    let text = without_inputs(&without_inputs(PAPER, "S2", "Trip"), "S3", "Trip");
    fs::write(dir.path("station.scd"), text).unwrap();
    let report = provision(&dir, "station.scd", &[], 1);
    assert_eq!(trust(&dir, "S2-AP1"), ["P2/PROT/Status by P2-AP1"]);
    assert_eq!(listing(&dir, "out/S2-AP1/trust"), ["P2-AP1.pub"]);
    assert_eq!(read(&dir, "out/S3-AP1/lomos.toml"), enforcing);
    assert!(warnings(&report, "edited")[0].contains("S3-AP1"));
    assert_eq!(load(&dir, "S3-AP1").subscribe.len(), 2);
}

#[test]
fn a_renamed_device_keeps_its_old_folder_and_key_with_a_warning() {
    let dir = station(PAPER);
    provision(&dir, "station.scd", &["--make-keys"], 0);
    fs::write(dir.path("station.scd"), PAPER.replace("\"P2\"", "\"P9\"")).unwrap();
    let report = provision(&dir, "station.scd", &["--make-keys"], 0);
    assert!(warnings(&report, "leftover")[0].contains("P2-AP1"));
    assert!(dir.path("out/P2-AP1/P2-AP1.key").exists());
    assert_eq!(listing(&dir, "out/S4-AP1/trust"), ["P9-AP1.pub"]);
}

#[test]
fn routed_streams_are_provisioned_with_their_port() {
    let text = routed(&routed(PAPER, 1, "239.1.1.1"), 2, "ff05::61");
    let dir =
        station(&edit(&text, "239.1.1.1</P>", r#"239.1.1.1</P><P type="IP-UDP-PORT">10200</P>"#));
    provision(&dir, "station.scd", &["--make-keys"], 0);
    let config = load(&dir, "S1-AP1");
    let streams: Vec<_> =
        config.subscribe.iter().map(|entry| entry.stream.id.to_string()).collect();
    let name = "P1PROT/LLN0$RG$";
    assert_eq!(
        streams,
        [
            format!("r-goose/239.1.1.1/0x0001/{name}Trip"),
            format!("r-goose/ff05::61/0x0002/{name}Status")
        ]
    );
    assert_eq!((config.udp.ports, load(&dir, "P1-AP1").udp.ports), (vec![10200], vec![10200]));
}

/// The paper's station with SV in place of its trip, on links of so many Mbit/s.
fn sampling_station(mbit: u32) -> Scratch {
    let text = edit(
        PAPER,
        r#"<GSEControl name="Trip""#,
        r#"<SampledValueControl name="Trip" smvID="MU" smpRate="80""#,
    );
    let text = edit(&edit(&text, "<GSE ", "<SMV "), "</GSE>", "</SMV>");
    station(&edit(&text, ">100</BitRate>", &format!(">{mbit}</BitRate>")))
}

#[test]
fn an_overload_that_compact_cures_says_so_and_the_flag_cures_it() {
    let dir = sampling_station(15);
    let found = warnings(&provision(&dir, "station.scd", &["--make-keys"], 0), "overload");
    assert!(found.len() == 4 && found.iter().all(|it| it.contains("--construction compact")));

    let report = provision(&dir, "station.scd", &["--construction", "compact"], 0);
    assert_eq!(report["warnings"], json!([]));
    assert_eq!(load(&dir, "P1-AP1").publish[0].construction, Construction::Compact);
    let checked = dir.lomos(&["check", "out/S2-AP1/lomos.toml", "--json"], 0).json();
    assert_eq!(checked["findings"], json!([]));
}

#[test]
fn an_overloaded_link_is_warned_of_at_the_stated_speed() {
    let dir = sampling_station(5);
    let found = warnings(
        &provision(&dir, "station.scd", &["--make-keys", "--frequency", "60"], 0),
        "overload",
    );
    let places = ["P1-AP1 sends", "S1-AP1 receives", "S2-AP1 receives", "subnetwork Bus"];
    assert!(
        found.len() == 4 && found.iter().zip(places).all(|(it, place)| it.contains(place)),
        "{found:?}"
    );
    assert!(!found.concat().contains("compact"), "{found:?}");
    assert_eq!(load(&dir, "S2-AP1").subscribe[1].stream.rate, Some(4800.0));
    assert_eq!(provision(&dir, "station.scd", &["--speed", "1Gbit/s"], 0)["warnings"], json!([]));
}

/// Writes `bus.pcap` with a GOOSE frame for each address, name and source.
fn capture(dir: &Scratch, streams: &[(u16, &str, [u8; 6])]) {
    let mut recorder = Recorder::new(fs::File::create(dir.path("bus.pcap")).unwrap()).unwrap();
    for &(address, name, source) in streams {
        let pdu = goose::Pdu { st_num: 1, ..Default::default() }.encode(&[name]);
        let body = ethernet::message(Protocol::Goose, address, &pdu);
        let frame = ethernet::frame(Protocol::Goose.multicast(address), source, &[&body]);
        recorder.write(0, &frame).unwrap();
    }
}

#[test]
fn a_capture_shows_the_streams_that_only_one_side_has() {
    let dir = station(PAPER);
    let streams = [
        (1, "P1PROT/LLN0$GO$Trip"),
        (2, "P1PROT/LLN0$GO$Status"),
        (9, "P2PROT/LLN0$GO$Trip"),
        (8, "X"),
    ];
    capture(&dir, &streams.map(|(address, name)| (address, name, ethernet::DEVICE)));
    let found =
        &provision(&dir, "station.scd", &["--make-keys", "--capture", "bus.pcap"], 0)["capture"];
    assert_eq!(found["in_both"], 2);
    assert_eq!(found["only_in_file"][1]["control_block"], "P2/PROT/Status");
    let moved = "goose/01-0C-CD-01-00-09/0x0009/P2PROT/LLN0$GO$Trip";
    assert_eq!(
        found["only_in_capture"],
        json!([
            {"stream": "goose/01-0C-CD-01-00-08/0x0008/X", "frames": 1, "other_names": [], "resembles": null},
            {"stream": moved, "frames": 1, "other_names": [], "resembles": "P2/PROT/Trip"},
        ])
    );
    dir.lomos(&["scl", "provision", "station.scd", "-o", "other", "--capture", "station.scd"], 2);
    assert!(!dir.path("other").exists());
}

#[test]
fn a_name_neither_leaves_the_folder_nor_breaks_a_configuration() {
    let dir = station(&hostile());
    let report = provision(&dir, "station.scd", &["--make-keys"], 0);
    assert_eq!((listing(&dir, "").len(), listing(&dir, "out").len()), (2, 7));
    dir.lomos(&["check", report["bridges"][0]["config"].as_str().unwrap()], 0);
    let stream = load(&dir, "S1-AP1").subscribe[0].stream.id;
    assert!(stream.name().starts_with(b"../../x\"'<script>"));
}

#[test]
fn every_real_file_gives_configurations_that_load() {
    let Some(corpus) = lomos_testkit::corpus() else { return };
    let mut files = files_under(&corpus.join("scl"));
    files.retain(|path| path.extension().is_some_and(|ending| ending != "tsv"));
    assert!(files.iter().any(|path| path.ends_with("multivendor_compas_demo.scd")));
    for path in files {
        let dir = Scratch::new();
        let report = provision(&dir, path.to_str().unwrap(), &["--make-keys"], 0);
        for bridge in report["bridges"].as_array().unwrap() {
            Config::load(&dir.path(bridge["config"].as_str().unwrap())).unwrap();
        }
        if path.ends_with("multivendor_compas_demo.scd") {
            assert_ne!(report["bridges"], json!([]));
            assert_eq!(warnings(&report, "absent-publisher").len(), 4);
            assert_eq!(warnings(&report, "no-subscriber").len(), 7);
            assert!(warnings(&report, "overload")[0].contains("ProcessBusSubnet"));
            let samples = "MU_FieldA/MUnn/MSVCB01 by MU_FieldA-AccessPoint1";
            assert_eq!(trust(&dir, "Relay_VELDA-PB4_A"), [samples]);
            assert_eq!(trust(&dir, "Relay_VELDA-E"), [""; 0]);
            assert_eq!(trust(&dir, "Relay_CouplField-AP1").len(), 5);
        } else if path.ends_with("rgoose_rsv_sample.sed") {
            let config = load(&dir, "S2_IED0-S2");
            let kinds: Vec<_> =
                config.subscribe.iter().map(|it| it.stream.id.kind().name()).collect();
            assert_eq!(
                (kinds, warnings(&report, "assumed-name").len()),
                (vec!["r-goose", "r-sv"], 2)
            );
        }
    }
}
