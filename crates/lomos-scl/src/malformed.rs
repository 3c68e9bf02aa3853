//! What is wrong with XML that is not well-formed, and where, in words for whoever must mend it.

use std::fmt::Display;
use std::ops::Range;

use quick_xml::errors::{IllFormedError, SyntaxError};
use quick_xml::escape::EscapeError;
use quick_xml::events::attributes::AttrError;

use crate::Error;

/// The most characters of the file that a message quotes in one place.
const QUOTED: usize = 40;
const BARE_AMPERSAND: &str = "an & starts no entity; write it as &amp;";

/// The whole text, of which every method takes offsets. They count lines anew, which only an error
/// can afford.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub text: &'a str,
    pub newline: u8,
}

impl Source<'_> {
    pub fn malformed(self, at: usize, cause: impl Display) -> Error {
        let (line, column) = self.place(at);
        // The parser's own messages quote the input, which may be of any length.
        Error::Malformed { line, column, cause: cause.to_string().chars().take(200).collect() }
    }

    /// The parser's error for the markup at `at`. `open` has the names of the elements around it.
    pub fn in_markup(self, at: usize, error: quick_xml::Error, open: &[Range<usize>]) -> Error {
        let cause = match error {
            quick_xml::Error::Syntax(SyntaxError::InvalidBangMarkup) => {
                "<! starts neither a comment nor a CDATA section".into()
            }
            quick_xml::Error::Syntax(error) => {
                let what = match error {
                    SyntaxError::UnclosedComment => "a comment that lacks its -->",
                    SyntaxError::UnclosedCData => "a CDATA section that lacks its ]]>",
                    SyntaxError::UnclosedPI | SyntaxError::UnclosedXmlDecl => {
                        "a <? that lacks its ?>"
                    }
                    SyntaxError::UnclosedSingleQuotedAttributeValue
                    | SyntaxError::UnclosedDoubleQuotedAttributeValue => {
                        "a tag in which a quote is left open"
                    }
                    _ => "a tag that lacks its >",
                };
                let (line, column) = self.place(at);
                return Error::Truncated { line, within: format!("{what}, from column {column}") };
            }
            quick_xml::Error::IllFormed(
                IllFormedError::MismatchedEndTag { found, .. }
                | IllFormedError::UnmatchedEndTag(found),
            ) => self.stray_end_tag(&found, open),
            quick_xml::Error::IllFormed(IllFormedError::UnclosedReference) => BARE_AMPERSAND.into(),
            other => innermost_cause(&other),
        };
        self.malformed(at, cause)
    }

    /// The error for a text that ends while the elements with the `open` names are open.
    pub fn cut_short(self, open: &[Range<usize>]) -> Error {
        let within = open.last().map_or("its prolog".into(), |name| self.opened(name));
        Error::Truncated { line: self.place(self.text.len()).0, within }
    }

    /// The error for an attribute of the element `name`, whose tag starts at `tag`.
    pub fn in_attribute(self, tag: usize, name: &str, error: &AttrError) -> Error {
        let (at, cause) = match *error {
            AttrError::ExpectedName(at) => (at, "has an = with no name before it"),
            AttrError::ExpectedEq(at) => (at, "has a word with no =; a quote may be missing"),
            AttrError::ExpectedValue(at) => (at, "has an = with no value after it"),
            AttrError::UnquotedValue(at) => (at, "has a value that is not in straight quotes"),
            AttrError::ExpectedQuote(at, _) => (at, "has a value that lacks its closing quote"),
            AttrError::Duplicated(at, _) => (at, "has an attribute twice"),
        };
        self.malformed(tag + 1 + at, format_args!("<{}> {cause}", shortened(name)))
    }

    /// The error for the value of the attribute `key`, in the tag that starts at `tag`.
    pub fn in_value(self, tag: usize, key: &str, error: &quick_xml::Error) -> Error {
        let cause = match error {
            quick_xml::Error::Escape(EscapeError::UnrecognizedEntity(_, name)) => undefined(name),
            quick_xml::Error::Escape(EscapeError::UnterminatedEntity(_)) => BARE_AMPERSAND.into(),
            other => innermost_cause(other),
        };
        self.malformed(tag, format_args!("in the value of {key}, {cause}"))
    }

    fn stray_end_tag(self, found: &str, open: &[Range<usize>]) -> String {
        let closes_outer = open.iter().any(|name| self.text.get(name.clone()) == Some(found));
        let found = shortened(found);
        match open.last().map(|name| self.opened(name)) {
            Some(inner) if closes_outer => format!("{inner}, is not closed before </{found}>"),
            Some(inner) => format!("</{found}> has no start tag, and does not close {inner}"),
            None => format!("</{found}> has no start tag"),
        }
    }

    fn opened(self, name: &Range<usize>) -> String {
        let text = shortened(self.text.get(name.clone()).unwrap_or_default());
        format!("<{text}>, opened on line {}", self.place(name.start).0)
    }

    /// The line and the column, both from 1. Some tools write a whole file on one line.
    fn place(self, at: usize) -> (u32, usize) {
        let before = &self.text[..self.text.floor_char_boundary(at)];
        let mut lines = before.rsplit(char::from(self.newline));
        let column = lines.next().map_or(0, |line| line.chars().count());
        (lines.count() as u32 + 1, column + 1)
    }
}

pub(crate) fn undefined(entity: &str) -> String {
    format!("the entity &{}; is not defined", shortened(entity))
}

pub(crate) fn shortened(text: &str) -> String {
    text.chars().take(QUOTED).collect()
}

/// The parser's outer errors say no more than "ill-formed XML".
fn innermost_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), innermost_cause)
}
