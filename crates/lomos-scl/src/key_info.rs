//! An access point's public key inside the file: XML Signature `KeyInfo` in a `Private` element.

use std::ops::Range;

use base64ct::{Base64, Encoding};

use crate::Error;
use crate::xml::{Element, Xml};

const TYPE_STEM: &str = "LoMoS-Key-";
const VERSION: &str = "1";

/// The text that a key replaces: an earlier key, nothing, or the `/>` of an empty access point.
#[derive(Clone, Debug)]
pub(crate) struct KeySlot {
    pub span: Range<usize>,
    /// The access point's namespace prefix with its colon, which `Private` shares.
    prefix: String,
    self_closing: bool,
    /// Whether the slot has been passed or filled.
    settled: bool,
}

impl KeySlot {
    pub fn new(xml: &Xml<'_>, access_point: &Element<'_>) -> Self {
        let self_closing = xml.is_self_closing(access_point);
        let end = access_point.span.end;
        Self {
            span: if self_closing { end - "/>".len()..end } else { end..end },
            prefix: access_point.qualified_name().trim_end_matches("AccessPoint").to_owned(),
            self_closing,
            settled: false,
        }
    }

    /// Takes note of a child of the access point, and reads it if it is a key.
    ///
    /// The schema puts `Private` after foreign elements and `Text`, and before all else.
    pub fn visit(
        &mut self,
        xml: &mut Xml<'_>,
        child: &Element<'_>,
        key: &mut Option<Vec<u8>>,
    ) -> Result<(), Error> {
        let fault = |cause| Error::Key { line: child.line, cause };
        match child.scl_name() {
            "Private" => {
                let [kind] = xml.attributes(child, ["type"])?;
                match kind.strip_prefix(TYPE_STEM) {
                    None => {}
                    Some(_) if key.is_some() => return Err(fault("the access point has two")),
                    Some(VERSION) => {
                        *key = Some(read(xml, child)?.map_err(fault)?);
                        self.span = child.span.start..xml.end_of(child)?;
                    }
                    Some(_) => return Err(fault("its format is newer than this program")),
                }
                self.settled = true;
            }
            "" | "Text" if !self.settled => {
                let end = xml.end_of(child)?;
                self.span = end..end;
            }
            _ => self.settled = true,
        }
        Ok(())
    }

    pub fn markup(&self, key: &[u8]) -> String {
        let prefix = &self.prefix;
        let key = Base64::encode_string(key);
        let private = format!(
            "<{prefix}Private type=\"{TYPE_STEM}{VERSION}\">\
             <ds:KeyInfo xmlns:ds=\"http://www.w3.org/2000/09/xmldsig#\">\
             <dsig11:DEREncodedKeyValue xmlns:dsig11=\"http://www.w3.org/2009/xmldsig11#\">{key}\
             </dsig11:DEREncodedKeyValue></ds:KeyInfo></{prefix}Private>"
        );
        if self.self_closing { format!(">{private}</{prefix}AccessPoint>") } else { private }
    }
}

fn read(xml: &mut Xml<'_>, private: &Element<'_>) -> Result<Result<Vec<u8>, &'static str>, Error> {
    while let Some(info) = xml.child(private)? {
        while let Some(value) = xml.child(&info)? {
            if (info.local_name(), value.local_name()) == ("KeyInfo", "DEREncodedKeyValue") {
                let text: String = xml.text(&value)?.split_whitespace().collect();
                return Ok(Base64::decode_vec(&text).map_err(|_| "it is not base64"));
            }
        }
    }
    Ok(Err("it has no KeyInfo with a DEREncodedKeyValue"))
}
