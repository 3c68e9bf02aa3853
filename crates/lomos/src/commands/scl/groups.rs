//! `lomos scl groups`: each multicast group with its publisher, address and subscribers.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lomos_scl::{Address, Evidence, Group, Protocol, Substation};
use serde::Serialize;

use super::folder;
use super::input::Input;
use super::page::Page;
use super::summary::outline;
use crate::commands::Outcome;
use crate::text::table;
use crate::{output, report};

/// List each multicast group with its publisher, address and subscribers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lomos scl groups station.scd --html station.html")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Also write one self-contained page with a picture of the groups and the findings
    #[arg(long, value_name = "PAGE")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report<'a> {
    groups: Vec<GroupReport<'a>>,
}

#[derive(Serialize)]
struct GroupReport<'a> {
    publisher: &'a str,
    logical_device: &'a str,
    control_block: &'a str,
    kind: Protocol,
    line: u32,
    reference: &'a str,
    id: &'a str,
    data_set: &'a str,
    members: usize,
    conf_rev: &'a str,
    addresses: Vec<AddressReport<'a>>,
    subscribers: Vec<&'a str>,
    subscriptions: Vec<Subscription<'a>>,
}

#[derive(Serialize)]
struct AddressReport<'a> {
    access_point: &'a str,
    subnetwork: &'a str,
    routed: bool,
    destination: String,
    appid: u16,
    vlan: Option<u16>,
    priority: Option<u8>,
    stream: Option<String>,
}

#[derive(Serialize)]
struct Subscription<'a> {
    ied: &'a str,
    access_points: &'a [lomos_scl::Name],
    line: u32,
    evidence: &'a [Evidence],
}

pub fn run(Args { input, html }: Args) -> Result<Outcome> {
    let substation = input.substation()?;
    if let Some(path) = &html {
        folder::refuse_input(&input.file, path)?;
        let title = input.file.file_name().unwrap_or_default().to_string_lossy();
        output::write(path, Page::new(&title, &substation).to_string())?;
        if path == Path::new("-") {
            return Ok(Outcome::Good);
        }
    }
    if input.json {
        report::json(&Report { groups: substation.groups.iter().map(GroupReport::new).collect() })?;
    } else {
        report::text(Table(&substation))?;
    }
    if let Some(remark) = input.errors_remark(&substation.findings) {
        report::note(format_args!("note: {remark}"));
    }
    Ok(Outcome::Good)
}

impl<'a> GroupReport<'a> {
    fn new(group: &'a Group) -> Self {
        let address = |address: &'a Address| AddressReport {
            access_point: &address.access_point,
            subnetwork: &address.subnetwork,
            routed: group.stream_kind(address).is_routed(),
            destination: address.destination.to_string(),
            appid: address.appid,
            vlan: address.vlan,
            priority: address.priority,
            stream: group.stream(address).map(|stream| stream.to_string()),
        };
        let subscriptions = group.subscribers.iter().map(|subscriber| Subscription {
            ied: &subscriber.ied,
            access_points: &subscriber.access_points,
            line: subscriber.line,
            evidence: &subscriber.evidence,
        });
        Self {
            publisher: &group.publisher,
            logical_device: &group.logical_device,
            control_block: &group.control_block,
            kind: group.protocol,
            line: group.line,
            reference: &group.reference,
            id: &group.id,
            data_set: &group.data_set,
            members: group.members,
            conf_rev: &group.conf_rev,
            addresses: group.addresses.iter().map(address).collect(),
            subscribers: group.subscribers.iter().map(|subscriber| &*subscriber.ied).collect(),
            subscriptions: subscriptions.collect(),
        }
    }
}

struct Table<'a>(&'a Substation);

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for group in &self.0.groups {
            let names: Vec<&str> = group.subscribers.iter().map(|found| &*found.ied).collect();
            let subscribers = if names.is_empty() { "-".to_owned() } else { names.join(", ") };
            let block = format!("{}/{}", group.logical_device, group.control_block);
            let mut add = |[kind, destination, appid, vlan]: [String; 4]| {
                let publisher = group.publisher.to_string();
                let block = block.clone();
                rows.push(vec![
                    publisher,
                    block,
                    kind,
                    destination,
                    appid,
                    vlan,
                    subscribers.clone(),
                ]);
            };
            if group.addresses.is_empty() {
                let kind = if group.protocol == Protocol::Goose { "goose" } else { "sv" };
                add([kind, "-", "-", "-"].map(String::from));
            }
            for address in &group.addresses {
                add([
                    group.stream_kind(address).to_string(),
                    address.destination.to_string(),
                    format!("0x{:04X}", address.appid),
                    address.vlan.map_or("-".to_owned(), |vlan| format!("0x{vlan:03X}")),
                ]);
            }
        }
        let headings =
            ["Publisher", "Control block", "Kind", "Destination", "APPID", "VLAN", "Subscribers"];
        writeln!(f, "{}{}", table(&headings, rows), outline(self.0))
    }
}
