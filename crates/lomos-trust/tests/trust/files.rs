//! The folder as people keep it, and as it goes wrong.

use std::fs;

use lomos_testkit::Ca;
use lomos_trust::{Contents, Error, MAX_FILE, MAX_FILES};

use crate::{Site, cause, granted};

#[test]
fn a_certificate_reads_however_it_was_saved() {
    let Some(site) = Site::new() else { return };
    let file = site.certify(&site.root, "P1");
    let text = fs::read_to_string(&file).unwrap();
    site.root.run("x509 -in ../trust/P1.crt -outform DER -out ../P1.der");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        fs::read(site.path("P1.der")).unwrap(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', " ").into(),
        format!("\u{feff}Süd\n{}", text.trim_end()).into(),
        utf16,
    ];
    for (number, bytes) in forms.iter().enumerate() {
        fs::write(&file, bytes).unwrap();
        let store = site.read();
        assert_eq!((&granted(&store)[..], &store.problems[..]), ("P1", &[][..]), "{number}");
    }
}

#[test]
fn a_file_that_goes_bad_takes_no_trust_away_and_a_removed_one_does() {
    let Some(site) = Site::new() else { return };
    let file = site.certify(&site.below(&site.root, "Sub", Ca::AUTHORITY), "P1");
    let whole = fs::read(&file).unwrap();
    let stranger = Ca::root(site.path("stranger"), "/CN=Sub", Ca::P256).unwrap();
    stranger.issue(&site.path("P1.csr"), &site.path("forged.crt"));
    let forged = fs::read(site.path("forged.crt")).unwrap();
    let mut store = site.read();
    for bytes in [&whole[..whole.len() - 100], b"", b"\x30\x82\x01", &forged] {
        fs::write(&file, bytes).unwrap();
        store = site.reread(&store);
        assert_eq!((&granted(&store)[..], store.problems.len()), ("P1", 1));
        assert_eq!(granted(&site.read()), "");
    }
    fs::write(site.path("trust/Sub.ca"), "").unwrap();
    store = site.reread(&site.reread(&store));
    assert_eq!(granted(&store), "P1");

    fs::rename(site.path("trust"), site.path("away")).unwrap();
    store = site.reread(&store);
    assert_eq!(granted(&store), "P1");
    assert!(matches!(cause(&store, "trust"), Error::Unreadable(_)));
    fs::create_dir(site.path("trust")).unwrap();
    store = site.reread(&store);
    assert_eq!((&granted(&store)[..], &store.problems[..]), ("", &[][..]));
}

#[test]
fn each_stray_file_is_named_with_its_cause() {
    let Some(site) = Site::new() else { return };
    site.certify(&site.root, "P1");
    site.root.run("crl2pkcs7 -nocrl -certfile ca.crt -out ../trust/chain.p7b");
    fs::copy(site.path("root/ca.key"), site.path("trust/ca.key")).unwrap();
    fs::copy(site.root.certificate(), site.path("trust/ca.crt")).unwrap();
    fs::create_dir(site.path("trust/old")).unwrap();
    fs::File::create(site.path("trust/huge")).unwrap().set_len(MAX_FILE + 1).unwrap();
    for name in ["notes.txt", ".P1.crt.swp", "P1.csr", "P1.pub"] {
        fs::write(site.path("trust").join(name), "text").unwrap();
    }
    let store = site.read();
    assert_eq!(granted(&store), "P1");
    let in_block = |error: Error| Error::InBlock(1, error.into());
    let causes: Vec<_> = store.problems.iter().map(|problem| problem.cause.clone()).collect();
    let (key, bundle) = (in_block(Error::PrivateKey), in_block(Error::Bundle));
    assert_eq!(causes, [key, bundle, Error::TooLarge, Error::Unknown, Error::NotAFile]);
}

#[test]
fn a_flooded_folder_keeps_what_it_had() {
    let Some(site) = Site::new() else { return };
    site.certify(&site.root, "P1");
    let store = site.read();
    for number in 0..MAX_FILES {
        fs::write(site.path(&format!("trust/{number}")), "").unwrap();
    }
    let store = site.reread(&store);
    assert_eq!((&granted(&store)[..], cause(&store, "trust")), ("P1", &Error::FolderTooLarge));
}

#[test]
fn no_changed_bit_of_a_certificate_gives_another_key_or_name() {
    let Some(site) = Site::with_root("-algorithm ED25519") else { return };
    let file = site.certify(&site.root, "P1");
    site.root.run("x509 -in ../trust/P1.crt -outform DER -out ../trust/P1.crt");
    let whole = fs::read(&file).unwrap();
    assert_eq!(granted(&site.read()), "P1");
    for at in 0..whole.len() {
        assert!(Contents::parse(&whole[..at], &file).error.is_some(), "cut at {at}");
        let mut bytes = whole.clone();
        bytes[at] ^= 0x10;
        fs::write(&file, bytes).unwrap();
        let store = site.read();
        assert_eq!((&granted(&store)[..], store.problems.len()), ("", 1), "byte {at}");
    }
}
