//! What a site file can say.

use super::*;

fn modes(dir: &Scratch, stem: &str) -> String {
    let config = load(dir, stem);
    let listed = config.subscribe.iter().map(|entry| entry.mode.name());
    format!("{} ({})", Vec::from_iter(listed).join(" "), config.default_mode)
}

#[test]
fn a_streams_mode_outranks_its_boxs_and_that_the_stations() {
    let dir = station(PAPER);
    let site = "mode = 'enforce'
        [[box]]\nname = 's2-ap1'\nmode = 'monitor'
        [[box]]\nname = 'S2'\nmode = 'pass'
        [[box]]\nname = ['S3', 'S4']\ndefault-mode = 'pass'
        [[stream]]\nblock = 'P2/PROT/Trip'\nat = 'S4-AP1'\nmode = 'monitor'
        [[stream]]\nblock = 'P2/PROT/Trip'\nat = 'S4'\nmode = 'enforce'
        [[stream]]\nblock = 'P2PROT/LLN0$GO$Trip'\nmode = 'pass'";
    with_site(&dir, site, 0);
    assert_eq!(modes(&dir, "S1-AP1"), "enforce enforce (enforce)");
    assert_eq!(modes(&dir, "S2-AP1"), "monitor monitor (monitor)");
    assert_eq!(modes(&dir, "S3-AP1"), "enforce pass (pass)");
    assert_eq!(modes(&dir, "S4-AP1"), "monitor enforce (pass)");
}

#[test]
fn any_setting_reaches_the_boxes_and_a_flag_outranks_only_the_stations() {
    let dir = station(PAPER);
    let site = "max-delay = '500ms'\nconstruction = 'fast'
        [ports]\ndevice = 'lan0'\nnetwork = 'lan1'\nmtu = 9000
        [metrics]\n[log]\nsyslog = 'tcp://logs'\n[journal]\npath = 'journal.pcap'
        [[box]]\nname = 'P1'\nconstruction = 'tri-leaf'\nports.network = 'sfp0'
        udp.path-mtu = 9000\nmetrics.enabled = false
        [[stream]]\nblock = 'P1/PROT/Status'\nconstruction = 'compact'\nplacement = 'detached'";
    site_file(&dir, site);
    provision(&dir, "station.scd", &["--make-keys", "--network-port", "wan"], 0);
    let [first, second] = ["P1-AP1", "P2-AP1"].map(|stem| load(&dir, stem));
    assert_eq!(
        [&first.ports.device, &first.ports.network, &second.ports.network],
        ["lan0", "sfp0", "wan"]
    );
    assert_eq!((first.udp.path_mtu, second.max_delay.as_millis()), (9000, 500));
    assert!(first.metrics.is_none() && second.metrics.is_some());
    assert!(second.syslog.unwrap().is_tcp && second.journal.is_some());
    let constructions =
        first.publish.iter().chain(&second.publish).map(|it| it.construction.name());
    assert_eq!(Vec::from_iter(constructions), ["tri-leaf", "compact", "fast", "fast"]);
    assert_eq!(first.publish[1].placement, lomos_config::Placement::Detached);
}

#[test]
fn streams_subscribers_and_devices_can_be_added() {
    let dir = station(PAPER);
    let site = format!(
        "[[stream]]\nblock = 'P2/PROT/Trip'\nsubscribers = ['Recorder']
         [[stream]]\n{EXTRA}\nsubscribers = ['S1', 'Recorder']
         [[stream]]\n{EXTRA}\npublisher = 'S4'
         [[box]]\nname = 'Recorder'\nextra = true"
    );
    assert_eq!(with_site(&dir, &site, 0)["warnings"], json!([]));
    assert_eq!(trust(&dir, "Recorder"), ["P2/PROT/Trip by P2-AP1", "extra by S4-AP1"]);
    assert_eq!(trust(&dir, "S1-AP1")[2], "extra by S4-AP1");
    assert_eq!(load(&dir, "S4-AP1").publish.len(), 1);
}

#[test]
fn a_stream_from_elsewhere_is_enforced_only_with_a_key() {
    let dir = station(PAPER);
    let site = format!("mode = 'enforce'\n[[stream]]\n{EXTRA}\nsubscribers = 'S1'");
    let report = with_site(&dir, &site, 1);
    assert!(warnings(&report, "missing-key")[0].contains("/X is enforced with no key at S1-AP1"));
    let id = dir.lomos(&["keygen", "far", "--json"], 0).json()["key_id"].take();
    with_site(&dir, &format!("{site}\nkeys = ['far.pub']"), 0);
    assert_eq!(load(&dir, "S1-AP1").subscribe[2].keys[0].id.to_string(), id);
}

#[test]
fn under_prp_each_lan_has_its_own_box_and_key() {
    let text =
        PAPER.replace(r#"iedName="P1" apName="AP1""#, r#"iedName="P1" apName="AP1" redProt="prp""#);
    let dir = station(&text);
    let site = "[[box]]\nname = 'S1'\nprp = true\n[[box]]\nname = 'S1-AP1-B'\nmode = 'enforce'";
    let report = with_site(&dir, site, 0);
    assert_eq!(trust(&dir, "S1-AP1")[0], "P1/PROT/Trip by P1-AP1");
    assert_eq!(trust(&dir, "S1-AP1-B")[0], "P1/PROT/Trip by P1-AP1-B");
    assert_eq!(trust(&dir, "S2-AP1")[0], "P1/PROT/Trip by P1-AP1 P1-AP1-B");
    assert_eq!(
        [modes(&dir, "S1-AP1"), modes(&dir, "S1-AP1-B")].map(|it| it.contains("enforce")),
        [false, true]
    );

    // The copy has room for one key, and LAN B never gets that one.
    let other = station(&read(&dir, "out/station.keys.scd"));
    let second = provision(&other, "station.scd", &[], 1);
    assert_eq!(key_id(&second, "P1-AP1"), key_id(&report, "P1-AP1"));
    assert!(warnings(&second, "missing-key")[0].contains("(P1-AP1-B)"));
}

#[test]
fn each_mistake_is_named_at_its_line_and_nothing_is_written() {
    let dir = station(PAPER);
    for (text, expected) in [
        ("mod = 'enforce'", "2: error: unknown setting `mod`; did you mean `mode`?"),
        ("[metrics]\nlisten = 'x'", "3: error: `listen`"),
        ("revoked = ['trust/P1-AP1.pub']", "2: error: `revoked`: write the key's id"),
        (
            "[[box]]\nname = 'P1'\nrevoked = ['0123456789abcdef']",
            "4: error: unknown setting `revoked`; it belongs above",
        ),
        ("[[box]]\nname = ['P1',\n'P7\\u001b']", "4: error: no box is named P7"),
        ("[[box]]\nname = 'P1'\nextra = true", "3: error: there is already a box P1"),
        ("[[box]]\nname = 'P1-AP1-B'", "3: error: P1-AP1 is on one LAN"),
        ("[[stream]]\nblock = 'P1/PROT/Trap'", "3: error: the SCL file has no control block"),
        ("[[stream]]\nblock = 'P1/PROT/Trip'\npublisher = 'P2'", "3: error: `block`"),
        ("[[stream]]\nblock = 'P1/PROT/Trip'\nsigners = 'P2'", "4: error: `signers`: this needs"),
        (
            "[[stream]]\nblock = 'P1/PROT/Trip'\nat = 'S3'\nidle = true",
            "4: error: S3 does not subscribe",
        ),
        (
            "[[stream]]\nblock = 'P1/PROT/Trip'\nat = 'P1'\nmode = 'pass'",
            "4: error: P1 does not subscribe",
        ),
        ("[[stream]]\nblock = 'P1/PROT/Trip'\nat = []", "4: error: `at`"),
        (
            "[[stream]]\nblock = 'P1/PROT/Trip'\nat = 'S1-B'",
            "4: error: S1-B is of a device with one LAN",
        ),
        ("[[stream]]\nblock = 'P1/PROT/Trip'\nsubscribers = 'S3-B'", "4: error: S3-B is one LAN"),
        ("[trust]\nenforce-expiry = true", "3: error: `enforce-expiry`: this needs"),
        ("[[stream]]\nmode = 'pass'", "2: error: name the stream"),
        ("[trust]\nrevoked = 'absent.txt'", "3: error: `revoked`: cannot read"),
        (
            "[trust]\nauthorities = 'a'\nfolder = 'absent'",
            "4: error: `folder`: absent is no folder",
        ),
    ] {
        site_file(&dir, text);
        let error = dir.lomos(&["scl", "provision", "station.scd", "-o", "out"], 2).stderr;
        assert!(error.contains(&format!("station.site.toml:{expected}")), "{error}");
        assert!(!error.contains('\x1b') && !dir.path("out").exists());
    }
}

#[test]
fn a_folder_that_had_a_site_file_is_not_provisioned_without_it() {
    let dir = station(PAPER);
    with_site(&dir, "mode = 'enforce'", 0);
    let error = dir.lomos(&["scl", "provision", "out/station.keys.scd", "-o", "out"], 2).stderr;
    assert!(error.contains("was made with a site file"), "{error}");
    let report = provision(&dir, "out/station.keys.scd", &["--site", "station.site.toml"], 0);
    assert_eq!(steps(&report), [""; 0]);
}

#[test]
fn the_manuals_example_provisions_the_papers_station() {
    let manual = include_str!("../../../../../../docs/site.md");
    let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let dir = station(PAPER);
    fs::create_dir(dir.path("keys")).unwrap();
    fs::write(dir.path("station.site.toml"), example).unwrap();
    assert_eq!(provision(&dir, "station.scd", &["--make-keys"], 0)["warnings"], json!([]));
    assert_eq!(load(&dir, "S1-AP1").default_mode, Mode::Enforce);
}

#[test]
fn each_routine_change_to_a_real_station_is_one_edit_or_one_file_and_one_command() {
    let Some(corpus) = lomos_testkit::corpus() else { return };
    let files = files_under(&corpus.join("scl"));
    let file = files.iter().find(|path| path.ends_with("multivendor_compas_demo.scd")).unwrap();
    let dir = Scratch::new();
    fs::copy(file, dir.path("station.scd")).unwrap();
    fs::create_dir(dir.path("keys")).unwrap();
    let first = with_site(&dir, "keys = 'keys'", 0);
    let mut site = "keys = 'keys'\n".to_owned();
    let mut change = |top: &str, end: &str| {
        site = format!("{top}\n{site}\n{end}");
        site_file(&dir, &site);
        steps(&provision(&dir, "station.scd", &[], 0))
    };
    let reloads = |steps: Vec<String>| steps.concat().matches("reload").count();
    let unit = "MU_FieldA-AccessPoint1";
    let samples = |by: &[&str]| {
        let names = Vec::from_iter(by.iter().map(|tag| format!("{unit}{tag}"))).join(" ");
        assert_eq!(
            trust(&dir, "Relay_VELDA-PB4_A"),
            [format!("MU_FieldA/MUnn/MSVCB01 by {names}")]
        );
    };

    assert_eq!(reloads(change("mode = 'enforce'", "")), 23);
    assert_eq!(modes(&dir, "Relay_VELDA-PB4_A"), "enforce (enforce)");
    let entry =
        "[[stream]]\nblock = 'Relay_VELDA/CB_QA1/SwitchGearGOOSE'\nsubscribers = 'Relay_VELDB'";
    assert_eq!(change("", entry), ["reload Relay_VELDB-E"]);
    let entry =
        format!("[[stream]]\n{EXTRA}\npublisher = 'Relay_VELDD-E'\nsubscribers = 'Relay_VELDA'");
    assert_eq!(change("", &entry), ["reload Relay_VELDA-E, reload Relay_VELDD-E"]);
    assert_eq!(trust(&dir, "Relay_VELDA-E"), ["extra by Relay_VELDD-E"]);
    for tag in ["spare", "new"] {
        dir.lomos(&["keygen", &format!("keys/{unit}.{tag}")], 0);
        assert_eq!(
            change("", ""),
            ["reload Relay_VELDA-PB4_A".into(), format!("install {unit}.{tag}")]
        );
    }
    samples(&["", ".new", ".spare"]);
    assert_eq!(reloads(change(&format!("revoked = ['{}']", key_id(&first, unit)), "")), 24);
    samples(&[".new", ".spare"]);
    assert_eq!(reloads(change("", "[metrics]")), 24);
    assert!(load(&dir, "Relay_VELDA-E").metrics.is_some());
}
