//! An `IED` section: what the device owns, publishes and consumes.

use std::borrow::Cow;
use std::fmt;

use foldhash::{HashMap, HashSet};

use crate::key_info::KeySlot;
use crate::xml::{Element, Xml};
use crate::{AccessPoint, Error, Ied, Name, Protocol, Sampling};

pub(crate) struct Device {
    pub ied: Ied,
    /// The `inst` of each logical device.
    pub logical_devices: HashSet<Name>,
    /// The type of each (logical device, node).
    pub nodes: HashMap<(Name, Name), Name>,
    pub data_sets: Vec<DataSet>,
    pub blocks: Vec<Block>,
    /// Control blocks that send neither GOOSE nor SV: reports and GSSE.
    pub other_blocks: Vec<Block>,
    pub inputs: Vec<Input>,
    pub supervisions: Vec<Supervision>,
}

/// A place in a device's data. Trailing parts may be empty.
#[derive(Clone)]
pub(crate) struct DataRef {
    pub logical_device: Name,
    /// Prefix, class and instance, joined as in an object reference.
    pub node: Name,
    /// Object and attribute names, joined by dots, without array indices.
    pub path: Name,
}

pub(crate) struct DataSet {
    pub logical_device: Name,
    pub node: Name,
    pub name: Name,
    /// Each member with its line.
    pub members: Vec<(DataRef, u32)>,
    pub whole_objects: usize,
}

pub(crate) struct Block {
    pub line: u32,
    pub protocol: Protocol,
    pub routed: bool,
    pub place: Place,
    pub name: Name,
    pub data_set: Name,
    pub id: Name,
    pub conf_rev: Name,
    pub sampling: Option<Sampling>,
    /// Each `IEDName` with its `apRef` and line.
    pub receivers: Vec<(Name, Name, u32)>,
}

/// The logical node that holds an element.
#[derive(Clone)]
pub(crate) struct Place {
    pub access_point: Name,
    pub logical_device: Name,
    /// The logical device's name on the wire.
    pub wire_name: Name,
    pub node: Name,
}

/// An `ExtRef` that is bound to another device and may be served by GOOSE or SV.
pub(crate) struct Input {
    pub line: u32,
    pub access_point: Name,
    pub publisher: Name,
    pub data: DataRef,
    pub service: Service,
    /// The logical device and name of the control block, if the input names one.
    pub block: Option<(Name, Name)>,
}

/// The protocol that an input asks for; `None` if it does not say.
pub(crate) type Service = Option<Protocol>;

/// The `setSrcRef` of an LGOS or LSVS node.
pub(crate) struct Supervision {
    pub line: u32,
    pub access_point: Name,
    pub node: Name,
    pub protocol: Protocol,
    pub reference: Name,
}

impl Device {
    pub(super) fn read(xml: &mut Xml<'_>, element: &Element<'_>) -> Result<Self, Error> {
        let [name] = xml.attributes(element, ["name"])?;
        let mut device = Self {
            ied: Ied { name, line: element.line, access_points: Vec::new() },
            logical_devices: HashSet::default(),
            nodes: HashMap::default(),
            data_sets: Vec::new(),
            blocks: Vec::new(),
            other_blocks: Vec::new(),
            inputs: Vec::new(),
            supervisions: Vec::new(),
        };
        while let Some(access_point) = xml.child_named(element, "AccessPoint")? {
            device.access_point(xml, &access_point)?;
        }
        device.inputs.shrink_to_fit();
        Ok(device)
    }

    fn access_point(&mut self, xml: &mut Xml<'_>, element: &Element<'_>) -> Result<(), Error> {
        let [name] = xml.attributes(element, ["name"])?;
        let mut key = None;
        let mut key_slot = KeySlot::new(xml, element);
        let mut server_at = None;
        while let Some(child) = xml.child(element)? {
            key_slot.visit(xml, &child, &mut key)?;
            match child.scl_name() {
                "Server" => {
                    while let Some(logical_device) = xml.child_named(&child, "LDevice")? {
                        self.logical_device(xml, &logical_device, &name)?;
                    }
                }
                // Some tools leave the Server element out.
                "LDevice" => self.logical_device(xml, &child, &name)?,
                "ServerAt" => server_at = xml.attributes(&child, ["apName"])?.into_iter().next(),
                "LN" => {
                    let none = xml.intern("");
                    self.node(xml, &child, [&name, &none, &none])?;
                }
                _ => {}
            }
        }
        self.ied.access_points.push(AccessPoint {
            name,
            line: element.line,
            subnetwork: None,
            link_mbit: None,
            is_prp: false,
            key,
            server_at,
            key_slot,
        });
        Ok(())
    }

    fn logical_device(
        &mut self,
        xml: &mut Xml<'_>,
        element: &Element<'_>,
        access_point: &Name,
    ) -> Result<(), Error> {
        let [inst, mut wire_name] = xml.attributes(element, ["inst", "ldName"])?;
        if wire_name.is_empty() {
            wire_name = format!("{}{inst}", self.ied.name).into();
        }
        while let Some(child) = xml.child(element)? {
            if matches!(child.scl_name(), "LN0" | "LN") {
                self.node(xml, &child, [access_point, &inst, &wire_name])?;
            }
        }
        self.logical_devices.insert(inst);
        Ok(())
    }

    fn node(
        &mut self,
        xml: &mut Xml<'_>,
        element: &Element<'_>,
        within: [&Name; 3],
    ) -> Result<(), Error> {
        let [prefix, class, inst, node_type] =
            element.values(["prefix", "lnClass", "inst", "lnType"])?;
        let class = if element.local_name() == "LN0" { "LLN0" } else { &class };
        let node = node_name(xml, &prefix, class, &inst);
        let [access_point, logical_device, wire_name] = within.map(Name::clone);
        self.nodes.insert((logical_device.clone(), node.clone()), xml.intern(&node_type));
        let place = Place { access_point, logical_device, wire_name, node };
        while let Some(child) = xml.child(element)? {
            match (child.scl_name(), class) {
                ("DataSet", _) => self.data_sets.push(data_set(xml, &child, &place)?),
                ("GSEControl" | "SampledValueControl" | "ReportControl", _) => {
                    self.block(xml, &child, &place)?;
                }
                ("Inputs", _) => {
                    while let Some(input) = xml.child(&child)? {
                        if matches!(input.scl_name(), "ExtRef" | "ExtCtrl") {
                            self.input(xml, &input, &place)?;
                        }
                    }
                }
                ("DOI", "LGOS" | "LSVS") => self.supervision(xml, &child, &place)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn block(
        &mut self,
        xml: &mut Xml<'_>,
        element: &Element<'_>,
        place: &Place,
    ) -> Result<(), Error> {
        let (protocol, id) = match element.local_name() {
            "SampledValueControl" => (Protocol::Sv, "smvID"),
            _ => (Protocol::Goose, "appID"),
        };
        let wanted = ["name", "datSet", id, "confRev", "type", "smpRate", "smpMod", "nofASDU"];
        let [name, data_set, id, conf_rev, kind, rate, mode, per_frame] =
            xml.attributes(element, wanted)?;
        let sampling = rate.parse::<u32>().ok().filter(|&rate| rate > 0).map(|rate| Sampling {
            samples: if &*mode == "SecPerSmp" { f64::from(rate).recip() } else { rate.into() },
            // Edition 1 has no smpMod, and its tools also write rates such as 4800 a second.
            per_period: &*mode == "SmpPerPeriod" || (mode.is_empty() && rate < 1000),
            per_frame: per_frame.parse().unwrap_or(1).max(1),
        });
        let mut routed = false;
        let mut receivers = Vec::new();
        while let Some(child) = xml.child(element)? {
            match child.scl_name() {
                "IEDName" => {
                    let [access_point] = xml.attributes(&child, ["apRef"])?;
                    receivers.push((xml.text_name(&child)?, access_point, child.line));
                }
                "Protocol" => routed = xml.text(&child)?.starts_with("R-"),
                _ => {}
            }
        }
        let is_other = element.local_name() == "ReportControl" || &*kind == "GSSE";
        if is_other { &mut self.other_blocks } else { &mut self.blocks }.push(Block {
            line: element.line,
            protocol,
            routed,
            place: place.clone(),
            name,
            data_set,
            id,
            conf_rev,
            sampling,
            receivers,
        });
        Ok(())
    }

    fn input(
        &mut self,
        xml: &mut Xml<'_>,
        element: &Element<'_>,
        place: &Place,
    ) -> Result<(), Error> {
        #[rustfmt::skip]
        let [publisher, service, preset_service, block_device, block, data @ ..] = element.values([
            "iedName", "serviceType", "pServT", "srcLDInst", "srcCBName",
            "ldInst", "prefix", "lnClass", "lnInst", "doName", "daName",
        ])?;
        // "@" is the device itself.
        if matches!(&*publisher, "" | "@") || *publisher == *self.ied.name {
            return Ok(());
        }
        let service = match &*if service.is_empty() { preset_service } else { service } {
            "Poll" | "Report" => return Ok(()),
            "GOOSE" => Some(Protocol::Goose),
            "SMV" => Some(Protocol::Sv),
            _ => None,
        };
        let data = data_ref(xml, &data);
        let block_device =
            if block_device.is_empty() { &*data.logical_device } else { &block_device };
        let block = (!block.is_empty()).then(|| (xml.intern(block_device), xml.intern(&block)));
        if block.is_some() || !data.logical_device.is_empty() {
            let line = element.line;
            let access_point = place.access_point.clone();
            let publisher = xml.intern(&publisher);
            self.inputs.push(Input { line, access_point, publisher, data, service, block });
        }
        Ok(())
    }

    fn supervision(
        &mut self,
        xml: &mut Xml<'_>,
        object: &Element<'_>,
        place: &Place,
    ) -> Result<(), Error> {
        let protocol = match &*xml.attributes(object, ["name"])?[0] {
            "GoCBRef" => Protocol::Goose,
            "SvCBRef" => Protocol::Sv,
            _ => return Ok(()),
        };
        while let Some(attribute) = xml.child_named(object, "DAI")? {
            if &*xml.attributes(&attribute, ["name"])?[0] != "setSrcRef" {
                continue;
            }
            while let Some(value) = xml.child_named(&attribute, "Val")? {
                let reference = xml.text_name(&value)?;
                if !reference.is_empty() {
                    let Place { access_point, node, .. } = place.clone();
                    let line = value.line;
                    let found = Supervision { line, access_point, node, protocol, reference };
                    self.supervisions.push(found);
                }
            }
        }
        Ok(())
    }
}

fn data_set(xml: &mut Xml<'_>, element: &Element<'_>, place: &Place) -> Result<DataSet, Error> {
    let [name] = xml.attributes(element, ["name"])?;
    let mut members = Vec::new();
    let mut whole_objects = 0;
    while let Some(member) = xml.child_named(element, "FCDA")? {
        let parts = member.values(["ldInst", "prefix", "lnClass", "lnInst", "doName", "daName"])?;
        let mut data = data_ref(xml, &parts);
        let [.., attribute] = parts;
        if data.logical_device.is_empty() {
            data.logical_device = place.logical_device.clone();
        }
        whole_objects += usize::from(attribute.is_empty());
        members.push((data, member.line));
    }
    members.shrink_to_fit();
    let Place { logical_device, node, .. } = place.clone();
    Ok(DataSet { logical_device, node, name, members, whole_objects })
}

/// The data that an `FCDA` or `ExtRef` names.
fn data_ref(xml: &mut Xml<'_>, parts: &[Cow<'_, str>; 6]) -> DataRef {
    let [logical_device, prefix, class, inst, object, attribute] = parts;
    let mut path = String::with_capacity(object.len() + attribute.len() + 1);
    for step in object.split(['.', '$']).chain(attribute.split(['.', '$'])) {
        let name = step.split_once('(').map_or(step, |(name, _index)| name);
        if !path.is_empty() && !name.is_empty() {
            path.push('.');
        }
        path.push_str(name);
    }
    let node = node_name(xml, prefix, class, inst);
    DataRef { logical_device: xml.intern(logical_device), node, path: xml.intern(&path) }
}

fn node_name(xml: &mut Xml<'_>, prefix: &str, class: &str, inst: &str) -> Name {
    match class {
        // LLN0 has neither prefix nor instance, whatever a tool writes there.
        "LLN0" | "" => xml.intern(class),
        _ => xml.intern(&[prefix, class, inst].concat()),
    }
}

impl DataRef {
    /// Logical device, node, then each object and attribute name.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        let steps = [&*self.logical_device, &*self.node].into_iter().chain(self.path.split('.'));
        steps.take_while(|step| !step.is_empty())
    }
}

impl fmt::Display for DataRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps().enumerate().try_for_each(|(index, step)| {
            write!(f, "{}{step}", ["", "/"].get(index).unwrap_or(&"."))
        })
    }
}
