//! The subscription relation in its four forms, and the source and dissatisfaction anomalies.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::analysis::Analysis;
use super::carried::Carried;
use super::publications::Publication;
use crate::read::{Device, Input, Service, Supervision};
use crate::{Evidence, FileType, FindingKind, Name, Protocol, Severity};

/// For each group and subscriber, the first line of each (evidence, access point).
///
/// The access point is the one that holds the evidence, or an `apRef`, which may be empty.
#[derive(Default)]
pub(super) struct Subscriptions<'f>(pub BTreeMap<(usize, &'f Name), Hints<'f>>);

pub(super) type Hints<'f> = BTreeMap<(Evidence, &'f Name), u32>;

impl<'f> Subscriptions<'f> {
    fn add(&mut self, group: usize, ied: &'f Name, hint: (Evidence, &'f Name), line: u32) {
        self.0.entry((group, ied)).or_default().entry(hint).or_insert(line);
    }
}

/// A publishing device, indexed while the inputs that name it are resolved.
struct Source<'a, 'f> {
    device: &'f Device,
    publications: &'a [Publication<'f>],
    carried: Carried<'f>,
    publication_of_group: HashMap<usize, usize>,
    /// The logical device and name of each block that is neither GOOSE nor SV.
    other_blocks: HashSet<(&'f Name, &'f Name)>,
}

/// Whether a publication, or a list of them, serves a reader. Without this memory, many inputs of
/// data that many blocks carry would cost the product of the two.
#[derive(Default)]
struct Followed<'f> {
    publications: HashMap<(Reader<'f>, usize), bool>,
    lists: HashMap<(Reader<'f>, *const usize), bool>,
}

/// A subscriber, its access point and the service that it asks for.
type Reader<'f> = (&'f Name, &'f Name, Service);

impl<'f> Source<'_, 'f> {
    /// The groups that carry the data of an input.
    fn carriers(&self, input: &'f Input) -> impl Iterator<Item = usize> {
        let publications = self.carried.holders(&input.data).into_iter().flatten();
        publications.flat_map(|&at| self.publications[at].groups.iter().copied())
    }
}

impl<'f> Analysis<'f> {
    pub(super) fn find_subscriptions(
        &mut self,
        publications: &[Vec<Publication<'f>>],
    ) -> Subscriptions<'f> {
        let mut found = Subscriptions::default();
        self.follow_inputs(publications, &mut found);
        self.follow_ied_names(&mut found);
        self.follow_supervisions(&mut found);
        found
    }

    /// Inputs go publisher by publisher, so that only one publisher's data is indexed at a time.
    fn follow_inputs(
        &mut self,
        publications: &[Vec<Publication<'f>>],
        found: &mut Subscriptions<'f>,
    ) {
        let devices = &self.file.devices;
        let mut by_publisher = vec![Vec::new(); devices.len()];
        for Device { ied, inputs, .. } in devices {
            for input in inputs {
                match self.devices.get(&*input.publisher) {
                    Some(&publisher) => by_publisher[publisher].push((&ied.name, input)),
                    None => self.absent_publisher(&ied.name, input),
                }
            }
        }
        for ((device, publications), inputs) in devices.iter().zip(publications).zip(by_publisher) {
            if inputs.is_empty() {
                continue;
            }
            let source = Source {
                device,
                publications,
                carried: Carried::new(publications),
                publication_of_group: (publications.iter().enumerate())
                    .flat_map(|(at, sent)| sent.groups.iter().map(move |&group| (group, at)))
                    .collect(),
                other_blocks: (device.other_blocks.iter())
                    .map(|block| (&block.place.logical_device, &block.name))
                    .collect(),
            };
            let mut followed = Followed::default();
            for (ied, input) in inputs {
                match &input.block {
                    Some(block) => self.follow_block(&source, ied, input, block, found),
                    None => self.follow_data(&source, ied, input, &mut followed, found),
                }
            }
        }
    }

    fn absent_publisher(&mut self, ied: &Name, input: &Input) {
        let publisher = &input.publisher;
        self.findings.add(
            self.absence(FindingKind::Source, Severity::Error),
            input.line,
            &[ied, publisher],
            format!(
                "{ied} subscribes to {} of {publisher}, which is not in the file",
                wanted(input)
            ),
            self.remedy(format!("add the IED {publisher}, or bind the input to another publisher")),
        );
    }

    fn follow_block(
        &mut self,
        source: &Source<'_, 'f>,
        ied: &'f Name,
        input: &'f Input,
        (device, name): &'f (Name, Name),
        found: &mut Subscriptions<'f>,
    ) {
        let publisher = &input.publisher;
        let protocols = match input.service {
            Some(Protocol::Sv) => [Protocol::Sv, Protocol::Goose],
            _ => [Protocol::Goose, Protocol::Sv],
        };
        let named = |protocol| self.by_name.get(&(publisher, device, name, protocol)).copied();
        let Some(group) = protocols.into_iter().find_map(named) else {
            if input.service.is_some() || !source.other_blocks.contains(&(device, name)) {
                self.findings.add(
                    self.absence(FindingKind::Source, Severity::Error),
                    input.line,
                    &[ied, publisher],
                    format!("{ied} subscribes to {publisher}/{device}/{name}, but {publisher} has no such control block"),
                    self.remedy(self.rebinding(source, input).unwrap_or_else(|| {
                        format!("add the control block to {publisher}, or correct srcLDInst and srcCBName")
                    })),
                );
            }
            return;
        };
        found.add(group, ied, (Evidence::ExtRef, &input.access_point), input.line);
        let is_carried = source.publication_of_group.get(&group).is_some_and(|at| {
            source.carried.holders(&input.data).iter().any(|list| list.binary_search(at).is_ok())
        });
        if !is_carried && !input.data.logical_device.is_empty() {
            // Even a partial file shows the whole data set of a block that it includes.
            let is_shown = self.groups[group].members > 0 && self.file_type != FileType::Sed;
            let cause = format!("{} does not carry it", self.groups[group]);
            self.dissatisfied(source, ied, input, is_shown, &cause);
        }
    }

    fn follow_data(
        &mut self,
        source: &Source<'_, 'f>,
        ied: &'f Name,
        input: &'f Input,
        followed: &mut Followed<'f>,
        found: &mut Subscriptions<'f>,
    ) {
        let hint = (Evidence::DataSet, &input.access_point);
        let lists = source.carried.holders(&input.data);
        let reader = (ied, &input.access_point, input.service);
        let mut follow_publication = |at: usize| {
            *followed.publications.entry((reader, at)).or_insert_with(|| {
                let groups = source.publications[at].groups.iter();
                let serving = groups.filter(|&&group| self.serves(group, input.service));
                serving.map(|&group| found.add(group, ied, hint, input.line)).count() > 0
            })
        };
        let mut is_served = false;
        for list in lists.iter().filter(|list| !list.is_empty()) {
            let follow_all = || list.iter().filter(|&&at| follow_publication(at)).count() > 0;
            is_served |= *followed.lists.entry((reader, list.as_ptr())).or_insert_with(follow_all);
        }
        // An input that names no service may be fed by a report.
        let is_reported = || lists.iter().any(|list| !list.is_empty());
        if !(is_served || input.service.is_none() && is_reported()) {
            let cause = match input.service {
                Some(Protocol::Goose) => "no GOOSE control block carries it",
                Some(Protocol::Sv) => "no SV control block carries it",
                None => "no control block carries it",
            };
            self.dissatisfied(source, ied, input, false, cause);
        }
    }

    fn serves(&self, group: usize, service: Service) -> bool {
        service.is_none_or(|protocol| protocol == self.groups[group].protocol)
    }

    /// Advice to bind an input to a block that does carry its data.
    fn rebinding(&self, source: &Source<'_, 'f>, input: &'f Input) -> Option<String> {
        let group = source.carriers(input).find(|&group| self.serves(group, input.service))?;
        let group = &self.groups[group];
        Some(format!(
            "{group} carries {}: set srcLDInst=\"{}\" srcCBName=\"{}\"",
            input.data, group.logical_device, group.control_block
        ))
    }

    fn dissatisfied(
        &mut self,
        source: &Source<'_, 'f>,
        ied: &Name,
        input: &'f Input,
        is_certain: bool,
        cause: &str,
    ) {
        let publisher = &input.publisher;
        let data = &input.data;
        let remedy =
            self.rebinding(source, input).unwrap_or_else(|| match self.lack(source.device, data) {
                Some(lack) => format!("correct the input: {publisher} has no {lack}"),
                None => format!(
                    "add {data} to the data set that {publisher} sends, or remove the input"
                ),
            });
        let (class, remedy) = match is_certain {
            true => ((FindingKind::Dissatisfaction, Severity::Error), remedy),
            false => {
                (self.absence(FindingKind::Dissatisfaction, Severity::Error), self.remedy(remedy))
            }
        };
        let message = format!("{ied} needs {data} from {publisher}, but {cause}");
        self.findings.add(class, input.line, &[ied, publisher], message, remedy);
    }

    fn follow_ied_names(&mut self, found: &mut Subscriptions<'f>) {
        for (index, (&block, group)) in self.blocks.iter().zip(&self.groups).enumerate() {
            for (ied, access_point, line) in &block.receivers {
                if matches!(&**ied, "" | "@") || *ied == group.publisher {
                    continue;
                }
                found.add(index, ied, (Evidence::IedName, access_point), *line);
                if !self.file_type.is_partial() && !self.devices.contains_key(&**ied) {
                    self.findings.add(
                        (FindingKind::AbsentSubscriber, Severity::Warning),
                        *line,
                        &[&group.publisher, ied],
                        format!("{group} names the subscriber {ied}, which is not in the file"),
                        format!("add the IED {ied}, or remove this IEDName"),
                    );
                }
            }
        }
    }

    fn follow_supervisions(&mut self, found: &mut Subscriptions<'f>) {
        // Tools write the IED name and instance even where an ldName takes their place.
        let mut by_reference = HashMap::default();
        for (index, group) in self.groups.iter().enumerate() {
            let device = format!("{}{}", group.publisher, group.logical_device);
            by_reference.insert((device, &*self.blocks[index].name, group.protocol), index);
        }
        for (index, block) in self.blocks.iter().enumerate() {
            let device = block.place.wire_name.to_string();
            by_reference.insert((device, &*block.name, block.protocol), index);
        }
        for Device { ied, supervisions, .. } in &self.file.devices {
            for watch in supervisions.iter().filter(|watch| !watch.reference.starts_with('@')) {
                let target = split_reference(&watch.reference);
                let group = target.and_then(|(device, name)| {
                    by_reference.get(&(device.to_owned(), name, watch.protocol))
                });
                match group {
                    Some(&group) if self.groups[group].publisher == ied.name => {}
                    Some(&group) => {
                        let hint = (Evidence::Supervision, &watch.access_point);
                        found.add(group, &ied.name, hint, watch.line);
                    }
                    None => self.absent_supervised(&ied.name, watch, target.is_some()),
                }
            }
        }
    }

    fn absent_supervised(&mut self, ied: &Name, watch: &Supervision, is_reference: bool) {
        let (severity, cause, remedy) = match is_reference {
            true => {
                (Severity::Error, "is not in the file", "add its publisher, or clear setSrcRef")
            }
            false => (
                Severity::Warning,
                "is not a reference to a control block",
                "write setSrcRef as in IED1LD0/LLN0.gcb1, or clear it",
            ),
        };
        self.findings.add(
            self.absence(FindingKind::Source, severity),
            watch.line,
            &[ied],
            format!("{} of {ied} supervises \"{}\", which {cause}", watch.node, watch.reference),
            self.remedy(remedy.to_owned()),
        );
    }
}

fn wanted(input: &Input) -> String {
    match &input.block {
        Some((device, name)) if input.data.logical_device.is_empty() => format!("{device}/{name}"),
        _ => input.data.to_string(),
    }
}

/// The logical device and block of `LD/LLN0.name` or `LD/LLN0$GO$name`.
fn split_reference(reference: &str) -> Option<(&str, &str)> {
    let (device, rest) = reference.split_once('/')?;
    Some((device, rest.rsplit_once(['.', '$'])?.1))
}
