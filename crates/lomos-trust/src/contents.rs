//! The certificates and CRLs in one file, whatever the file is called.

use std::path::Path;
use std::sync::Arc;

use der::asn1::AnyRef;
use der::{Decode, Tag, Tagged};
use lomos_keys::{PrivateKey, pem};

use crate::{Certificate, Crl, Error};

/// What a file holds.
#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    /// Its certificates.
    pub certificates: Vec<Arc<Certificate>>,
    /// Its revocation lists.
    pub crls: Vec<Arc<Crl>>,
    /// The first thing wrong with it. The sound blocks of a PEM file are read all the same.
    pub error: Option<Error>,
}

impl Contents {
    /// Reads one item of DER, or any number of PEM blocks. `file` is only recorded.
    pub fn parse(bytes: &[u8], file: &Path) -> Self {
        let mut contents = Self::default();
        let text = pem::Text::of(bytes);
        // DER goes first, since a requester could have PEM text put into a name.
        if let Ok(fields) = Vec::<AnyRef<'_>>::from_der(bytes) {
            contents.error = contents.add_der(bytes, &fields, file).err();
            return contents;
        }
        for (block, number) in text.blocks().zip(1..) {
            if let Err(error) = contents.add_block(&block, file) {
                contents.error.get_or_insert(Error::InBlock(number, error.into()));
            }
        }
        if contents.certificates.is_empty() && contents.crls.is_empty() {
            contents.error.get_or_insert(Error::Unknown);
        }
        contents
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    fn add_der(&mut self, der: &[u8], fields: &[AnyRef<'_>], file: &Path) -> Result<(), Error> {
        match fields.first().map(Tagged::tag) {
            Some(Tag::ObjectIdentifier) => return Err(Error::Bundle),
            Some(Tag::Sequence) => {}
            _ if PrivateKey::parse(der).is_ok() => return Err(Error::PrivateKey),
            _ => return Err(Error::Unknown),
        }
        // Only a CRL has a time among the fields of its body.
        let body: Vec<AnyRef<'_>> = fields[0].decode_as()?;
        if body.iter().any(|field| matches!(field.tag(), Tag::UtcTime | Tag::GeneralizedTime)) {
            self.crls.push(Crl::parse(der, file)?.into());
        } else {
            self.certificates.push(Certificate::parse(der, file)?.into());
        }
        Ok(())
    }

    fn add_block(&mut self, block: &pem::Block<'_>, file: &Path) -> Result<(), Error> {
        let der = || block.decode().map_err(|why| Error::Damaged(why.into()));
        match block.label {
            "CERTIFICATE" | "X509 CERTIFICATE" => {
                self.certificates.push(Certificate::parse(&der()?, file)?.into());
            }
            "X509 CRL" => self.crls.push(Crl::parse(&der()?, file)?.into()),
            "PKCS7" | "CMS" => return Err(Error::Bundle),
            label if label.ends_with("PRIVATE KEY") => return Err(Error::PrivateKey),
            "PUBLIC KEY" | "CERTIFICATE REQUEST" => {}
            _ => return Err(Error::Unknown),
        }
        Ok(())
    }
}
