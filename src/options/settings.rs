//! Options after they passed a table's checks, so that reading one cannot fail.

use std::collections::BTreeMap;

use super::given::{Given, Options};
use super::table::{Kind, Spec, Table};
use super::task::Task;
use super::value;
use crate::error::{Error, Result};
use crate::runtime::Monitor;

pub(crate) struct Settings {
    table: &'static Table,
    values: BTreeMap<&'static str, Vec<String>>,
    pub monitor: Monitor,
}

impl Settings {
    pub fn new(table: &'static Table, options: &Options) -> Result<Self> {
        let mut values = BTreeMap::<_, Vec<String>>::new();
        for (name, given) in &options.entries {
            let spec = Table::resolve(&[table], name)?;
            let items = match (given, spec.kind) {
                (Given::Value(text), kind) if kind.is_list() => Spec::split_list(text),
                (Given::Value(text) | Given::Item(text), _) => vec![text.clone()],
            };
            for item in &items {
                value::check(spec.kind, item).map_err(|takes| {
                    Error::argument(format!("option {} takes {takes}, not {item:?}", spec.name))
                })?;
            }
            let all = values.entry(spec.name).or_default();
            all.extend(items);
            if all.len() > 1 && !spec.kind.is_list() {
                return Err(Error::argument(format!("option {} takes one value", spec.name)));
            }
        }
        Ok(Self { table, values, monitor: options.monitor.for_call() })
    }

    fn spec(&self, name: &str) -> &'static Spec {
        self.table.find(name).expect("jobs read only the options of their own table")
    }

    pub fn job(&self) -> &'static str {
        self.table.name
    }

    /// For code that several jobs share.
    pub fn takes(&self, name: &str) -> bool {
        self.table.find(name).is_some()
    }

    /// Whether the caller set it, rather than leaving the default.
    pub fn is_given(&self, name: &str) -> bool {
        self.values.contains_key(self.spec(name).name)
    }

    pub fn list(&self, name: &str) -> &[String] {
        self.values.get(self.spec(name).name).map_or(&[], Vec::as_slice)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.list(name).first().map(String::as_str).or(self.spec(name).default)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| {
            let job = self.table.name;
            let help = self.spec(name).help;
            Error::argument(format!("{job} needs the option {name} ({help})"))
        })
    }

    /// The place of a choice among the option's words.
    pub fn choice(&self, name: &str) -> usize {
        let Kind::Choice(words) = self.spec(name).kind else { return 0 };
        words.iter().position(|word| Some(*word) == self.text(name)).unwrap_or(0)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name).and_then(value::parse_bool).unwrap_or(false)
    }

    /// A count or a size.
    pub fn number(&self, name: &str) -> Option<u64> {
        let is_size = self.spec(name).kind == Kind::Bytes;
        self.text(name).and_then(if is_size { value::parse_bytes } else { value::parse_count })
    }

    /// A count or a size for which zero makes no sense.
    pub fn positive(&self, name: &str) -> Result<Option<u64>> {
        match self.number(name) {
            Some(0) => Err(Error::argument(format!("option {name} must be at least 1"))),
            number => Ok(number),
        }
    }

    pub fn fraction(&self, name: &str) -> Option<f64> {
        self.text(name).and_then(value::parse_fraction)
    }

    pub fn holdout(&self) -> Result<f64> {
        let share = self.fraction("holdout").filter(|share| *share < 1.0);
        share.ok_or_else(|| {
            Error::argument("option holdout must be below 1, or nothing is left to train on")
        })
    }

    pub fn task(&self) -> Option<Task> {
        if !self.takes("task") {
            return None;
        }
        self.text("task").and_then(Task::parse)
    }
}

impl Table {
    /// Refuses unknown names and values of the wrong kind.
    pub fn check(&'static self, options: &Options) -> Result<()> {
        Settings::new(self, options).map(drop)
    }
}
