//! The paper's example, and each anomaly planted in it.

use lomos_scl::{FileType, Findings, Severity};

use crate::*;

#[test]
fn the_papers_example_gives_its_four_groups_and_no_finding() {
    let substation = read(PAPER).unwrap();
    assert_eq!(groups(&substation), PAPER_GROUPS);
    assert_eq!(findings(&substation), [""; 0]);
    let trip = &substation.groups[0];
    let stream = trip.stream(&trip.addresses[0]).unwrap();
    assert_eq!(stream.to_string(), "goose/01-0C-CD-01-00-01/0x0001/P1PROT/LLN0$GO$Trip");
}

#[test]
fn publishing_what_the_device_lacks_is_an_ownership_error_at_every_level() {
    for (member, lack) in [
        (r#"ldInst="CTRL" lnClass="PDIS" lnInst="1" doName="Op""#, "no logical device CTRL"),
        (r#"ldInst="PROT" lnClass="PDIS" lnInst="2" doName="Op""#, "no logical node PDIS2"),
        (r#"ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Tr""#, "no Tr"),
        (r#"ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op" daName="neut""#, "no neut"),
    ] {
        let text =
            edit(PAPER, "</DataSet>", &format!(r#"<FCDA desc="planted" {member}/></DataSet>"#));
        let words = only_finding(&text, "error ownership", "planted");
        assert!(words.contains("P1/PROT/Trip") && words.contains(lack), "{words}");
    }
}

#[test]
fn publishing_a_data_set_that_does_not_exist_is_an_ownership_error() {
    let text = edit(PAPER, r#"datSet="TripData""#, r#"datSet="Gone""#);
    let substation = read(&*text).unwrap();
    assert_eq!(findings(&substation)[0], "error ownership");
    assert_eq!(substation.findings.listed()[0].line, line_of(&text, "Gone"));
}

#[test]
fn data_of_another_logical_device_of_the_same_ied_is_owned() {
    let other =
        r#"</LDevice><LDevice inst="AUX"><LN lnClass="GGIO" inst="7" lnType="GGIO"/></LDevice>"#;
    let member = r#"<FCDA ldInst="AUX" lnClass="GGIO" lnInst="7" doName="Ind1"/></DataSet>"#;
    let text = edit(&edit(PAPER, "</LDevice>", other), "</DataSet>", member);
    assert_eq!(findings(&read(text).unwrap()), [""; 0]);
}

#[test]
fn a_publication_that_nobody_consumes_is_a_redundancy_note() {
    let text = without_lines(PAPER, r#"iedName="P2" ldInst="PROT" lnClass="GGIO""#);
    assert!(only_finding(&text, "note redundancy", "P2Status").contains("P2/PROT/Status"));
}

#[test]
fn a_subscription_to_an_absent_publisher_is_a_source_error() {
    let text = edit(PAPER, r#"<ExtRef iedName="P1""#, r#"<ExtRef iedName="P3""#);
    assert!(
        only_finding(&text, "error source", "P3").starts_with("S1 subscribes to PROT/PDIS1.Op")
    );
}

#[test]
fn a_subscription_to_an_absent_block_is_a_source_error_that_names_the_right_block() {
    let text = edit(PAPER, r#"srcCBName="Trip""#, r#"srcCBName="GoCB""#);
    assert!(only_finding(&text, "error source", "GoCB").contains(r#"srcCBName="Trip""#));
}

#[test]
fn needing_data_that_is_not_published_is_a_dissatisfaction_error() {
    let input = r#"doName="Op" daName="general" srcCBName="Trip""#;
    for planted in [r#"doName="Blk" srcCBName="Trip""#, r#"doName="Blk""#] {
        let text = edit(PAPER, input, planted);
        let words = only_finding(&text, "error dissatisfaction", r#"doName="Blk""#);
        assert!(words.contains("S1 needs PROT/PDIS1.Blk from P1"), "{words}");
    }
    let text = edit(PAPER, input, r#"doName="Op" srcCBName="Status" desc="planted""#);
    assert!(
        only_finding(&text, "error dissatisfaction", "planted").contains("P1/PROT/Trip carries")
    );
}

#[test]
fn a_partial_file_raises_no_alarm_for_what_it_leaves_out() {
    let text = without_lines(&PAPER.replace(r#"<IED name="P2">"#, r#"<IED name="P9">"#), "<P type");
    assert!(read(&*text).unwrap().findings.count(Severity::Error) > 0);
    for file_type in [FileType::Cid, FileType::Icd, FileType::Iid, FileType::Sed] {
        let found = findings(&read_as(&text, file_type));
        assert!(!found.is_empty(), "{file_type}: what is left out deserves a note");
        assert!(found.iter().all(|finding| finding.starts_with("note")), "{file_type}: {found:?}");
    }
}

#[test]
fn a_file_of_unknown_type_is_partial_if_it_describes_one_server() {
    let guess = |text: &str| Document::new(text.into()).unwrap().analyse(None).unwrap().file_type;
    assert_eq!(guess(PAPER), FileType::Scd);
    let first = PAPER.split_inclusive("</IED>").next().unwrap();
    assert_eq!(guess(&format!("{first}</SCL>")), FileType::Cid);
}

#[test]
fn a_name_used_twice_is_an_error() {
    let text =
        edit(PAPER, "<DataTypeTemplates>", r#"<IED name="S1" desc="planted"/><DataTypeTemplates>"#);
    only_finding(&text, "error duplicate-name", "planted");
    let text = edit(PAPER, "</LN0>", r#"<GSEControl name="Trip" desc="planted"/></LN0>"#);
    only_finding(&text, "error duplicate-name", "planted");
}

#[test]
fn a_file_that_is_wrong_throughout_has_all_findings_counted_and_some_listed() {
    let members = r#"<FCDA ldInst="X"/>"#.repeat(Findings::MAX_LISTED + 3) + "</DataSet>";
    let found = read(edit(PAPER, "</DataSet>", &members)).unwrap().findings;
    assert_eq!(found.count(Severity::Error), Findings::MAX_LISTED + 3);
    assert_eq!((found.listed().len(), found.omitted()), (Findings::MAX_LISTED, 3));
}
