//! The four ways to express a subscription, and what is not one.

use lomos_scl::Evidence;

use crate::*;

fn evidence(substation: &Substation) -> &[Evidence] {
    &substation.groups[0].subscribers[0].evidence
}

/// The example with no subscription, and with `markup` after the LN0 of S1.
fn with_node_in_s1(markup: &str) -> String {
    let text = without_lines(PAPER, "<ExtRef");
    edit(&text, "</Inputs>\n          </LN0>", &format!("</Inputs></LN0>{markup}"))
}

fn supervising(reference: &str) -> String {
    with_node_in_s1(&format!(
        r#"<LN lnClass="LGOS" inst="1"><DOI name="GoCBRef"><DAI name="setSrcRef"><Val>{reference}</Val></DAI></DOI></LN>"#
    ))
}

#[test]
fn edition_1_inputs_are_matched_through_data_sets() {
    let text = PAPER.replace(r#" srcCBName="Trip""#, "").replace(r#" srcCBName="Status""#, "");
    let substation = read(&*text).unwrap();
    assert_eq!(groups(&substation), PAPER_GROUPS);
    assert_eq!(evidence(&substation), [Evidence::DataSet]);

    // The other way round: whole objects are wanted, and attributes are published.
    let text = text
        .replace(r#" daName="general""#, "")
        .replace(r#""Op" fc"#, r#""Op" daName="general" fc"#);
    assert_eq!(findings(&read(text).unwrap()), [""; 0]);
}

#[test]
fn a_name_that_only_begins_like_a_published_one_does_not_match() {
    let text = edit(PAPER, r#"doName="Ind1" daName"#, r#"doName="Ind" daName"#);
    only_finding(&text, "error dissatisfaction", r#""Ind""#);
}

#[test]
fn ied_names_under_a_block_are_subscribers() {
    let names = r#"confRev="1"><IEDName>S4</IEDName><IEDName> S2 </IEDName><IEDName>P1</IEDName></GSEControl>"#;
    let text = edit(&without_lines(PAPER, "<ExtRef"), r#"confRev="1"/>"#, names);
    let substation = read(&*text).unwrap();
    assert_eq!(groups(&substation)[0], "P1/PROT/Trip: S2 S4");
    assert_eq!(evidence(&substation), [Evidence::IedName]);
    let absent = read(edit(&text, ">S4<", ">S9<")).unwrap();
    assert_eq!(findings(&absent)[0], "warning absent-subscriber");
}

#[test]
fn a_supervision_node_is_a_subscription_in_either_spelling() {
    for reference in ["P1PROT/LLN0.Trip", "P1PROT/LLN0$GO$Trip", "<![CDATA[P1PROT/LLN0.Trip]]>"] {
        let substation = read(supervising(reference)).unwrap();
        assert_eq!(groups(&substation)[0], "P1/PROT/Trip: S1");
        assert_eq!(evidence(&substation), [Evidence::Supervision]);
    }
    assert_eq!(findings(&read(supervising("P3PROT/LLN0.Trip")).unwrap())[0], "error source");
}

#[test]
fn an_ld_name_replaces_the_ied_name_on_the_wire_and_in_supervision() {
    let text =
        edit(&supervising("Bay1/LLN0.Trip"), r#"inst="PROT""#, r#"inst="PROT" ldName="Bay1""#);
    let substation = read(text).unwrap();
    assert_eq!(substation.groups[0].stream_name(), Some("Bay1/LLN0$GO$Trip"));
    assert_eq!(groups(&substation)[0], "P1/PROT/Trip: S1");
}

#[test]
fn unbound_own_polled_private_and_foreign_inputs_are_no_subscriptions() {
    let data = r#"ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Op""#;
    let text = with_node_in_s1(&format!(
        r#"<LN lnClass="XCBR" inst="1"><Inputs>
        <ExtRef intAddr="later"/> <ExtRef iedName="" {data}/> <ExtRef iedName="S1" {data}/>
        <ExtRef iedName="@" {data}/> <ExtRef iedName="P1" {data} serviceType="Poll"/>
        <ExtRef iedName="P1" {data} serviceType="Report"/> <Private><ExtRef iedName="P1" {data}/></Private>
        <v:ExtRef xmlns:v="urn:vendor" iedName="P1" {data}/> <ExtRef xmlns="urn:vendor" iedName="P1" {data}/>
        <!-- <ExtRef iedName="P1" {data}/> -->
        </Inputs></LN>"#
    ));
    assert_eq!(findings(&read(text).unwrap()), ["note redundancy"; 4]);
}

#[test]
fn an_input_that_a_report_feeds_is_satisfied_and_joins_no_group() {
    let report = r#"<DataSet name="R"><FCDA ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Blk"/></DataSet>
        <ReportControl name="Events" datSet="R"/></LN0>"#;
    let input = r#"<LN lnClass="IHMI" inst="1"><Inputs>
        <ExtRef iedName="P1" ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Blk"/>
        <ExtRef iedName="P1" ldInst="PROT" lnClass="PDIS" lnInst="1" doName="Blk" srcCBName="Events"/>
        </Inputs></LN>"#;
    let text = edit(&with_node_in_s1(input), "</LN0>", report);
    assert_eq!(findings(&read(text).unwrap()), ["note redundancy"; 4]);
}

#[test]
fn a_group_arrives_at_the_access_point_on_its_subnetwork() {
    let second = r#"<IED name="S1"><AccessPoint name="AP2"><ServerAt apName="AP1"/></AccessPoint>"#;
    let text = edit(PAPER, r#"<IED name="S1">"#, second);
    let text = edit(&text, r#"iedName="S1" apName="AP1""#, r#"iedName="S1" apName="AP2""#);
    let office = r#"<SubNetwork name="Office"><ConnectedAP iedName="S1" apName="AP1"/></SubNetwork></Communication>"#;
    let text = edit(&text, "</Communication>", office);
    let points =
        |substation: &Substation| substation.groups[0].subscribers[0].access_points.join(" ");
    let substation = read(&*text).unwrap();
    assert_eq!((points(&substation), findings(&substation)), ("AP2".into(), vec![]));

    let cut_off = read(without_lines(&text, r#"iedName="S1" apName="AP2""#)).unwrap();
    assert_eq!(findings(&cut_off), ["warning unreachable"; 2]);
    assert_eq!(points(&cut_off), "AP1 AP2");
}
