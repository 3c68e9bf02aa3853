//! Addresses as tools write them, and their faults.

use crate::*;

const FIRST: &str = r#"<P type="MAC-Address">01-0C-CD-01-00-01</P><P type="APPID">0001</P>"#;

fn first_stream(text: &str) -> String {
    let substation = read(text).unwrap();
    let group = &substation.groups[0];
    group.stream(&group.addresses[0]).unwrap().to_string()
}

/// The example with both Trip blocks as SV blocks with these attributes.
fn with_sv(attributes: &str) -> String {
    let text = PAPER.replace(
        r#"<GSEControl name="Trip""#,
        &format!(r#"<SampledValueControl name="Trip" {attributes}"#),
    );
    let mut parts = text.split(r#"<GSE ldInst="PROT" cbName="Trip">"#);
    let head = parts.next().unwrap().to_owned();
    parts.fold(head, |text, part| {
        text + r#"<SMV ldInst="PROT" cbName="Trip">"# + &edit(part, "</GSE>", "</SMV>")
    })
}

#[test]
fn lower_case_and_short_addresses_read_like_clean_ones() {
    for mac in [
        "01-0c-cd-01-00-01",
        "1-C-CD-1-0-1",
        "01:0C:CD:01:00:01",
        "010CCD010001",
        "\n 01-0C-CD-01-00-01\n",
    ] {
        assert_eq!(first_stream(&edit(PAPER, "01-0C-CD-01-00-01", mac)), first_stream(PAPER));
    }
    let text = edit(PAPER, ">0001</P>", r#">1a</P><P type="VLAN-ID">10</P>"#);
    let address = &read(text).unwrap().groups[0].addresses[0];
    assert_eq!((address.appid, address.vlan), (0x1A, Some(0x10)));
}

#[test]
fn a_block_with_an_ip_destination_is_routed() {
    for (parameters, destination) in [
        (r#"<P type="IP">239.001.002.010</P>"#, "239.1.2.10"),
        (r#"<P type="IPv6">FF05:0:0:0:0:0:0:1</P>"#, "ff05::1"),
        (r#"<P type="MAC-Address">01-00-5E-01-02-03</P><P type="IP">239.1.2.3</P>"#, "239.1.2.3"),
    ] {
        let text = edit(PAPER, FIRST, &format!(r#"{parameters}<P type="APPID">0001</P>"#));
        assert_eq!(
            first_stream(&text),
            format!("r-goose/{destination}/0x0001/P1PROT/LLN0$RG$Trip")
        );
    }
}

#[test]
fn an_sv_stream_is_named_by_its_smv_id_and_has_its_rate() {
    assert_eq!(first_stream(&with_sv(r#"smvID="MU1""#)), "sv/01-0C-CD-01-00-01/0x0001/MU1");
    for (attributes, rate) in [
        (r#"smpRate="80" nofASDU="1""#, 4000.0),
        (r#"smpRate="256" nofASDU="8""#, 1600.0),
        (r#"smpRate="4800" nofASDU="2""#, 2400.0),
        (r#"smpRate="50" smpMod="SmpPerSec" nofASDU="0""#, 50.0),
        (r#"smpRate="2" smpMod="SecPerSmp""#, 0.5),
    ] {
        let sampling = read(with_sv(attributes)).unwrap().groups[0].sampling;
        assert_eq!(sampling.unwrap().frame_rate(50.0), rate, "{attributes}");
    }
}

#[test]
fn a_missing_invalid_or_stray_address_is_found() {
    let text = edit(PAPER, r#"<P type="APPID">0001</P>"#, "");
    assert!(only_finding(&text, "error missing-address", "<GSE ").contains("no APPID"));
    for (old, new) in [("01-0C-CD-01-00-01", "01-0C-CD-01-00"), (">0001<", ">10001<")] {
        only_finding(&edit(PAPER, old, new), "error invalid-address", "<GSE ");
    }
    let text = edit(PAPER, r#"cbName="Trip""#, r#"cbName="Tirp""#);
    assert_eq!(findings(&read(text).unwrap()), ["error missing-address", "warning orphan-address"]);
}

#[test]
fn sharing_an_address_is_a_note_and_sharing_the_name_too_is_an_error() {
    let third = r#"<P type="MAC-Address">01-0C-CD-01-00-03</P><P type="APPID">0003</P>"#;
    assert_eq!(findings(&read(edit(PAPER, third, FIRST)).unwrap()), ["note shared-address"]);
    let twins = read(edit(&with_sv(r#"smvID="MU""#), third, FIRST)).unwrap();
    assert_eq!(findings(&twins), ["error duplicate-stream", "note shared-address"]);
    assert_eq!(twins.findings.listed()[0].ieds.join(" "), "P2 P1");
}
