//! Writes a made-up SCD to standard output, for measuring time and memory.
//!
//! `cargo run --release -p lomos-scl --example generate -- IEDS MEGABYTES [dense] > big.scd`
//!
//! Bays have five devices: a merging unit, two relays, a controller and a breaker unit. The size is
//! reached with settings, as in vendors' files, or with `dense` by data sets and inputs alone, all of
//! which the model has to keep.

use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::process::ExitCode;

const ROLES: [&str; 5] = ["MU", "Prot1", "Prot2", "Ctrl", "Breaker"];

struct Station {
    ieds: usize,
    /// Logical nodes in each device.
    nodes: usize,
    dense: bool,
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let number = |at: usize| args.get(at)?.parse::<usize>().ok().filter(|&n| n > 0 && n < 20_000);
    let (Some(ieds), Some(megabytes)) = (number(0), number(1)) else {
        eprintln!("usage: generate IEDS MEGABYTES [dense]");
        return ExitCode::from(2);
    };
    let dense = args.get(2).is_some_and(|word| word == "dense");
    let node_bytes = Station { ieds, nodes: 1000, dense }.ied(0).len() / 1000;
    let nodes = (megabytes * 1_000_000 / ieds).div_ceil(node_bytes).max(4);
    match (Station { ieds, nodes, dense }).write(&mut io::stdout().lock()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("cannot write: {error}");
            ExitCode::from(2)
        }
        _ => ExitCode::SUCCESS,
    }
}

fn name(ied: usize) -> String {
    format!("Bay{:03}_{}", ied / 5 + 1, ROLES[ied % 5])
}

/// The address element and name of each of a device's control blocks.
fn blocks(ied: usize) -> &'static [(&'static str, &'static str)] {
    match ied % 5 {
        0 => &[("GSE", "Status"), ("SMV", "Samples")],
        1 | 2 => &[("GSE", "Status"), ("GSE", "Trip")],
        _ => &[("GSE", "Status")],
    }
}

impl Station {
    fn write(&self, out: &mut io::StdoutLock<'_>) -> io::Result<()> {
        writeln!(
            out,
            r#"<?xml version="1.0" encoding="UTF-8"?>
<SCL xmlns="http://www.iec.ch/61850/2003/SCL" version="2007" revision="B" release="4">
<Header id="generated"/>
<Communication><SubNetwork name="Bus">"#
        )?;
        for ied in 0..self.ieds {
            writeln!(out, r#"<ConnectedAP iedName="{}" apName="AP1">"#, name(ied))?;
            for (index, (element, block)) in blocks(ied).iter().enumerate() {
                let [high, low] = ((2 * ied + index) as u16).to_be_bytes();
                let range = if *element == "GSE" { 1 } else { 4 };
                writeln!(
                    out,
                    r#"<{element} ldInst="LD0" cbName="{block}"><Address><P type="MAC-Address">01-0C-CD-0{range}-{high:02X}-{low:02X}</P><P type="APPID">{high:02X}{low:02X}</P></Address></{element}>"#
                )?;
            }
            writeln!(out, "</ConnectedAP>")?;
        }
        writeln!(out, "</SubNetwork></Communication>")?;
        (0..self.ieds).try_for_each(|ied| out.write_all(self.ied(ied).as_bytes()))?;
        writeln!(
            out,
            r#"<DataTypeTemplates><LNodeType id="Zero" lnClass="LLN0"/>
<LNodeType id="Io" lnClass="GGIO"><DO name="Ind" type="Point"/></LNodeType>
<DOType id="Point" cdc="SPS"><DA name="stVal" bType="BOOLEAN" fc="ST"/></DOType>
</DataTypeTemplates></SCL>"#
        )
    }

    /// The publishers and blocks that a device subscribes to.
    fn sources(&self, ied: usize) -> Vec<(usize, &'static str)> {
        let bay = ied - ied % 5;
        let mut sources = match ied % 5 {
            0 => vec![(bay + 4, "Status")],
            1 | 2 => vec![(bay, "Samples"), (bay + 4, "Status")],
            3 => vec![(bay + 1, "Status"), (bay + 4, "Status"), (ied + 5, "Status"), (3, "Status")],
            _ => vec![(bay + 1, "Trip"), (bay + 2, "Trip"), (bay + 3, "Status"), (1, "Trip")],
        };
        sources.retain(|&(source, _)| source != ied && source < self.ieds);
        sources
    }

    fn ied(&self, ied: usize) -> String {
        let mut text = String::new();
        self.write_ied(&mut text, ied).expect("a String takes any text");
        text
    }

    fn write_ied(&self, out: &mut String, ied: usize) -> fmt::Result {
        let own = name(ied);
        let members = if self.dense { self.nodes } else { 4 };
        let point = r#"ldInst="LD0" lnClass="GGIO" doName="Ind" daName="stVal""#;
        writeln!(out, r#"<IED name="{own}"><AccessPoint name="AP1"><Server><LDevice inst="LD0">"#)?;
        writeln!(out, r#"<LN0 lnClass="LLN0" inst="" lnType="Zero"><DataSet name="Points">"#)?;
        (0..members).try_for_each(|n| writeln!(out, r#"<FCDA {point} lnInst="{n}" fc="ST"/>"#))?;
        writeln!(out, "</DataSet><Inputs>")?;
        for (n, (source, block)) in (0..members).zip(self.sources(ied).into_iter().cycle()) {
            let source = name(source);
            writeln!(
                out,
                r#"<ExtRef iedName="{source}" {point} lnInst="{n}" srcCBName="{block}"/>"#
            )?;
        }
        writeln!(out, "</Inputs>")?;
        for (element, block) in blocks(ied) {
            let (tag, rest) = match *element {
                "GSE" => ("GSEControl", format!(r#"appID="{own}{block}""#)),
                _ => ("SampledValueControl", format!(r#"smvID="{own}" smpRate="80" nofASDU="1""#)),
            };
            writeln!(out, r#"<{tag} name="{block}" datSet="Points" confRev="1" {rest}/>"#)?;
        }
        writeln!(out, "</LN0>")?;
        for n in 0..self.nodes {
            writeln!(out, r#"<LN lnClass="GGIO" inst="{n}" lnType="Io">"#)?;
            for setting in (0..4).filter(|_| !self.dense) {
                writeln!(
                    out,
                    r#"  <DOI name="Set{setting}" desc="Setting {n}"><DAI name="setVal" sAddr="{ied}.{n}"><Val>{setting}</Val></DAI></DOI>"#
                )?;
            }
            writeln!(out, "</LN>")?;
        }
        writeln!(out, "</LDevice></Server></AccessPoint></IED>")
    }
}
