//! The groups and findings as one HTML page, with no script and nothing to fetch.
//!
//! A graph of 200 devices is a tangle, so the picture has two levels: a matrix of who sends to whom,
//! and for each device a diagram of its own groups. Both grow with the subscriptions, not the square
//! of the devices.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter, Write};

use lomos_scl::{Finding, Group, Protocol, Severity, Substation};

use super::summary::{outline, tally};
use crate::text::{count, safe};

pub struct Page<'a> {
    title: &'a str,
    substation: &'a Substation,
    devices: BTreeMap<&'a str, Device<'a>>,
}

#[derive(Default)]
struct Device<'a> {
    /// Its number in links, which never hold text from the file.
    id: usize,
    is_described: bool,
    publishes: Vec<&'a Group>,
    receives: Vec<&'a Group>,
    errors: u64,
}

/// Text from the file, safe in an element or a quoted attribute.
struct Text<T>(T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        safe(&self.0).chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

impl<'a> Page<'a> {
    pub fn new(title: &'a str, substation: &'a Substation) -> Self {
        let mut devices: BTreeMap<&str, Device<'_>> = BTreeMap::new();
        for ied in &substation.ieds {
            devices.entry(&ied.name).or_default().is_described = true;
        }
        for group in &substation.groups {
            devices.entry(&group.publisher).or_default().publishes.push(group);
            for subscriber in &group.subscribers {
                devices.entry(&subscriber.ied).or_default().receives.push(group);
            }
        }
        for finding in substation.findings.listed() {
            if let Some(device) = finding.ieds.first().and_then(|name| devices.get_mut(&**name)) {
                device.errors += u64::from(finding.severity == Severity::Error);
            }
        }
        devices.values_mut().enumerate().for_each(|(id, device)| device.id = id);
        Self { title, substation, devices }
    }

    fn link(&self, f: &mut Formatter<'_>, name: &str) -> fmt::Result {
        match self.devices.get(name) {
            Some(Device { id, is_described: true, .. }) => {
                write!(f, "<a class=ied href=#d{id}>{}</a>", Text(name))
            }
            _ => {
                write!(f, "<span class='ied absent' title='not in the file'>{}</span>", Text(name))
            }
        }
    }

    fn matrix(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let receivers = self.devices.iter().filter(|(_, device)| !device.receives.is_empty());
        let columns: BTreeMap<&str, usize> = receivers.map(|(&name, _)| name).zip(2..).collect();
        writeln!(f, "<h2 id=matrix>Who sends to whom</h2>")?;
        if columns.is_empty() {
            return writeln!(f, "<p>The file has no subscriptions.");
        }
        writeln!(
            f,
            "<p class=legend>A row for each publisher, a column for each subscriber. \
             <i class=goose>G</i> GOOSE <i class=sv>S</i> Sampled Values <i class=both>B</i> both\
             <div class=matrix tabindex=0 style='--n:{}'><div class='row top'>\
             <b>publisher &darr; &nbsp; subscriber &rarr;</b>",
            columns.len()
        )?;
        columns.keys().try_for_each(|name| self.link(f, name))?;
        writeln!(f, "</div>")?;
        for (name, device) in self.devices.iter().filter(|(_, device)| !device.publishes.is_empty())
        {
            let mut cells: BTreeMap<&str, Vec<&Group>> = BTreeMap::new();
            for group in &device.publishes {
                for subscriber in &group.subscribers {
                    cells.entry(&subscriber.ied).or_default().push(group);
                }
            }
            write!(f, "<div class=row>")?;
            self.link(f, name)?;
            for (subscriber, groups) in cells {
                let has = |protocol| groups.iter().any(|group| group.protocol == protocol);
                let (class, letter) = match (has(Protocol::Goose), has(Protocol::Sv)) {
                    (true, true) => ("both", 'B'),
                    (true, false) => ("goose", 'G'),
                    _ => ("sv", 'S'),
                };
                let blocks: Vec<&str> = groups.iter().map(|group| &*group.control_block).collect();
                write!(
                    f,
                    "<a class={class} style=grid-column:{} href=#d{} title='{} &rarr; {}: {}'>{letter}</a>",
                    columns[subscriber],
                    device.id,
                    Text(name),
                    Text(subscriber),
                    Text(blocks.join(", "))
                )?;
            }
            writeln!(f, "</div>")?;
        }
        writeln!(f, "</div>")
    }

    fn findings(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let findings = &self.substation.findings;
        writeln!(f, "<h2 id=findings>Findings</h2><p>{}", tally(findings))?;
        let mut sorts: BTreeMap<(Severity, String), Vec<&Finding>> = BTreeMap::new();
        for finding in findings.listed() {
            sorts.entry((finding.severity, finding.kind.to_string())).or_default().push(finding);
        }
        for ((severity, kind), found) in sorts {
            writeln!(
                f,
                "<details{}><summary><span class={severity}>{}</span> {kind}</summary>\
                 <table><tr><th>Line<th>IED<th>Finding<th>Remedy",
                if severity < Severity::Note && found.len() <= 20 { " open" } else { "" },
                count(found.len() as u64, &severity.to_string())
            )?;
            for Finding { line, ieds, message, remedy, .. } in found {
                write!(f, "<tr><td>{line}<td>")?;
                ieds.iter().take(1).try_for_each(|name| self.link(f, name))?;
                writeln!(f, "<td>{}<td>{}", Text(message), Text(remedy))?;
            }
            writeln!(f, "</table></details>")?;
        }
        Ok(())
    }

    fn device(&self, f: &mut Formatter<'_>, name: &str, device: &Device<'_>) -> fmt::Result {
        write!(f, "<section id=d{}><h3>{}", device.id, Text(name))?;
        if device.errors > 0 {
            write!(f, " <a class=error href=#findings>{}</a>", count(device.errors, "error"))?;
        }
        writeln!(f, "</h3>")?;
        device.publishes.iter().try_for_each(|group| self.group(f, group))?;
        let sources: BTreeSet<&str> = device.receives.iter().map(|from| &*from.publisher).collect();
        if !sources.is_empty() {
            write!(
                f,
                "<div class=peers>Receives {} from",
                count(device.receives.len() as u64, "group")
            )?;
            sources.iter().try_for_each(|source| self.link(f, source))?;
            writeln!(f, "</div>")?;
        } else if device.publishes.is_empty() {
            writeln!(f, "<div class=peers>In no group</div>")?;
        }
        writeln!(f, "</section>")
    }

    fn group(&self, f: &mut Formatter<'_>, group: &Group) -> fmt::Result {
        let class = if group.protocol == Protocol::Goose { "goose" } else { "sv" };
        write!(
            f,
            "<div class='group of-{class}'><div class=block><b>{}/{}</b>",
            Text(&group.logical_device),
            Text(&group.control_block)
        )?;
        for address in &group.addresses {
            let kind = group.stream_kind(address);
            let to = address.destination;
            let appid = address.appid;
            write!(f, "<small>{kind} &middot; {to} &middot; APPID 0x{appid:04X}")?;
            address.vlan.iter().try_for_each(|vlan| write!(f, " &middot; VLAN 0x{vlan:03X}"))?;
            write!(f, "</small>")?;
        }
        if group.addresses.is_empty() {
            write!(f, "<small>{class} &middot; no address</small>")?;
        }
        write!(f, "</div><div class=arrow></div><div class=peers>")?;
        group.subscribers.iter().try_for_each(|subscriber| self.link(f, &subscriber.ied))?;
        if group.subscribers.is_empty() {
            write!(f, "no subscriber in the file")?;
        }
        writeln!(f, "</div></div>")
    }
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "<!doctype html>\n<html lang=en><meta charset=utf-8>\n\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=viewport content='width=device-width,initial-scale=1'>\n\
             <title>{title}: multicast groups</title>\n<style>\n{}</style>\n\
             <nav><a href=#matrix>Who sends to whom</a><a href=#findings>Findings</a><a href=#groups>Groups</a></nav>\n\
             <h1>{title}</h1><p>{}: {}",
            include_str!("style.css"),
            outline(self.substation),
            tally(&self.substation.findings),
            title = Text(self.title),
        )?;
        self.matrix(f)?;
        self.findings(f)?;
        writeln!(f, "<h2 id=groups>Groups, by publisher</h2>")?;
        let mut described = self.devices.iter().filter(|(_, device)| device.is_described);
        described.try_for_each(|(name, device)| self.device(f, name, device))?;
        writeln!(f, "</html>")
    }
}
