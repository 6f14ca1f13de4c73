//! How options are declared. Flags, help, C++ structs and the reference all come from here.

use super::list;
use crate::error::{Error, Result};

/// The type of an option's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// `true` or `false`.
    Bool,
    /// A whole number, such as `2049`, `1e9` or `100M`.
    Count,
    /// A size, such as `64MiB`.
    Bytes,
    /// A number from 0 to 1.
    Fraction,
    /// Any text.
    Text,
    /// One of a few words.
    Choice(&'static [&'static str]),
    /// Any number of texts.
    List,
    /// Any number of numbers.
    Numbers,
    /// A token's text or id, or `true` or `false`.
    Token,
    /// `i/n`, counted from 0.
    Task,
}

/// One option.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub kind: Kind,
    /// The value when none is given. Where it depends on other things, `help` says how.
    pub default: Option<&'static str>,
    pub help: &'static str,
    pub aliases: &'static [&'static str],
}

/// All options of one call.
#[derive(Debug)]
pub struct Table {
    pub name: &'static str,
    pub summary: &'static str,
    /// Its own options.
    pub own: &'static [Spec],
    /// The options that it shares with other calls.
    pub common: &'static [Spec],
}

impl Kind {
    /// Whether it takes repeats and commas.
    pub fn is_list(self) -> bool {
        matches!(self, Self::List | Self::Numbers)
    }
}

impl Spec {
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self { name, kind, default: None, help, aliases: &[] }
    }

    pub const fn default(mut self, value: &'static str) -> Self {
        self.default = Some(value);
        self
    }

    pub const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    /// Two lists as one, of `N` options in all.
    pub const fn joined<const N: usize>(first: &[Self], second: &[Self]) -> [Self; N] {
        assert!(first.len() + second.len() == N);
        let mut all = [first[0]; N];
        let (head, tail) = all.split_at_mut(first.len());
        head.copy_from_slice(first);
        tail.copy_from_slice(second);
        all
    }

    /// Splits a list's value at commas outside quotes and brackets. `[a,b]` is a list too.
    pub fn split_list(value: &str) -> Vec<String> {
        list::split_list(value)
    }
}

impl Table {
    /// Its own options, then the common ones.
    pub fn specs(&self) -> impl Iterator<Item = &'static Spec> + use<> {
        self.own.iter().chain(self.common)
    }

    /// The option with this name or alias.
    pub fn find(&self, name: &str) -> Option<&'static Spec> {
        self.specs().find(|spec| spec.name == name || spec.aliases.contains(&name))
    }

    /// The option of that name in the first table that has it, or an error that suggests one.
    pub fn resolve(tables: &[&Table], name: &str) -> Result<&'static Spec> {
        if let Some(spec) = tables.iter().find_map(|table| table.find(name)) {
            return Ok(spec);
        }
        let names = tables.iter().flat_map(|table| table.specs()).map(|spec| spec.name);
        let nearest = names.map(|known| (strsim::jaro_winkler(name, known), known));
        let hint = match nearest.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((likeness, known)) if likeness > 0.8 => format!("did you mean {known:?}?"),
            _ => {
                let own = tables[0].specs().map(|spec| spec.name);
                format!("its options are {}", own.collect::<Vec<_>>().join(", "))
            }
        };
        Err(Error::argument(format!("{} has no option {name:?}; {hint}", tables[0].name)))
    }
}
