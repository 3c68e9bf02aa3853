//! Finds the one key in a file, however the file was saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pkcs8::der::asn1::AnyRef;
use pkcs8::der::{Decode, Tag, Tagged};
use pkcs8::{PrivateKeyInfoRef, SubjectPublicKeyInfoRef};
use zeroize::Zeroizing;

use crate::{Error, FileError, pem};

const MAX_LEN: usize = 1 << 18;

/// The ASN.1 structure around a key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Container {
    Pkcs8,
    Sec1,
    Spki,
}

pub(crate) type Der = Zeroizing<Vec<u8>>;

pub(crate) fn load<K>(path: &Path, parse: fn(&[u8]) -> Result<K, Error>) -> Result<K, FileError> {
    // The buffer never grows, so no unwiped copy is left behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_LEN + 64));
    File::open(path)
        .and_then(|file| file.take(MAX_LEN as u64 + 1).read_to_end(&mut bytes))
        .map_err(Error::Io)
        .and_then(|_| parse(&bytes))
        .map_err(|cause| FileError { path: path.to_owned(), cause })
}

/// The key in `bytes`. A private key goes before a public one beside it.
pub(crate) fn find(bytes: &[u8]) -> Result<(Container, Der), Error> {
    if bytes.len() > MAX_LEN {
        return Err(Error::TooLarge);
    }
    let text = pem::Text::of(bytes);
    if !text.is_pem() {
        if text.is_open_ssh() {
            return Err(open_ssh());
        }
        return Ok((container_of_der(bytes)?, Zeroizing::new(bytes.to_vec())));
    }
    let mut keys = Vec::new();
    let mut otherwise = Error::NotAKey;
    for block in text.blocks() {
        let container = match block.label {
            "" => return Err(Error::NotAKey),
            _ if block.is_encrypted() => return Err(Error::Encrypted),
            "RSA PRIVATE KEY" | "RSA PUBLIC KEY" => return Err(Error::Unsupported("RSA".into())),
            "DSA PRIVATE KEY" => return Err(Error::Unsupported("DSA".into())),
            "OPENSSH PRIVATE KEY" => return Err(open_ssh()),
            "PRIVATE KEY" => Container::Pkcs8,
            "EC PRIVATE KEY" => Container::Sec1,
            "PUBLIC KEY" => Container::Spki,
            "CERTIFICATE" => {
                otherwise = Error::Certificate;
                continue;
            }
            _ => continue,
        };
        keys.push((container, block.decode().map_err(Error::Damaged)?));
    }
    if keys.iter().any(|(container, _)| *container != Container::Spki) {
        keys.retain(|(container, _)| *container != Container::Spki);
    }
    match keys.len() {
        0 | 1 => keys.pop().ok_or(otherwise),
        several => Err(Error::Several(several)),
    }
}

fn open_ssh() -> Error {
    Error::Unsupported("OpenSSH's format".into())
}

fn container_of_der(der: &[u8]) -> Result<Container, Error> {
    if PrivateKeyInfoRef::from_der(der).is_ok() {
        return Ok(Container::Pkcs8);
    }
    if SubjectPublicKeyInfoRef::from_der(der).is_ok() {
        return Ok(Container::Spki);
    }
    let fields = Vec::<AnyRef<'_>>::from_der(der).map_err(|_| Error::NotAKey)?;
    match fields.iter().map(Tagged::tag).collect::<Vec<_>>()[..] {
        [Tag::Integer, Tag::OctetString, ..] => Ok(Container::Sec1),
        [Tag::Integer, Tag::Integer, ..] => Err(Error::Unsupported("RSA or DSA".into())),
        [Tag::Sequence, Tag::OctetString] => Err(Error::Encrypted),
        [Tag::Sequence, Tag::Sequence, Tag::BitString] => Err(Error::Certificate),
        _ => Err(Error::NotAKey),
    }
}
