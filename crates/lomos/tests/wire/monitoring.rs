//! Metrics as Prometheus takes them, the files that come with them, and `lomos watch`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use lomos_lab::{Station, Tap, eventually, section};
use serde_json::{Value, json};

use crate::monitored::{METRICS, while_beating};
use crate::{await_refusals, relay, site};

fn shipped(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../packaging/monitoring").join(name)
}

#[track_caller]
fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&said));
}

/// The queries of the dashboard's panels, with its variables filled in.
fn queries() -> Vec<String> {
    let dashboard: Value =
        serde_json::from_slice(&fs::read(shipped("dashboard.json")).unwrap()).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let targets = panels.filter_map(|panel| panel["targets"].as_array()).flatten();
    let fill = |query: &str| {
        query.replace("$__rate_interval", "1m").replace("$box", ".*").replace("$stream", ".*")
    };
    targets.map(|target| fill(target["expr"].as_str().unwrap())).collect()
}

#[test]
fn the_alert_rules_pass_their_tests_and_the_dashboards_queries_are_valid() {
    let Some(mut promtool) = lomos_testkit::tool("promtool") else { return };
    succeeds(promtool.args(["test", "rules"]).arg(shipped("alerts-test.yml")));

    let rules: Vec<_> = (0..)
        .zip(queries())
        .map(|(n, expr)| json!({"record": format!("panel_{n}"), "expr": expr}))
        .collect();
    assert!(rules.len() > 10);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!({"groups": [{"name": "panels", "rules": rules}]}).to_string()).unwrap();
    succeeds(Command::new(promtool.get_program()).args(["check", "rules"]).arg(file.path()));
}

#[test]
fn a_live_bridge_has_every_metric_that_the_rules_the_dashboard_and_the_manual_name() {
    let (Some(site), Some(mut promtool)) = (site(), lomos_testkit::tool("promtool")) else {
        return;
    };
    let [a, b] = Station::pair();
    let [device, receiver, network] =
        [(&a.device, "eth0"), (&b.device, "eth0"), (&a.bump, "outer")]
            .map(|(host, port)| Tap::on_port(host, port));
    let mut source = relay();
    let subscription =
        section("subscribe", &source.stream(), "label = 'a \"b\"'\nkeys = ['a.pub']");
    site.configure(&b, "", &format!("[metrics]\n[journal]\npath = 'j.pcap'\n{subscription}"));
    let verifier = site.start(&b);
    let _signer = site.bench(&a, &["--key", "a.key"]);
    device.send(&source.event()[0]);
    receiver.collect(1);
    network.send(&source.forger().event()[0]);
    await_refusals(&verifier, 1);
    site.lomos(&["test-mode", "a \"b\"", "--for", "1h", "--socket", "b.sock"]);

    let page = b.bump.metrics(METRICS).unwrap();
    fs::write(site.path("page"), &page).unwrap();
    succeeds(promtool.args(["check", "metrics"]).stdin(fs::File::open(site.path("page")).unwrap()));
    let used = fs::read_to_string(shipped("alerts.yml")).unwrap() + &queries().join(" ");
    let words = used.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    for name in words.filter(|word| word.starts_with("lomos_")) {
        assert!(page.contains(&format!("# TYPE {name} ")), "{name} is not in:\n{page}");
    }
    let manual = lomos_testkit::manual("monitoring.md");
    for line in page.lines().filter_map(|line| line.strip_prefix("# TYPE lomos_")) {
        let name = line.split(' ').next().unwrap();
        let names = [name, name.trim_start_matches("stream_")];
        assert!(names.iter().any(|name| manual.contains(&format!("`{name}`"))), "{name}");
    }
}

#[test]
fn a_metrics_address_is_bound_when_it_comes() {
    let Some(site) = site() else { return };
    let [_a, b] = Station::pair();
    site.configure(&b, "", "[metrics]\nlisten = '192.0.2.9:9850'");
    let bridge = site.start(&b);
    assert!(bridge.start_log.contains("cannot serve metrics at 192.0.2.9:9850 yet"));
    b.bump.ip("address add 192.0.2.9/32 dev lo");
    bridge.await_line("serving metrics at");
    assert!(b.bump.metrics("192.0.2.9:9850").unwrap().contains("lomos_alarms 0\n"));
}

#[test]
fn watch_shows_rates_and_puts_a_stream_with_an_alarm_first() {
    let Some(site) = site() else { return };
    let [a, b] = Station::pair();
    let device = Tap::on(&a.device);
    let mut source = relay();
    let absent = lomos_sim::Source::new(lomos_goose::Kind::Sv, 2).stream();
    let subscribe = |stream, label| {
        section("subscribe", &stream, &format!("label = '{label}'\nkeys = ['a.pub']"))
    };
    site.configure(&b, "", &(subscribe(source.stream(), "trip") + &subscribe(absent, "currents")));
    let verifier = site.start(&b);
    let _signer = site.bench(&a, &["--key", "a.key"]);

    while_beating(
        Duration::from_millis(20),
        || device.send(&source.repeat()[0]),
        || {
            assert!(eventually(|| verifier.status()["subscribed"][1]["alarms"][0].is_object()));
            let (status, text) = site.lomos(&["watch", "--socket", "b.sock", "--count", "1"]);
            let rows: Vec<Vec<_>> =
                text.lines().skip(3).map(|line| line.split_whitespace().collect()).collect();
            assert_eq!(
                rows[0],
                ["currents", "enforce", "0.0", "-", "-", "0", "0", "signer-silent"],
                "{text}"
            );
            let rate: f64 = rows[1][2].parse().unwrap();
            assert!(
                rows[1][0] == "trip" && rate > 0.0 && ["µs", "ms"].contains(&rows[1][4]),
                "{text}"
            );
            assert!(
                status == 1
                    && !text.contains('\x1b')
                    && text.contains("ALARM currents: signer-silent")
            );
        },
    );
    assert_eq!(site.lomos(&["watch", "--socket", "absent.sock"]).0, 2);
}
