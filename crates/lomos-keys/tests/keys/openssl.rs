use std::fs;

use lomos_keys::{Algorithm, PrivateKey, PublicKey};
use signature::Signer;
use tempfile::TempDir;

use crate::key;

fn openssl(dir: &TempDir, args: &str) -> Option<Vec<u8>> {
    let mut command = lomos_testkit::tool("openssl")?;
    let output = command.args(args.split(' ')).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{args}: {}", String::from_utf8_lossy(&output.stderr));
    Some(output.stdout)
}

#[test]
fn openssl_reads_our_keys_and_agrees_on_ids_and_signatures() {
    let dir = TempDir::new().unwrap();
    for algorithm in [Algorithm::P256, Algorithm::Ed25519] {
        let key = key(algorithm, 1);
        fs::write(dir.path().join("key"), key.to_pem()).unwrap();
        fs::write(dir.path().join("pub"), key.public_key().to_pem()).unwrap();
        let Some(public) = openssl(&dir, "pkey -in key -pubout") else { return };
        assert_eq!(public, key.public_key().to_pem().as_bytes());
        openssl(&dir, "pkey -pubin -in pub -outform DER -out der");
        assert_eq!(openssl(&dir, "dgst -sha256 -binary der").unwrap()[..8], key.id().0);

        let raw = key.sign(b"setup");
        let signature = match algorithm {
            Algorithm::P256 => {
                let signature = p256::ecdsa::Signature::from_slice(raw.as_ref()).unwrap();
                signature.to_der().as_bytes().to_vec()
            }
            _ => raw.as_ref().to_vec(),
        };
        fs::write(dir.path().join("sig"), signature).unwrap();
        fs::write(dir.path().join("message"), "setup").unwrap();
        openssl(&dir, "pkeyutl -verify -pubin -inkey pub -rawin -in message -sigfile sig");
    }
}

#[test]
fn we_read_the_keys_that_openssl_makes() {
    let dir = TempDir::new().unwrap();
    for make in [
        "genpkey -algorithm ed25519",
        "genpkey -algorithm ed25519 -outform DER",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -text",
        "ecparam -name prime256v1 -genkey",
        "ecparam -name prime256v1 -genkey -noout",
        "ecparam -name prime256v1 -genkey -noout -outform DER",
        "ecparam -name prime256v1 -genkey -noout -conv_form compressed",
    ] {
        let Some(file) = openssl(&dir, make) else { return };
        fs::write(dir.path().join("key"), &file).unwrap();
        let private = PrivateKey::parse(&file).unwrap_or_else(|error| panic!("{make}: {error}"));
        let public = PublicKey::parse(&openssl(&dir, "pkey -in key -pubout").unwrap()).unwrap();
        assert_eq!(public.id(), private.id(), "{make}");
    }
}

#[test]
fn a_key_that_cannot_be_used_says_why() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("key"), key(Algorithm::P256, 1).to_pem()).unwrap();
    for (make, cause) in [
        ("pkey -in key -aes128 -passout pass:secret", "encrypted"),
        ("ec -in key -aes128 -passout pass:secret", "encrypted"),
        ("pkcs8 -topk8 -in key -passout pass:secret -outform DER", "encrypted"),
        ("ec -in key -param_enc explicit", "does not name its curve"),
        ("req -x509 -key key -subj /CN=relay", "certificate"),
        ("ecparam -name secp256k1 -genkey", "secp256k1"),
        ("genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384", "P-384"),
        ("genpkey -algorithm x25519", "X25519"),
        ("genrsa 1024", "RSA"),
        ("genrsa -traditional 1024", "RSA"),
    ] {
        let Some(file) = openssl(&dir, make) else { return };
        let error = PrivateKey::parse(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "{make}: {error}");
    }
}
