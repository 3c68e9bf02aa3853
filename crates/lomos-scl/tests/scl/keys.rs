//! Public keys written into a copy of the file, and read back.

use crate::*;

/// A copy in which the n-th access point has the key `[version, n]`.
pub fn with_keys(document: &Document, version: u8) -> Vec<u8> {
    let substation = document.analyse(None).unwrap();
    let points = || substation.ieds.iter().flat_map(|ied| &ied.access_points);
    let keys: Vec<[u8; 2]> = (0..points().count()).map(|n| [version, n as u8]).collect();
    let pairs: Vec<_> = points().zip(keys.iter().map(|key| &key[..])).collect();
    let mut copy = Vec::new();
    document.write_with_keys(&pairs, &mut copy).unwrap();
    copy
}

/// Checks that keys can be added, read back and replaced, and returns the copy with keys.
#[track_caller]
pub fn round_trip(original: &[u8]) -> Vec<u8> {
    let document = Document::new(original.to_vec()).unwrap();
    let copy = with_keys(&document, 1);
    let read_back = read(&*copy).unwrap();
    let points: Vec<_> = read_back.ieds.iter().flat_map(|ied| &ied.access_points).collect();
    assert!(!points.is_empty());
    for (n, point) in points.into_iter().enumerate() {
        assert_eq!(point.key, Some(vec![1, n as u8]));
    }
    assert!(with_keys(&Document::new(copy.clone()).unwrap(), 2) == with_keys(&document, 2));
    copy
}

/// `text` without its key elements.
pub fn without_keys(text: &str) -> String {
    let mut parts = text.split(r#"<Private type="LoMoS-Key-1">"#);
    let head = parts.next().unwrap().to_owned();
    parts.fold(head, |text, part| text + part.split_once("</Private>").unwrap().1)
}

#[test]
fn keys_are_the_only_change_in_every_encoding() {
    for (_, original) in crate::input::encodings() {
        let copy = round_trip(&original);
        let mut rest = copy.iter();
        assert!(original.iter().all(|byte| rest.any(|copied| copied == byte)));
        assert_eq!(groups(&read(copy).unwrap()), groups(&read(original).unwrap()));
    }
    assert_eq!(without_keys(str::from_utf8(&round_trip(PAPER.as_bytes())).unwrap()), PAPER);
}

#[test]
fn a_key_goes_where_the_schema_wants_private_elements() {
    let text = r#"<s:SCL xmlns:s="urn:s"><s:IED name="A"><s:AccessPoint name="1" /><s:AccessPoint name="2"><v:X xmlns:v="urn:v"/><s:Text>t</s:Text><s:Server/></s:AccessPoint></s:IED></s:SCL>"#;
    let copy = String::from_utf8(round_trip(text.as_bytes())).unwrap();
    assert!(
        copy.contains(r#"<s:AccessPoint name="1" ><s:Private type="LoMoS-Key-1"><ds:KeyInfo "#)
    );
    assert!(copy.contains("</s:Private></s:AccessPoint><s:AccessPoint"));
    assert!(copy.contains("</s:Text><s:Private") && copy.contains("</s:Private><s:Server/>"));
}

#[test]
fn a_damaged_or_newer_key_is_refused_at_its_line() {
    let copy = String::from_utf8(round_trip(PAPER.as_bytes())).unwrap();
    for (old, new, cause) in [("AQA=", "A!", "base64"), ("Key-1", "Key-2", "newer")] {
        let error = read(edit(&copy, old, new)).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("line {}:", line_of(&copy, old))) && error.contains(cause)
        );
    }
}
