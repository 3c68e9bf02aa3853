//! Files as they are really saved, and files that must be refused.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

/// The example with S1 renamed, in each encoding, as (name of S1, bytes).
pub fn encodings() -> Vec<(&'static str, Vec<u8>)> {
    let text = |name: &str, label: &str| {
        PAPER.replace("\"S1\"", &format!("\"{name}\"")).replace("UTF-8", label)
    };
    let legacy = |name, label: &str| {
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap();
        (name, encoding.encode(&text(name, label)).0.into_owned())
    };
    let wide = format!("\u{feff}{}", text("S𝟙", "UTF-16"));
    vec![
        ("Süd", format!("\u{feff}{}", text("Süd", "utf-8")).into()),
        ("Süd", text("Süd", "utf-16").into()),
        ("S𝟙", wide.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("S𝟙", wide.encode_utf16().skip(1).flat_map(u16::to_be_bytes).collect()),
        ("S𝟙", wide.chars().map(u32::from).flat_map(u32::to_le_bytes).collect()),
        legacy("Süd", "ISO-8859-1"),
        legacy("SЮг", "windows-1251"),
        legacy("S开关", "GB2312"),
        legacy("S表示", "Shift_JIS"),
        legacy("S表示", "ISO-2022-JP"),
    ]
}

#[track_caller]
fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    read(bytes).unwrap_err().to_string()
}

#[test]
fn every_declared_encoding_is_read() {
    for (name, bytes) in encodings() {
        assert_eq!(groups(&read(bytes).unwrap())[0], format!("P1/PROT/Trip: S2 {name}"));
    }
    assert!(refusal(PAPER.replace("UTF-8", "EBCDIC")).contains("EBCDIC"));
}

#[test]
fn a_stray_byte_is_harmless_in_a_description_and_refused_in_a_name() {
    let latin =
        |text: String| text.bytes().map(|b| if b == b'~' { 0xFC } else { b }).collect::<Vec<_>>();
    let described = edit(PAPER, r#"<IED name="S1""#, r#"<IED desc="S~d" name="S1""#);
    assert_eq!(groups(&read(latin(described)).unwrap()), PAPER_GROUPS);
    let line = line_of(PAPER, r#"<IED name="S1""#);
    let named = refusal(latin(edit(PAPER, r#"<IED name="S1""#, r#"<IED name="S~d""#)));
    assert!(named.starts_with(&format!("line {line}: name of <IED> is not valid")), "{named}");
}

#[test]
fn line_endings_prefixes_and_namespaces_change_nothing() {
    let prefixed = (PAPER.replace('<', "<s:").replace("<s:/", "</s:"))
        .replace("<s:?", "<?")
        .replace("<s:!", "<!")
        .replace("xmlns=", "xmlns:s=");
    let line = read(PAPER).unwrap().groups[3].line;
    for text in [
        PAPER.replace('\n', "\r\n"),
        PAPER.replace('\n', "\r"),
        PAPER.replace("2003/SCL", "2006/SCL"),
        PAPER.replace("xmlns=", "other="),
        PAPER.replace("\"S1\"", "' &#83;1 '"),
        prefixed,
    ] {
        let substation = read(text).unwrap();
        assert_eq!(groups(&substation), PAPER_GROUPS);
        assert_eq!(substation.groups[3].line, line);
    }
}

#[test]
fn a_no_break_space_in_a_tag_is_refused_rather_than_hiding_a_subscription() {
    for place in ["<ExtRef ", "\"general\" "] {
        let text = edit(PAPER, place, &place.replace(' ', "\u{a0}"));
        assert!(refusal(text).contains("no-break space"));
    }
}

#[test]
fn entities_are_refused_unexpanded() {
    let defined =
        edit(PAPER, "<SCL ", "<!DOCTYPE SCL [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]><SCL ");
    assert!(refusal(defined).starts_with("line 4: a DOCTYPE"));
    assert!(refusal(edit(PAPER, "<Header", "&b;<Header")).contains("&b; is not defined"));
    assert!(refusal(edit(PAPER, "\"P1\"", "\"&b;\"")).contains("malformed"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = "<Private>".repeat(100_000) + "<Header";
    assert!(refusal(edit(PAPER, "<Header", &nested)).contains("nest deeper"));
    assert!(
        refusal(edit(PAPER, "P1", &"P".repeat(256))).contains("iedName of <ConnectedAP> is longer")
    );
    let attributes: String = (0..300).map(|n| format!("a{n}='' ")).collect();
    assert!(refusal(edit(PAPER, "<IED ", &format!("<IED {attributes}"))).contains("attributes"));

    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(Document::MAX_BYTES + 1).unwrap();
    assert!(matches!(Document::open(sparse.path()), Err(Error::TooLarge)));
}

#[test]
fn what_is_not_a_whole_scl_file_is_refused_with_the_cause() {
    assert_eq!(refusal(" \n"), "the file is empty");
    assert!(refusal(edit(PAPER, "<IED ", "<IED name='X' ")).contains("name is given twice"));
    assert!(refusal("PK\x03\x04").contains("not XML"));
    assert!(refusal("<html/>").contains("<html>, not <SCL>"));
    assert!(refusal(format!("{PAPER}<SCL/>")).contains("follows </SCL>"));
    let line = line_of(PAPER, "</Server>");
    assert!(
        refusal(edit(PAPER, "</Server>", "</Serve>"))
            .starts_with(&format!("line {line}: malformed"))
    );
    for cut in (1..PAPER.len() - 1).step_by(53) {
        assert!(refusal(&PAPER[..cut]).contains("cut short"), "at {cut}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_takes_keys_and_reads_the_same(
        from in 0..PAPER.len(), to in 0..PAPER.len(), len in 0..40usize, byte: u8,
    ) {
        let mut bytes = PAPER.as_bytes().to_vec();
        let piece = PAPER.bytes().skip(from).take(len).chain([byte]);
        bytes.splice(to..to, piece);
        let Ok(document) = Document::new(bytes) else { return Ok(()) };
        if let Ok(before) = document.analyse(None) {
            let after = read(crate::keys::with_keys(&document, 1)).unwrap();
            prop_assert_eq!(groups(&before), groups(&after));
        }
    }
}

#[test]
fn every_error_in_the_xml_names_its_cause_and_place() {
    for (body, place, cause) in [
        (
            "<Private>\n<Header/>",
            "line 4",
            "<Private>, opened on line 2, is not closed before </SCL>",
        ),
        ("<IED></Ied>", "column 6", "</Ied> has no start tag, and does not close <IED>, opened on"),
        ("</SCL>", "line 3", "</SCL> has no start tag"),
        (
            "<IED\n name=P1/>",
            "line 3: malformed XML at column 7",
            "<IED> has a value that is not in",
        ),
        ("<IED name/>", "line 2", "<IED> has a word with no ="),
        ("<IED name='R & D'/>", "line 2", "in the value of name, an & starts no entity"),
        (
            "<IED name='&nbsp;'/>",
            "line 2",
            "in the value of name, the entity &nbsp; is not defined",
        ),
        ("<IED name='&#xZ;'/>", "line 2", "in the value of name, invalid digit"),
        ("<Text>é & D</Text>", "line 2: malformed XML at column 9", "an & starts no entity"),
        ("<IED name='P1/>", "line 2", "a quote is left open, from column 1"),
        ("<!-- old", "line 2", "a comment that lacks its -->"),
        ("<!old>", "line 2", "<! starts neither a comment"),
        ("<a xmlns:xml='b'/>", "line 2", "prefix 'xml'"),
    ] {
        let error = refusal(format!("<SCL>\n{body}\n</SCL>"));
        assert!(error.contains(place) && error.contains(cause), "{body}: {error}");
    }
    assert!(refusal("<SCL>\n<IED>\n\n").contains("inside <IED>, opened on line 2"));
}
