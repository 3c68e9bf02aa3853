//! Live boxes that are trusted by certificates from `openssl`, under steady traffic.

use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use lomos_lab::{Bridge, Station, Switch, Tap, eventually, section};
use lomos_sim::Source;
use lomos_testkit::Ca;

use crate::monitored::while_beating;
use crate::{Site, all_refused, events, is_goose, relay, site};

const TRUST: &str = "[trust]\nauthorities = ['ca/ca.crt']\nfolder = 'issued'";

/// A site with an authority, and a subscriber that enforces the stream of the signer `P1`.
struct Certified {
    verifier: Bridge,
    receiver: Tap,
    subscriber: Station,
    switch: Switch,
    ca: Ca,
    site: Site,
}

/// A box that signs that stream, and the device behind it.
struct Signer {
    _bridge: Bridge,
    device: Tap,
    _station: Station,
}

impl Certified {
    fn start() -> Option<Self> {
        let site = site()?;
        let ca = Ca::root(site.path("ca"), "/CN=Root", "-algorithm RSA")?;
        fs::create_dir(site.path("issued")).unwrap();
        let switch = Switch::new();
        let subscriber = Station::on(&switch, "s1");
        let entry = section("subscribe", &relay().stream(), "signers = ['P1']");
        site.configure(&subscriber, "", &format!("{TRUST}\n{entry}"));
        let receiver = Tap::on(&subscriber.device);
        Some(Self { verifier: site.start(&subscriber), receiver, subscriber, switch, ca, site })
    }

    /// A box with a new key, and in `NAME.csr` a request for the signer `claimed`.
    fn signer(&self, name: &str, claimed: &str) -> Signer {
        assert_eq!(self.site.lomos(&["keygen", name, "--request", claimed]).0, 0);
        let station = Station::on(&self.switch, name);
        let entry = section("publish", &relay().stream(), "");
        self.site.configure(&station, &format!("key = '{name}.key'"), &entry);
        Signer {
            _bridge: self.site.start(&station),
            device: Tap::on(&station.device),
            _station: station,
        }
    }

    fn issue(&self, ca: &Ca, name: &str, more: &str) {
        let request = self.site.path(&format!("{name}.csr"));
        ca.issue_with(&request, &self.site.path(&format!("issued/{name}.crt")), more, "");
    }

    fn reload(&self) {
        self.verifier.reload("reloaded");
    }

    fn stream_alarms(&self) -> String {
        self.verifier.status()["subscribed"][0]["alarms"].to_string()
    }

    /// Runs `act` while the device in `active` sends. Just those frames must arrive, in order.
    fn loses_nothing(&self, source: &mut Source, active: &Mutex<&Tap>, act: impl FnOnce()) {
        let mut sent = Vec::new();
        let beat = || {
            sent.extend(source.event());
            active.lock().unwrap().send(sent.last().unwrap());
        };
        while_beating(Duration::from_millis(10), beat, act);
        let received = self.receiver.take_with(sent.len(), is_goose);
        assert!(
            received == sent,
            "{} of {}: {}",
            received.len(),
            sent.len(),
            self.verifier.status()
        );
    }

    /// Has a signer send three frames, which must all be refused.
    #[track_caller]
    fn refuses(&self, signer: &Signer) {
        let before = all_refused(&self.verifier.status());
        signer.device.play(&events(&mut relay(), 3), 100.0);
        let is_refused = || all_refused(&self.verifier.status()) == before + 3;
        assert!(eventually(is_refused), "{}", self.verifier.status());
    }

    /// Waits until five more frames have been verified.
    fn await_traffic(&self) {
        let count =
            || self.verifier.status()["subscribed"][0]["counts"]["proved"].as_u64().unwrap();
        let before = count();
        assert!(eventually(|| count() >= before + 5), "{}", self.verifier.status());
    }
}

#[test]
fn a_box_is_replaced_and_revoked_with_no_edit_and_no_frame_lost() {
    let Some(lab) = Certified::start() else { return };
    let [old, new] = ["old", "new"].map(|name| lab.signer(name, "P1"));
    let configuration = || fs::read(lab.site.path("s1.toml")).unwrap();
    let before = configuration();
    lab.refuses(&old);
    assert!(eventually(|| lab.stream_alarms().contains("no-certificate")));
    lab.issue(&lab.ca, "old", "");
    lab.ca.write_crl(&lab.site.path("first.crl"), "");
    lab.reload();

    let active = Mutex::new(&old.device);
    lab.loses_nothing(&mut relay(), &active, || {
        lab.await_traffic();
        assert!(!lab.stream_alarms().contains("no-certificate"));
        lab.issue(&lab.ca, "new", "");
        lab.reload();
        lab.await_traffic();
        *active.lock().unwrap() = &new.device;
        lab.await_traffic();

        lab.ca.revoke(&lab.site.path("issued/old.crt"), "superseded");
        lab.ca.write_crl(&lab.site.path("issued/ca.crl"), "");
        lab.reload();
        lab.refuses(&old);
        fs::copy(lab.site.path("first.crl"), lab.site.path("issued/ca.crl")).unwrap();
        lab.reload();
        lab.refuses(&old);
        assert!(eventually(|| lab.verifier.alarms().contains(&"trust-file".into())));
        lab.await_traffic();
    });
    assert_eq!(configuration(), before);
    let status = lab.verifier.status()["subscribed"][0].to_string();
    assert!(status.contains("CN=P1"), "{status}");
}

#[test]
fn whoever_can_write_the_folder_gains_nothing_and_stops_no_trip() {
    let Some(lab) = Certified::start() else { return };
    let genuine = lab.signer("genuine", "P1");
    // Every clock is wrong for this one.
    lab.issue(&lab.ca, "genuine", "-startdate 20010101000000Z -enddate 20020101000000Z");
    lab.reload();
    let stranger = Ca::root(lab.site.path("stranger"), "/CN=Root", "-algorithm RSA").unwrap();
    let leaf =
        lab.ca.below(lab.site.path("leaf"), "/CN=P2", Ca::P256, "basicConstraints = CA:FALSE");
    let forgers = [("x", "P1", &stranger), ("y", "P2", &lab.ca), ("z", "P1", &leaf)];
    let signers = forgers.map(|(name, claimed, _)| lab.signer(name, claimed));

    lab.loses_nothing(&mut relay(), &Mutex::new(&genuine.device), || {
        for ((name, _, ca), forger) in forgers.into_iter().zip(&signers) {
            fs::copy(ca.certificate(), lab.site.path(&format!("issued/{name}-ca.crt"))).unwrap();
            lab.issue(ca, name, "");
            lab.reload();
            lab.refuses(forger);
        }
        fs::write(lab.site.path("issued/genuine.crt"), "-----BEGIN CERTIFICATE-----\nMII").unwrap();
        lab.reload();
        lab.await_traffic();
        let has = |alarm: &str| lab.verifier.alarms().contains(&alarm.into());
        assert!(eventually(|| has("trust-file") && has("certificate-expiry")));
    });
}

#[test]
fn metrics_and_a_journal_start_and_stop_at_a_reload() {
    let Some(lab) = Certified::start() else { return };
    let signer = lab.signer("p1", "P1");
    lab.issue(&lab.ca, "p1", "");
    lab.reload();
    let entry = section("subscribe", &relay().stream(), "signers = ['P1']");
    let reload_with = |sections: &str| {
        lab.site.configure(&lab.subscriber, "", &format!("{TRUST}\n{sections}\n{entry}"));
        lab.reload();
        lab.await_traffic();
    };
    let serves = |port| lab.subscriber.bump.metrics(&format!("127.0.0.1:{port}")).is_ok();
    lab.loses_nothing(&mut relay(), &Mutex::new(&signer.device), || {
        reload_with("[metrics]\n[journal]\npath = 'first.pcap'");
        assert!(eventually(|| serves(9850)));
        reload_with("[metrics]\nlisten = 9851\n[journal]\npath = 'second.pcap'");
        assert!(eventually(|| serves(9851) && !serves(9850)));
        reload_with("");
        assert!(eventually(|| !serves(9851)));
    });
    assert_eq!(lab.verifier.status()["restart_pending"], serde_json::json!([]));
    for journal in ["first.pcap", "second.pcap"] {
        let (status, listing) =
            lab.site.lomos(&["verify", journal, "--config", "s1.toml", "--forensic"]);
        assert!(status == 0 && listing.matches("P1").count() >= 5, "{listing}");
    }
}
