//! The `DataTypeTemplates` section: which objects and attributes a logical node has.

use foldhash::HashMap;

use crate::xml::{Element, Xml};
use crate::{Error, Name};

/// The members of each type. Each level has ids of its own.
#[derive(Default)]
pub(crate) struct Templates([HashMap<Name, HashMap<Name, Member>>; 3]);

#[derive(Clone, Copy)]
enum Level {
    Node,
    Object,
    Attribute,
}

enum Member {
    Leaf,
    Of(Level, Name),
}

impl Templates {
    pub(super) fn read(&mut self, xml: &mut Xml<'_>, section: &Element<'_>) -> Result<(), Error> {
        while let Some(template) = xml.child(section)? {
            let level = match template.scl_name() {
                "LNodeType" => Level::Node,
                "DOType" => Level::Object,
                "DAType" => Level::Attribute,
                _ => continue,
            };
            let [id] = xml.attributes(&template, ["id"])?;
            let members = self.0[level as usize].entry(id).or_default();
            while let Some(child) = xml.child(&template)? {
                let is_object = match child.scl_name() {
                    "DO" | "SDO" => true,
                    "DA" | "BDA" => false,
                    _ => continue,
                };
                let [name, of, basic] = xml.attributes(&child, ["name", "type", "bType"])?;
                let member = match &*basic {
                    _ if is_object => Member::Of(Level::Object, of),
                    "Struct" => Member::Of(Level::Attribute, of),
                    _ => Member::Leaf,
                };
                members.insert(name, member);
            }
        }
        Ok(())
    }

    /// The first step of a dotted path that a node of this type surely lacks.
    ///
    /// A type that the file does not define proves nothing.
    pub fn missing_step<'p>(&self, node_type: &str, path: &'p str) -> Option<&'p str> {
        let mut members = Some(self.0[Level::Node as usize].get(node_type)?);
        for step in path.split('.').filter(|step| !step.is_empty()) {
            members = match members.and_then(|members| members.get(step)) {
                None => return Some(step),
                Some(Member::Leaf) => None,
                Some(Member::Of(level, id)) => Some(self.0[*level as usize].get(id)?),
            };
        }
        None
    }
}
