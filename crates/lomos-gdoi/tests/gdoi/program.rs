//! The program's commands and its files, on loopback.

use std::fs;
use std::net::UdpSocket;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::time::Duration;

use lomos_gdoi::member::Member;
use lomos_gdoi::{Outbox, Random};
use lomos_keys::PrivateKey;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::station::{PAPER, Station, key_of};
use crate::world::FakeKernel;

fn command(station: &Station, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lomos-gdoi"));
    command.current_dir(station.path("")).args(arguments.split(' '));
    command
}

/// What a command prints on both outputs.
#[track_caller]
fn run(station: &Station, arguments: &str, status: i32) -> String {
    let output = command(station, arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

fn edit(station: &Station, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(station.path(file)).unwrap();
    assert!(text.contains(old));
    fs::write(station.path(file), text.replacen(old, new, 1)).unwrap();
}

/// The paper's example with a server on a free port of loopback.
fn station() -> Option<Station> {
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    Station::new(PAPER, &address.to_string(), "")
}

/// It is killed when dropped.
struct Server<'a>(Child, &'a Station);

impl<'a> Server<'a> {
    fn start(station: &'a Station) -> Self {
        let log = fs::File::create(station.path("log")).unwrap();
        let server = Self(
            command(station, "server --config GCKS.toml").stderr(log).spawn().unwrap(),
            station,
        );
        server.await_log("[notice ready]");
        server
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    #[track_caller]
    fn await_log(&self, text: &str) {
        let log = || fs::read_to_string(self.1.path("log")).unwrap();
        let is_there = (0..600).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            log().contains(text)
        });
        assert!(is_there, "no {text} in {}", log());
    }

    /// Whether a member on its own configuration, but with no real kernel, gets its groups.
    fn admits(&self, name: &str) -> bool {
        let settings = self.1.member_settings(name);
        let groups = settings.groups.len();
        // Its time stands still, so it sends each request once, and waits for the answer.
        let now = std::time::Instant::now();
        let mut member =
            Member::new(settings, FakeKernel::default(), Random::system().unwrap(), now).unwrap();
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let mut out = Outbox::default();
        let mut buffer = [0; 8192];
        member.poll(now, &mut out);
        while let Some((to, datagram)) = out.datagrams.pop() {
            socket.send_to(&datagram, to).unwrap();
            let len = socket.recv(&mut buffer).unwrap();
            member.receive(&buffer[..len], now, &mut out);
        }
        member.status(now).counters.registrations == groups as u64
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn check_counts_the_groups_and_names_members_with_no_certificate() {
    let Some(station) = station() else { return };
    assert_eq!(
        run(&station, "check S1-AP1.toml", 0),
        "S1-AP1.toml is valid: a member of 2 groups\n"
    );
    fs::remove_file(station.path("certificates/S2-AP1.crt")).unwrap();
    fs::remove_file(station.path("GCKS.key")).unwrap();
    let report: Value =
        serde_json::from_str(&run(&station, "check GCKS.toml --without-key --json", 0)).unwrap();
    assert_eq!(report["groups"], 4);
    assert_eq!(report["warnings"][0], "S2-AP1 has no usable certificate in the trust folder");
    assert!(
        run(&station, "check S2-AP1.toml", 0).contains("no certificate of S2-AP1 for this key")
    );
    assert!(run(&station, "check absent.toml", 2).contains("cannot read absent.toml"));
}

#[test]
fn an_error_names_its_file_line_and_cause() {
    let Some(station) = station() else { return };
    for (file, old, new, expected) in [
        (
            "GCKS.toml",
            "role",
            "key-lifetime = \"5s\"\nrole",
            "GCKS.toml:5: `key-lifetime`: \"5s\": write a time from 30s to 90d",
        ),
        ("GCKS.toml", "role", "key_lifetime = \"1h\"\nrole", "did you mean `key-lifetime`?"),
        ("GCKS.toml", "127.0.0.1", "gcks.example", "write an IP address"),
        (
            "GCKS.toml",
            "\"certificates\"",
            "\"nowhere\"",
            "no certificate of GCKS for this key (nowhere: it cannot be read",
        ),
        ("GCKS.toml", "station.scd", "ca.crt", "cannot read ca.crt: "),
        ("GCKS.toml", "version = 1", "version = 2", "this program reads version 1, not 2"),
        ("S1-AP1.toml", "239.192.0.2", "239.192.0.1", "this group is listed twice"),
        ("S1-AP1.toml", "name = \"S1-AP1", "name = \"", "`name`: the name is empty"),
        ("S1-AP1.toml", "[102]", "[0]", "`ports`: write a whole number from 1 to 65535"),
        ("S1-AP1.toml", "role = \"member\"", "", "`role` is missing"),
    ] {
        let text = fs::read(station.path(file)).unwrap();
        edit(&station, file, old, new);
        let report = run(&station, &format!("check {file}"), 1);
        assert!(report.contains(expected), "{report}");
        fs::write(station.path(file), text).unwrap();
    }
    assert!(run(&station, "server --config S1-AP1.toml", 2).contains("run `lomos-gdoi member`"));
    let rng = &mut <rand_chacha::ChaCha8Rng as rand_core::SeedableRng>::seed_from_u64(1);
    let other_kind = PrivateKey::generate(lomos_keys::Algorithm::Ed25519, rng).unwrap();
    fs::write(station.path("GCKS.key"), other_kind.to_pem().as_bytes()).unwrap();
    assert!(run(&station, "check GCKS.toml", 1).contains("IKEv1 cannot use an ed25519 key"));
    fs::set_permissions(station.path("GCKS.key"), PermissionsExt::from_mode(0o644)).unwrap();
    assert!(run(&station, "server --config GCKS.toml", 2).contains("is open to other users"));
}

#[test]
fn a_server_reports_reloads_and_keeps_its_state_to_itself() {
    let Some(station) = station() else { return };
    fs::write(station.path("state.json"), "{").unwrap();
    assert!(
        run(&station, "server --config GCKS.toml", 2)
            .contains("cannot read state.json (restore it")
    );
    assert!(run(&station, "check GCKS.toml", 1).contains("it is damaged at line 1"));
    fs::remove_file(station.path("state.json")).unwrap();

    let mut server = Server::start(&station);
    assert!(server.admits("S1-AP1"));
    let status: Value =
        serde_json::from_str(&run(&station, "status --config GCKS.toml --json", 0)).unwrap();
    assert_eq!(status["groups"][0]["registered"], serde_json::json!(["S1-AP1"]));
    assert_eq!(status["groups"][0]["missing"], serde_json::json!(["P1-AP1", "S2-AP1"]));
    assert!(
        run(&station, "rekey 239.192.0.1 --socket GCKS.sock", 0).starts_with("Rekeying 1 group;")
    );
    assert!(run(&station, "rekey 239.9.9.9 --socket GCKS.sock", 2).contains("no such group"));
    assert!(run(&station, "server --config GCKS.toml", 2).contains("another lomos-gdoi has"));
    for secret in ["state.json", "GCKS.sock"] {
        assert_eq!(fs::metadata(station.path(secret)).unwrap().permissions().mode() & 0o077, 0);
    }

    // A file that is cut short throws nobody out.
    fs::write(station.path("station.scd"), &PAPER[..3000]).unwrap();
    server.signal(Signal::HUP);
    server.await_log("the old configuration stays: cannot read station.scd");
    assert!(run(&station, "status --socket GCKS.sock", 1).contains("ALARM reload-refused"));
    assert!(server.admits("S1-AP1"));
    fs::write(station.path("station.scd"), PAPER).unwrap();
    server.signal(Signal::HUP);
    server.await_log("[notice reloaded]");
    run(&station, "status --socket GCKS.sock", 0);

    server.signal(Signal::TERM);
    assert!(server.0.wait().unwrap().success());
    assert!(run(&station, "status --socket GCKS.sock", 2).contains("no lomos-gdoi answers"));
}

#[test]
fn revoked_and_expired_certificates_and_listed_keys_do_not_count() {
    let Some(station) = station() else { return };
    station.revoke("S1-AP1", "certificates/ca.crl");
    fs::write(
        station.path("revoked.txt"),
        PrivateKey::P256(key_of("S2-AP1").into()).id().to_string(),
    )
    .unwrap();
    let request =
        lomos_trust::request(&PrivateKey::P256(key_of("S3-AP1").into()), "S3-AP1").unwrap();
    fs::write(station.path("old.csr"), request).unwrap();
    let dates = "-startdate 20200101000000Z -enddate 20210101000000Z";
    station.ca.issue_with(
        &station.path("old.csr"),
        &station.path("certificates/S3-AP1.crt"),
        dates,
        "",
    );
    edit(
        &station,
        "GCKS.toml",
        "[trust]",
        "[trust]\nrevoked = \"revoked.txt\"\nenforce-expiry = true",
    );

    let server = Server::start(&station);
    assert!(server.admits("S4-AP1"));
    for (name, why) in [
        ("S1-AP1", "is revoked"),
        ("S2-AP1", "has a revoked key"),
        ("S3-AP1", "is outside its dates"),
    ] {
        assert!(!server.admits(name), "{name}");
        server.await_log(why);
    }
    // Deleting the CRL does not undo it.
    fs::remove_file(station.path("certificates/ca.crl")).unwrap();
    server.signal(Signal::HUP);
    server.await_log("ALARM trust-file");
    assert!(!server.admits("S1-AP1"));
}

#[test]
fn a_state_file_that_is_moved_leaves_no_keys_behind() {
    let Some(station) = station() else { return };
    let server = Server::start(&station);
    assert!(station.path("state.json").is_file());
    edit(&station, "GCKS.toml", "state.json", "moved/state.json");
    server.signal(Signal::HUP);
    server.await_log("[notice reloaded]");
    assert!(station.path("moved/state.json").is_file() && !station.path("state.json").exists());
}
