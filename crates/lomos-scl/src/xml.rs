//! A forward-only walk over XML, within fixed limits.
//!
//! No tree is built and equal names are stored once, so memory follows the model, not the markup.
//! Whatever the caller does not ask for is passed over, but is still checked for nesting and entities.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::{NsReader, XmlVersion};

use crate::limits::{MAX_ATTRIBUTES, MAX_DEPTH, MAX_NAME};
use crate::malformed::{Source, shortened, undefined};
use crate::{Error, Name};

const ODD_SPACE: &str = "a tag holds a no-break space; type a plain space there";

/// A start tag.
pub(crate) struct Element<'a> {
    source: Source<'a>,
    tag: BytesStart<'a>,
    depth: usize,
    standard: bool,
    pub line: u32,
    /// Where the start tag is in the text.
    pub span: Range<usize>,
}

impl Element<'_> {
    /// The name if this is an SCL element, else "": vendors reuse standard names in their namespaces.
    pub fn scl_name(&self) -> &str {
        if self.standard { self.local_name() } else { "" }
    }

    pub fn local_name(&self) -> &str {
        self.tag.local_name().into_inner()
    }

    pub fn qualified_name(&self) -> &str {
        self.tag.name().into_inner()
    }

    /// The trimmed values of some attributes; "" for an absent one.
    ///
    /// Some tools write `Name=` for `name=`, so another case counts when the right one is absent.
    pub fn values<const N: usize>(&self, wanted: [&str; N]) -> Result<[Cow<'_, str>; N], Error> {
        let line = self.line;
        let start = self.span.start;
        let mut values = [const { Cow::Borrowed("") }; N];
        let mut is_exact = [false; N];
        for (count, attribute) in self.tag.attributes().with_checks(false).enumerate() {
            if count == MAX_ATTRIBUTES {
                return Err(Error::TooManyAttributes { line });
            }
            let attribute = attribute
                .map_err(|error| self.source.in_attribute(start, self.qualified_name(), &error))?;
            let key = attribute.key.into_inner();
            if has_odd_space(key) {
                return Err(self.source.malformed(start, ODD_SPACE));
            }
            let exact = wanted.iter().position(|name| *name == key);
            let near = || wanted.iter().position(|name| name.eq_ignore_ascii_case(key));
            let Some(at) = exact.or_else(|| near().filter(|&at| !is_exact[at])) else { continue };
            if std::mem::replace(&mut is_exact[at], exact.is_some()) {
                return Err(self.source.malformed(start, format_args!("{key} is given twice")));
            }
            values[at] = match attribute.normalized_value(XmlVersion::Implicit1_0) {
                Ok(Cow::Borrowed(value)) => value.trim().into(),
                Ok(Cow::Owned(value)) => value.trim().to_owned().into(),
                Err(error) => return Err(self.source.in_value(start, key, &error)),
            };
            self.check_name(&values[at], key)?;
        }
        Ok(values)
    }

    fn check_name(&self, text: &str, part: &str) -> Result<(), Error> {
        let line = self.line;
        let what = || format!("{part} of <{}>", self.local_name());
        if text.len() > MAX_NAME {
            Err(Error::NameTooLong { line, what: what() })
        } else if !text.is_ascii() && text.contains('\u{FFFD}') {
            Err(Error::Undecodable { line, what: what() })
        } else {
            Ok(())
        }
    }
}

pub(crate) struct Xml<'a> {
    source: Source<'a>,
    reader: NsReader<&'a [u8]>,
    /// Where the name of each open element is, the root's first.
    open: Vec<Range<usize>>,
    root_namespace: String,
    /// An offset and its line, from which counting goes on.
    counted: (usize, u32),
    names: HashSet<Name>,
}

impl<'a> Xml<'a> {
    /// Opens a document and returns its `SCL` element.
    pub fn open(text: &'a str) -> Result<(Self, Element<'a>), Error> {
        match text.trim_start().chars().next() {
            Some('<') => {}
            Some(_) => return Err(Error::NotXml),
            None => return Err(Error::Empty),
        }
        let mut reader = NsReader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let mut xml = Self {
            source: Source { text, newline: if text.contains('\n') { b'\n' } else { b'\r' } },
            reader,
            open: Vec::new(),
            root_namespace: String::new(),
            counted: (0, 1),
            names: HashSet::default(),
        };
        let Some(root) = xml.next_at(1)? else {
            return Err(xml.source.cut_short(&[]));
        };
        if root.local_name() != "SCL" {
            let found = shortened(root.local_name());
            return Err(Error::NotScl { line: root.line, found });
        }
        if let ResolveResult::Bound(uri) = xml.reader.resolver().resolve_element(root.tag.name()).0
        {
            xml.root_namespace = uri.0.to_owned();
        }
        Ok((xml, root))
    }

    /// Checks that no element follows the root.
    pub fn close(&mut self) -> Result<(), Error> {
        match self.next_at(1)? {
            Some(extra) => {
                Err(self.source.malformed(extra.span.start, "another element follows </SCL>"))
            }
            None => Ok(()),
        }
    }

    /// The next child of `parent`, or `None` once its end tag has been read.
    pub fn child(&mut self, parent: &Element<'_>) -> Result<Option<Element<'a>>, Error> {
        self.next_at(parent.depth + 1)
    }

    /// The next SCL child with this name.
    pub fn child_named(
        &mut self,
        parent: &Element<'_>,
        name: &str,
    ) -> Result<Option<Element<'a>>, Error> {
        while let Some(child) = self.child(parent)? {
            if child.scl_name() == name {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }

    /// Reads to the end of `element` and returns the offset after it.
    pub fn end_of(&mut self, element: &Element<'_>) -> Result<usize, Error> {
        while self.open.len() >= element.depth {
            self.event()?;
        }
        Ok(self.offset())
    }

    /// Whether `element` is written `<Name/>`.
    pub fn is_self_closing(&self, element: &Element<'_>) -> bool {
        self.source.text.get(element.span.clone()).is_some_and(|tag| tag.ends_with("/>"))
    }

    /// The text directly inside `element`, trimmed.
    pub fn text(&mut self, element: &Element<'_>) -> Result<String, Error> {
        let mut text = String::new();
        while self.open.len() >= element.depth {
            let event = self.event()?;
            match event {
                _ if self.open.len() != element.depth => {}
                Event::Text(part) => text.push_str(&part),
                Event::CData(part) => text.push_str(&part),
                Event::GeneralRef(reference) => text.extend(resolve(&reference)),
                _ => {}
            }
        }
        Ok(text.trim().to_owned())
    }

    /// The text of `element` as a name.
    pub fn text_name(&mut self, element: &Element<'_>) -> Result<Name, Error> {
        let text = self.text(element)?;
        element.check_name(&text, "the text")?;
        Ok(self.intern(&text))
    }

    /// [`Element::values`], to be kept.
    pub fn attributes<const N: usize>(
        &mut self,
        element: &Element<'_>,
        wanted: [&str; N],
    ) -> Result<[Name; N], Error> {
        Ok(element.values(wanted)?.map(|value| self.intern(&value)))
    }

    pub fn intern(&mut self, text: &str) -> Name {
        if let Some(name) = self.names.get(text) {
            return name.clone();
        }
        let name = Name::from(text);
        self.names.insert(name.clone());
        name
    }

    fn next_at(&mut self, depth: usize) -> Result<Option<Element<'a>>, Error> {
        while self.open.len() + 1 >= depth {
            let start = self.offset();
            match self.event()? {
                Event::Start(tag) if self.open.len() == depth => {
                    let standard = match self.reader.resolver().resolve_element(tag.name()).0 {
                        ResolveResult::Bound(uri) => uri.0 == self.root_namespace,
                        ResolveResult::Unbound => true,
                        ResolveResult::Unknown(_) => false,
                    };
                    let line = self.line_at(start);
                    let span = start..self.offset();
                    let source = self.source;
                    return Ok(Some(Element { source, tag, depth, standard, line, span }));
                }
                Event::Eof => break,
                _ => {}
            }
        }
        Ok(None)
    }

    fn event(&mut self) -> Result<Event<'a>, Error> {
        let start = self.offset();
        let event = self.reader.read_event();
        let event = event.map_err(|error| self.source.in_markup(start, error, &self.open))?;
        match &event {
            Event::Start(_) if self.open.len() == MAX_DEPTH => {
                return Err(Error::TooDeep { line: self.line_at(start) });
            }
            Event::Start(tag) if has_odd_space(tag.name().into_inner()) => {
                return Err(self.source.malformed(start, ODD_SPACE));
            }
            Event::Start(tag) => {
                self.open.push(start + 1..start + 1 + tag.name().into_inner().len())
            }
            Event::End(_) => _ = self.open.pop(),
            Event::DocType(_) => return Err(Error::Doctype { line: self.line_at(start) }),
            Event::GeneralRef(reference) if resolve(reference).is_none() => {
                return Err(self.source.malformed(start, undefined(reference)));
            }
            Event::Eof if !self.open.is_empty() => return Err(self.source.cut_short(&self.open)),
            _ => {}
        }
        Ok(event)
    }

    fn offset(&self) -> usize {
        self.reader.buffer_position() as usize
    }

    fn line_at(&mut self, offset: usize) -> u32 {
        let (from, line) = self.counted;
        if let Some(passed) = self.source.text.as_bytes().get(from..offset) {
            let breaks = passed.iter().filter(|&&byte| byte == self.source.newline).count();
            self.counted = (offset, line + breaks as u32);
        }
        self.counted.1
    }
}

/// A no-break space, as pasted from a document, would join a name and hide it.
fn has_odd_space(name: &str) -> bool {
    !name.is_ascii() && name.contains(char::is_whitespace)
}

fn resolve(reference: &BytesRef<'_>) -> Option<char> {
    reference.resolve_char_ref().ok()?.or_else(|| resolve_xml_entity(reference)?.chars().next())
}
