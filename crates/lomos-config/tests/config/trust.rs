//! `[trust]` and `signers`, with certificates that `openssl` makes.

use std::fs;
use std::time::Duration;

use lomos_config::trust::{FaultKind, wall_clock};
use lomos_config::{Config, Severity};
use lomos_keys::{KeyId, PrivateKey};
use lomos_testkit::Ca;

use crate::{PORTS, Site, TRIP};

const TRUST: &str = "[trust]\nauthorities = \"root/ca.crt\"\nfolder = \"certificates\"\n";
const DAY: Duration = Duration::from_hours(24);

fn with_authority() -> Option<(Site, Ca)> {
    let site = Site::new();
    fs::create_dir(site.path("certificates")).unwrap();
    let root = Ca::root(site.path("root"), "/CN=Root", Ca::P256)?;
    Some((site, root))
}

/// Certifies the key `a` or `b` for a signer, into `certificates/file`.
fn certify(site: &Site, by: &Ca, [key, signer, file]: [&str; 3], more: &str) {
    let key = PrivateKey::load(&site.path(&format!("{key}.key"))).unwrap();
    fs::write(site.path("request"), lomos_trust::request(&key, signer).unwrap()).unwrap();
    by.issue_with(&site.path("request"), &site.path("certificates").join(file), more, "");
}

fn text(trust: &str, keys: &str) -> String {
    format!("version = 1\n{PORTS}{trust}\n[[subscribe]]\n{TRIP}{keys}\n")
}

fn keys(config: &Config) -> Vec<KeyId> {
    config.subscribe[0].keys.iter().map(|key| key.id).collect()
}

fn reloaded(site: &Site, config: &Config) -> Config {
    config.reload(&site.path("lomos.toml")).unwrap().0
}

/// The one fault at a time, as `alarm: message`.
#[track_caller]
fn fault(config: &Config, now: Duration) -> String {
    let faults = config.trust_faults(now);
    assert_eq!(faults.len(), 1, "{faults:#?}");
    format!("{}: {}", faults[0].kind.name(), faults[0].message)
}

#[test]
fn a_certificate_speaks_only_for_its_own_name() {
    let Some((site, root)) = with_authority() else { return };
    certify(&site, &root, ["b", "P1-AP10", "b.crt"], "");
    let config = site.load(text(TRUST, "signers = [\"P1-AP1\"]"));
    assert_eq!(keys(&config), []);
    assert!(fault(&config, wall_clock()).starts_with("no-certificate: P1-AP1 has no usable"));
    let stream = config.subscribe[0].stream.id;
    assert_eq!(config.trust_faults(wall_clock())[0].kind, FaultKind::NoCertificate(stream));

    certify(&site, &root, ["a", "p1-ap1", "a.crt"], "");
    let config = reloaded(&site, &config);
    assert_eq!((keys(&config), config.trust_faults(wall_clock())), (vec![site.ids[0]], vec![]));
}

#[test]
fn signers_may_stand_beside_keys_and_need_authorities() {
    let Some((site, root)) = with_authority() else { return };
    certify(&site, &root, ["a", "P1", "a.crt"], "");
    certify(&site, &root, ["b", "P1", "b.crt"], "");
    let config = site.load(text(TRUST, "keys = \"b.pub\"\nsigners = \"P1\""));
    assert_eq!(keys(&config), [site.ids[1], site.ids[0]]);

    let wrong = [
        (text("", "signers = \"P1\""), "`signers` needs [trust]"),
        (text(TRUST, "signers = \"*.grid\""), "write the whole name"),
        (text("[trust]\nfolder = \"certificates\"", "keys = []"), "`authorities` is missing"),
        (text(&TRUST.replace("root/ca", "certificates/a"), "keys = []"), "no authority's"),
    ];
    for (text, cause) in wrong {
        let findings = site.check(text).findings;
        let error = findings.iter().find(|finding| finding.severity == Severity::Error);
        assert!(error.is_some_and(|error| error.message.contains(cause)), "{findings:#?}");
    }
}

#[test]
fn dates_raise_a_fault_and_take_a_key_away_only_if_they_are_enforced() {
    let Some((site, root)) = with_authority() else { return };
    certify(&site, &root, ["a", "P1", "a.crt"], "");
    let now = wall_clock();
    let mut config = site.load(text(TRUST, "signers = \"P1\""));
    assert_eq!(config.trust_faults(now + 334 * DAY), []);
    let clocks = [
        (now + 336 * DAY, "expires at"),
        (now + 366 * DAY, "expired at"),
        (Duration::ZERO, "is not valid before"),
    ];
    for (clock, event) in clocks {
        config.certify(clock);
        assert_eq!(keys(&config), [site.ids[0]]);
        assert!(fault(&config, clock).contains(event), "{event}");
        assert!(!config.trust.is_outdated(now));
    }

    let mut config = site.load(text(&format!("{TRUST}enforce-expiry = true"), "signers = \"P1\""));
    assert!(!config.trust.is_outdated(now + DAY) && config.trust.is_outdated(now + 366 * DAY));
    for (clock, count) in [(now + 366 * DAY, 0), (now + DAY, 1), (Duration::ZERO, 0)] {
        config.certify(clock);
        assert_eq!(keys(&config).len(), count);
    }
    assert!(config.trust_faults(Duration::ZERO)[1].message.contains("outside its dates"));
}

#[test]
fn a_renewal_ends_the_fault_and_an_overdue_crl_is_one() {
    let Some((site, root)) = with_authority() else { return };
    certify(&site, &root, ["a", "P1", "a.crt"], "-days 10");
    let config = site.load(text(TRUST, "signers = \"P1\""));
    assert!(fault(&config, wall_clock()).starts_with("certificate-expiry: the certificate of P1"));
    certify(&site, &root, ["a", "P1", "renewed.crt"], "");
    root.write_crl(&site.path("certificates/root.crl"), "-crldays 7");
    let config = reloaded(&site, &config);
    assert_eq!(config.trust_faults(wall_clock()), []);
    assert!(fault(&config, wall_clock() + 11 * DAY).contains("CRL 1 of CN=Root was due"));
}

#[test]
fn a_stolen_key_is_revoked_even_where_it_is_listed() {
    for (reason, count) in [("keyCompromise", 0), ("superseded", 1)] {
        let Some((site, root)) = with_authority() else { return };
        certify(&site, &root, ["a", "P1", "a.crt"], "");
        root.revoke(&site.path("certificates/a.crt"), reason);
        root.write_crl(&site.path("certificates/root.crl"), "");
        let checked = site.check(text(TRUST, "keys = \"a.pub\""));
        assert!(checked.findings[0].message.contains("revoked"), "{:?}", checked.findings);
        let (config, _) = Config::load(&site.path("lomos.toml")).unwrap();
        assert_eq!(keys(&config).len(), count, "{reason}");
    }
}

#[test]
fn a_revoked_id_outranks_a_certificate() {
    let Some((site, root)) = with_authority() else { return };
    certify(&site, &root, ["a", "P1", "a.crt"], "");
    let config = site.load(format!("revoked = \"a.pub\"\n{}", text(TRUST, "signers = \"P1\"")));
    assert_eq!(keys(&config), []);
    assert!(fault(&config, wall_clock()).contains("of P1 is revoked"));
}

#[test]
fn the_shared_file_revokes_and_damage_to_it_undoes_nothing() {
    let site = Site::new();
    let [a, b] = site.ids;
    let list = site.path("revoked.txt");
    fs::write(&list, format!("\u{feff}# Bay 1\r\n\r\n  {a} # stolen\r\n")).unwrap();
    let mut config =
        site.load(text("[trust]\nrevoked = 'revoked.txt'", "keys = ['a.pub', 'b.pub']"));
    assert_eq!((keys(&config), config.trust_faults(wall_clock())), (vec![b], vec![]));

    for (damaged, cause) in [("\n", "it is empty"), ("# \n0123", "revoked.txt:2: write one key")] {
        fs::write(&list, damaged).unwrap();
        config = reloaded(&site, &config);
        assert_eq!(keys(&config), [b]);
        assert!(fault(&config, wall_clock()).contains(cause));
    }
    fs::remove_file(&list).unwrap();
    config = reloaded(&site, &config);
    assert_eq!(keys(&config), [b]);
    assert!(fault(&config, wall_clock()).starts_with("trust-file: cannot read"));

    fs::write(&list, format!("version 1\n{b}")).unwrap();
    assert_eq!(keys(&reloaded(&site, &config)), [a]);
}

#[test]
fn revoking_a_provisioned_file_by_its_name_gives_a_warning_with_the_id() {
    let site = Site::new();
    fs::create_dir(site.path("trust")).unwrap();
    fs::copy(site.path("a.pub"), site.path("trust/P1.pub")).unwrap();
    let findings = site.check(format!("revoked = 'trust/P1.pub'\nversion = 1\n{PORTS}")).findings;
    assert!(findings[0].message.contains(&format!("write \"{}\"", site.ids[0])), "{findings:?}");
}
