//! A file in the trust folder. Each certificate and CRL that is read is written and reads back the same.
#![no_main]

use std::path::Path;

use lomos_fuzz::within;
use lomos_keys::pem;
use lomos_trust::Contents;

/// An authority, an intermediate with constraints, a box's certificate and a CRL, from `openssl`.
const CHAIN: &str = include_str!("../seeds/chain.pem");

fn seeds() -> Vec<Vec<u8>> {
    let text = pem::Text::of(CHAIN.as_bytes());
    text.blocks().map(|block| block.decode().unwrap().to_vec()).chain([CHAIN.into()]).collect()
}

fn check(bytes: &[u8]) {
    let read = |bytes: &[u8]| Contents::parse(bytes, Path::new("file"));
    within((1 << 20) + 200 * bytes.len(), || {
        let contents = read(bytes);
        assert!(contents.error.is_some() || contents.certificates.len() + contents.crls.len() > 0);
        for certificate in contents.certificates {
            assert_eq!(
                read(certificate.to_pem().as_bytes()).certificates,
                std::slice::from_ref(&certificate)
            );
            _ = (certificate.key(), certificate.to_string());
        }
        for crl in contents.crls {
            assert!(
                read(crl.to_pem().as_bytes()).crls == std::slice::from_ref(&crl)
                    && crl.covers(&crl),
                "{crl}"
            );
        }
    });
}

lomos_fuzz::target!(seeds(), check);
