//! Finds the PEM blocks in a file, however the file was saved.

use base64ct::{Base64, Encoding};
use zeroize::Zeroizing;

const BEGIN: &str = "-----BEGIN ";

/// The text of a file. It may hold a private key, so it is wiped when dropped.
pub struct Text(Zeroizing<String>);

/// From a BEGIN line to the next one.
pub struct Block<'a> {
    /// Such as `CERTIFICATE`. It is empty if the BEGIN line is cut short.
    pub label: &'a str,
    rest: &'a str,
}

impl Text {
    /// PEM is ASCII, so this drops byte-order marks and turns UTF-16 into plain text.
    pub fn of(bytes: &[u8]) -> Self {
        let mut text = Zeroizing::new(String::with_capacity(bytes.len()));
        let ascii = bytes.iter().filter(|byte| (1..0x80).contains(*byte));
        text.extend(ascii.map(|&byte| char::from(byte)));
        Self(text)
    }

    /// Whether it has any block.
    pub fn is_pem(&self) -> bool {
        self.0.contains(BEGIN)
    }

    /// The blocks in order. Text between them is passed over.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.0.split(BEGIN).skip(1).map(|block| {
            let (label, rest) = block.split_once("-----").unwrap_or_default();
            Block { label, rest }
        })
    }

    pub(crate) fn is_open_ssh(&self) -> bool {
        self.0.starts_with("ssh-") || self.0.starts_with("ecdsa-sha2-")
    }
}

impl Block<'_> {
    /// Its bytes, or what is wrong with it.
    pub fn decode(&self) -> Result<Zeroizing<Vec<u8>>, &'static str> {
        let (body, _) = self.rest.split_once("-----END ").ok_or("it has no END line")?;
        let mut der = Zeroizing::new(Vec::with_capacity(body.len()));
        der.extend(body.bytes().filter(|byte| !byte.is_ascii_whitespace()));
        let len = Base64::decode_in_place(&mut der).map_err(|_| "its text is not Base64")?.len();
        der.truncate(len);
        Ok(der)
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.label == "ENCRYPTED PRIVATE KEY" || self.rest.contains("Proc-Type: 4,ENCRYPTED")
    }
}
