//! The configuration file. It loads or has an error, and its findings are safe in a terminal.
#![no_main]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lomos_config::{OwnKey, Severity};
use lomos_fuzz::{could_lead_out, within};
use lomos_keys::{Algorithm, PrivateKey};
use lomos_sim::Dice;

/// Beside the public keys that the manual's example names.
static FILE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/config");
    fs::create_dir_all(&folder).unwrap();
    for (seed, name) in (0..).zip(["bay2.pub", "bay2-spare.pub"]) {
        let key = PrivateKey::generate(Algorithm::Ed25519, &mut Dice::new(seed).0).unwrap();
        fs::write(folder.join(name), key.public_key().to_pem()).unwrap();
    }
    folder.join(format!("{}.toml", std::process::id()))
});

const EVERY_KIND: &str = r#"
[[subscribe]]
kind = "c37.118"
destination = "ff15::1"
idcode = 7
rate = 50
construction = "compact"
mode = "monitor"
keys = ["bay2.pub"]
signers = []

[[publish]]
kind = "r-goose"
destination = "239.0.0.1"
appid = 1
name = [80, 255]
vlan = 10
priority = 4
construction = "tri-leaf"
placement = "detached"
idle = true

[trust]
revoked = "revoked.txt"
enforce-expiry = true

[log]
syslog = "tcp://[2001:db8::5]:601"
facility = "local3"
"#;

fn seeds() -> Vec<Vec<u8>> {
    let manual = include_str!("../../docs/configuration.md");
    let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let example = example.replace("keys/", "");
    let top = "max-delay = \"500ms\"\nanchor-life = \"2h\"\nrevoked = [\"0123456789abcdef\"]\n";
    let utf16 = format!("\u{FEFF}{example}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    // The manual's tables give the fuzzer every other setting's name.
    vec![format!("{top}{example}{EVERY_KIND}").into(), example.into(), utf16, manual.into()]
}

fn check(text: &[u8]) {
    if could_lead_out(text) {
        return;
    }
    fs::write(&*FILE, text).unwrap();
    within((1 << 20) + 1000 * text.len(), || {
        let checked = lomos_config::check(&FILE, OwnKey::Skip).unwrap();
        let has_error = checked.findings.iter().any(|finding| finding.severity == Severity::Error);
        assert_eq!(checked.config.is_none(), has_error);
        for finding in &checked.findings {
            assert!(!finding.to_string().contains(char::is_control), "{finding:?}");
        }
        checked.config.map(|config| config.estimate());
    });
}

lomos_fuzz::target!(seeds(), check);
