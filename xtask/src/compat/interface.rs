//! What a crate offers its users, read from rustdoc's JSON, and which changes break them.
//!
//! There are two rules. Every declaration must stay, with its types. And a *closed* item, whose
//! members users must name in full, must stay closed and gain no member. Closed are an exhaustive
//! enum, a struct or variant that can be written as a literal, and a trait's required items.
//!
//! cargo-semver-checks has no rule for a changed parameter, return or field type, and some 400
//! dependencies to build. `public-api` spells out each declaration, which covers the first rule.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

const NON_EXHAUSTIVE: &str = "#[non_exhaustive] ";

#[derive(Default)]
pub struct Interface {
    /// One line for each thing that users can rely on.
    pub declarations: BTreeSet<String>,
    /// The members of each closed item, by its declaration.
    closed: BTreeMap<String, BTreeSet<String>>,
}

impl Interface {
    pub fn read(json: &Path) -> Result<Self> {
        let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
        let document: Value = serde_json::from_slice(&fs::read(json)?)?;
        let index = Index(&document["index"]);
        let own_name = index.get(&document["root"])["name"].as_str().context("it has no name")?;

        let mut interface = Self::default();
        for public in api.items() {
            // The second rule judges this attribute.
            let line = public.to_string().replace(NON_EXHAUSTIVE, "");
            let line = without_foreign_modules(&line, own_name);
            if !is_reliable(&line) {
                continue;
            }
            let item = index.get(&public.id().0.into());
            if let Some(members) = index.members_if_closed(item) {
                interface.closed.insert(line.clone(), members);
            }
            let implied = index.implied_by(item).into_iter();
            interface.declarations.extend(implied.map(|fact| format!("{line}, {fact}")));
            // A `const` function serves those who knew it as a plain one.
            interface.declarations.insert(line.replace("const fn ", "fn "));
            interface.declarations.insert(line);
        }
        Ok(interface)
    }

    /// A line for each way in which `today` breaks the users of this interface.
    pub fn broken_by(&self, today: &Self) -> Vec<String> {
        let missing = self.declarations.difference(&today.declarations);
        let mut breaks: Vec<_> = missing.map(|line| format!("gone or changed: {line}")).collect();
        for (line, members) in &self.closed {
            match today.closed.get(line) {
                Some(now) => {
                    let added = now.difference(members);
                    breaks.extend(added.map(|name| format!("users must now name {name}: {line}")));
                }
                None if today.declarations.contains(line) => {
                    breaks.push(format!("users can no longer name all its members: {line}"));
                }
                None => {}
            }
        }
        breaks
    }
}

/// Nobody can rely on a type's lack of an auto trait, or on one that stable Rust cannot name.
fn is_reliable(line: &str) -> bool {
    ![" !core::", "::Freeze for ", "::UnsafeUnpin for "].iter().any(|part| line.contains(part))
}

/// Shortens `other::module::Type` to `other::Type`. Rustdoc names another crate's type by the module
/// that defines it, which may be private and is then free to move.
fn without_foreign_modules(line: &str, own_name: &str) -> String {
    let is_in_path = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
    let is_module = |name: &str| name.starts_with(char::is_lowercase);
    let shorten = |path: &str| {
        let mut names: Vec<_> = path.split("::").collect();
        while names.len() > 2 && names[0] != own_name && is_module(names[0]) && is_module(names[1])
        {
            names.remove(1);
        }
        names.join("::")
    };
    line.split_inclusive(|letter| !is_in_path(letter)).map(shorten).collect()
}

/// The items of a crate's JSON, by their ids.
struct Index<'a>(&'a Value);

impl Index<'_> {
    fn get(&self, id: &Value) -> &Value {
        &self.0[id.to_string()]
    }

    fn items(&self, ids: &Value) -> Vec<&Value> {
        ids.as_array().into_iter().flatten().map(|id| self.get(id)).collect()
    }

    fn members_if_closed(&self, item: &Value) -> Option<BTreeSet<String>> {
        if item["attrs"].as_array()?.contains(&"non_exhaustive".into()) {
            return None;
        }
        let (kind, inner) = item["inner"].as_object()?.iter().next()?;
        match kind.as_str() {
            "enum" if inner["has_stripped_variants"] == false => {
                Some(names(self.items(&inner["variants"])))
            }
            "struct" | "variant" => self.fields_if_all_public(&inner["kind"]),
            "trait" => {
                Some(names(self.items(&inner["items"]).into_iter().filter(|it| is_required(it))))
            }
            _ => None,
        }
    }

    /// The brackets count as a member, since `A`, `A()` and `A {}` are written differently.
    fn fields_if_all_public(&self, shape: &Value) -> Option<BTreeSet<String>> {
        let Some((brackets, inner)) = shape.as_object().and_then(|it| it.iter().next()) else {
            return Some(["no brackets".into()].into());
        };
        let (fields, has_private) = match inner.as_array() {
            Some(ids) => (inner, ids.contains(&Value::Null)),
            None => (&inner["fields"], inner["has_stripped_fields"] == true),
        };
        let mut members = names(self.items(fields));
        members.insert(format!("{brackets} brackets"));
        (!has_private).then_some(members)
    }

    /// What users can rely on although the item's declaration does not show it.
    fn implied_by(&self, item: &Value) -> Vec<String> {
        if item["inner"]["trait"]["is_dyn_compatible"] == true {
            return vec!["usable as dyn".into()];
        }
        // `as` gives the position of a variant, if none of them has fields.
        let variants = self.items(&item["inner"]["enum"]["variants"]);
        if variants.iter().any(|variant| variant["inner"]["variant"]["kind"] != "plain") {
            return Vec::new();
        }
        let position = |(at, variant): (usize, &Value)| format!("{} at {at}", variant["name"]);
        variants.into_iter().enumerate().map(position).collect()
    }
}

fn names<'a>(items: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    items.into_iter().map(|item| item["name"].to_string()).collect()
}

/// Whether a trait's item lacks a default.
fn is_required(item: &Value) -> bool {
    let inner = &item["inner"];
    inner["function"]["has_body"] == false
        || inner.get("assoc_const").is_some_and(|it| it["value"].is_null())
        || inner.get("assoc_type").is_some_and(|it| it["type"].is_null())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::shell;

    /// The interface of a crate with one module for each case, from the compiler's own rustdoc.
    fn interface(name: &str, cases: impl Iterator<Item = &'static str>) -> Interface {
        let folder = shell::target_dir().unwrap().join("compat/tests").join(name);
        shell::fresh_folder(&folder).unwrap();
        let module = |(number, code)| format!("pub mod case{number}_ {{ {code} }}\n");
        fs::write(folder.join("cases.rs"), cases.enumerate().map(module).collect::<String>())
            .unwrap();
        let mut rustdoc = Command::new("rustdoc");
        rustdoc.current_dir(&folder).env("RUSTC_BOOTSTRAP", "1");
        rustdoc.args(["cases.rs", "--edition=2024", "-Zunstable-options", "--output-format=json"]);
        shell::run(&mut rustdoc).unwrap();
        Interface::read(&folder.join("doc/cases.json")).unwrap()
    }

    fn breaks(name: &str, cases: &[(&'static str, &'static str)]) -> Vec<String> {
        let released = interface(&format!("{name}-before"), cases.iter().map(|case| case.0));
        let today = interface(&format!("{name}-after"), cases.iter().map(|case| case.1));
        released.broken_by(&today)
    }

    #[test]
    fn each_kind_of_break_is_found() {
        let cases = [
            ("pub fn a() {}", ""),
            ("pub fn a() {}", "#[doc(hidden)] pub fn a() {}"),
            ("pub fn a(_: u8) {}", "pub fn a(_: u16) {}"),
            ("pub fn a() -> u8 { 0 }", "pub fn a() -> u16 { 0 }"),
            ("pub fn a<T>(_: T) {}", "pub fn a<T: Copy>(_: T) {}"),
            ("pub const fn a() {}", "pub fn a() {}"),
            ("pub mod m { pub struct A; }", "pub mod n { pub struct A; }"),
            ("#[derive(Clone)] pub struct A;", "pub struct A;"),
            ("pub struct A(u8);", "pub struct A(*const u8);"),
            ("pub struct A;", "pub struct A {}"),
            ("pub struct A { pub a: u8 }", "pub struct A { pub a: u16 }"),
            ("pub struct A { pub a: u8 }", "pub struct A { pub a: u8, pub b: u8 }"),
            ("pub struct A { pub a: u8 }", "pub struct A { pub a: u8, b: u8 }"),
            ("pub struct A(pub u8);", "pub struct A(pub u8, u8);"),
            ("pub struct A;", "#[non_exhaustive] pub struct A;"),
            ("pub enum A { B }", "pub enum A { B, C }"),
            ("pub enum A { B }", "#[non_exhaustive] pub enum A { B }"),
            ("pub enum A { B }", "pub enum A { #[non_exhaustive] B }"),
            ("pub enum A { B, C }", "pub enum A { C, B }"),
            ("pub enum A { B = 1 }", "pub enum A { B = 2 }"),
            ("pub enum A { B { a: u8 } }", "pub enum A { B { a: u8, b: u8 } }"),
            ("pub trait A {}", "pub trait A { fn a(&self); }"),
            ("pub trait A {}", "pub trait A { type B; }"),
            ("pub trait A: Sized {}", "pub trait A: Sized { const B: u8; }"),
            ("pub trait A {}", "pub trait A: Send {}"),
            ("pub trait A {}", "pub trait A { fn a<T>(&self) {} }"),
            ("pub trait A { fn a(&self) {} }", "pub trait A { fn a(&self); }"),
        ];
        let found = breaks("breaks", &cases);
        for (number, case) in cases.iter().enumerate() {
            let module = format!("case{number}_");
            assert!(found.iter().any(|line| line.contains(&module)), "{case:?} was missed");
        }
    }

    #[test]
    fn additions_and_private_changes_break_nothing() {
        let cases = [
            ("", "pub fn a() {}"),
            ("pub fn a(x: u8) {}", "pub const fn a(y: u8) {}"),
            ("pub struct A;", "#[derive(Clone)] pub struct A;"),
            ("pub struct A(*const u8);", "pub struct A(u8);"),
            ("pub struct A { a: u8 }", "pub struct A { b: u8, pub c: u8 }"),
            ("#[non_exhaustive] pub struct A {}", "#[non_exhaustive] pub struct A { pub a: u8 }"),
            ("#[non_exhaustive] pub enum A { B }", "#[non_exhaustive] pub enum A { B, C }"),
            ("#[non_exhaustive] pub enum A { B }", "pub enum A { B }"),
            ("pub trait A { fn a(&self); }", "pub trait A { fn a(&self) {} fn b(&self) {} }"),
            (
                "mod m { pub struct A; } pub use m::A; pub fn a(_: A) {}",
                "mod n { pub struct A; } pub use n::A; pub fn a(_: A) {}",
            ),
        ];
        assert_eq!(breaks("additions", &cases), [""; 0]);
    }

    #[test]
    fn another_crates_type_may_move_between_its_modules() {
        let line = "pub fn own::m::a(other::m::n::A, core::option::Option<own::m::B>)";
        let short = "pub fn own::m::a(other::A, core::Option<own::m::B>)";
        assert_eq!(without_foreign_modules(line, "own"), short);
    }
}
