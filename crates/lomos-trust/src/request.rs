//! A certificate request (PKCS #10) for a box's key.

use der::asn1::{Any, BitString, Ia5String, Utf8StringRef};
use der::oid::db::{fips204, rfc4519, rfc5912, rfc8410};
use der::pem::LineEnding;
use der::{Decode, Encode, EncodePem};
use lomos_keys::{Algorithm, PrivateKey};
use signature::Signer;
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::ext::ToExtension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{KeyUsage, KeyUsages, SubjectAltName};
use x509_cert::name::{Name, RdnSequence};
use x509_cert::request::{CertReq, CertReqInfo, ExtensionReq, Version};
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

/// The most characters in a common name (RFC 5280).
pub const MAX_NAME: usize = 64;

/// A request in PEM for a certificate that lets `key` sign as `name`.
///
/// The name is the common name, and the DNS name too if it has that form. It is `None` if the name
/// is empty or has more than [`MAX_NAME`] characters.
pub fn request(key: &PrivateKey, name: &str) -> Option<String> {
    let is_allowed = (1..=MAX_NAME).contains(&name.chars().count());
    is_allowed.then(|| encode(key, name).expect("a valid key and name have an encoding"))
}

fn encode(key: &PrivateKey, name: &str) -> der::Result<String> {
    let value = Any::encode_from(&Utf8StringRef::new(name)?)?;
    let part = vec![AttributeTypeAndValue { oid: rfc4519::CN, value }].try_into()?;
    let subject = Name::hazmat_from_rdn_sequence(RdnSequence::from(vec![part]));
    let mut extensions =
        vec![KeyUsage(KeyUsages::DigitalSignature.into()).to_extension(&subject, &[])?];
    if is_dns_name(name) {
        let names = SubjectAltName(vec![GeneralName::DnsName(Ia5String::new(name)?)]);
        extensions.push(names.to_extension(&subject, &[])?);
    }
    let info = CertReqInfo {
        version: Version::V1,
        subject,
        public_key: SubjectPublicKeyInfoOwned::from_der(&key.public_key().spki_der())?,
        attributes: vec![ExtensionReq(extensions).try_into()?].try_into()?,
    };
    let raw = key.sign(&info.to_der()?);
    let (oid, signature) = match key.algorithm() {
        Algorithm::P256 => {
            let pair = p256::ecdsa::Signature::from_slice(raw.as_ref()).expect("it was just made");
            (rfc5912::ECDSA_WITH_SHA_256, BitString::from_bytes(pair.to_der().as_bytes())?)
        }
        Algorithm::Ed25519 => (rfc8410::ID_ED_25519, BitString::from_bytes(raw.as_ref())?),
        Algorithm::MlDsa65 => (fips204::ID_ML_DSA_65, BitString::from_bytes(raw.as_ref())?),
    };
    let algorithm = AlgorithmIdentifierOwned { oid, parameters: None };
    CertReq { info, algorithm, signature }.to_pem(LineEnding::LF)
}

/// Authorities refuse a DNS name with an underscore, which many IEDs' names have.
fn is_dns_name(name: &str) -> bool {
    name.split('.').all(|label| {
        let is_plain = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_plain && (1..64).contains(&label.len()) && label.trim_matches('-') == label
    })
}
