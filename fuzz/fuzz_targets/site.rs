//! The site file and the list of revoked keys. Findings are safe in a terminal, and no key is
//! revoked that the text does not name.
#![no_main]

use std::path::Path;

use lomos_config::Error;
use lomos_config::site::Site;
use lomos_config::trust::RevokedList;
use lomos_fuzz::{could_lead_out, within};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/absent/station.site.toml");

fn seeds() -> Vec<Vec<u8>> {
    let manual = include_str!("../../docs/site.md");
    let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let more = "at = 'S1'\nmode = 'pass'\nrate = 1\n[trust]\nrevoked-on-box = 'list'\n";
    let example = example.replace("udp://", "") + more;
    assert!(!could_lead_out(example.as_bytes()));
    // The manual's tables give the fuzzer every other setting's name.
    vec![example.into(), manual.into(), "version 1\n5d2c0a9be4f31877 # P1\n".into()]
}

fn check(bytes: &[u8]) {
    let Some(text) = str::from_utf8(bytes).ok().filter(|_| !could_lead_out(bytes)) else { return };
    within((1 << 20) + 2000 * text.len(), || {
        let findings = match Site::parse(text, Path::new(FILE), &[]) {
            Ok(site) => site.warnings,
            Err(Error::Invalid { errors, .. }) if !errors.is_empty() => errors,
            Err(error) => panic!("{error}"),
        };
        for finding in findings {
            assert!(!finding.to_string().contains(char::is_control), "{finding:?}");
        }
        let digits: String = text.to_lowercase().chars().filter(char::is_ascii_hexdigit).collect();
        for id in RevokedList::parse(text, Path::new(FILE)).ids {
            assert!(digits.contains(&id.to_string()));
        }
    });
}

lomos_fuzz::target!(seeds(), check);
