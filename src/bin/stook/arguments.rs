//! Words to inputs and options, by the job's tables.

use stook::tables::{Kind, Spec, Table};
use stook::{Options, Result};

use crate::jobs::Job;
use crate::wrong_call;

#[derive(Default)]
pub struct Call {
    pub inputs: Vec<String>,
    pub json: bool,
    flags: Vec<Flag>,
}

struct Flag {
    /// As it was typed, with underscores.
    spelling: String,
    name: &'static str,
    kind: Kind,
    value: String,
}

impl Call {
    pub fn parse(job: &Job, words: &[&str]) -> Result<Self> {
        let (mut call, mut words) = (Self::default(), words.iter().copied().peekable());
        while let Some(word) = words.next() {
            let flag = match word {
                "--" => {
                    call.inputs.extend(words.by_ref().map(Into::into));
                    continue;
                }
                "--json" => {
                    call.json = true;
                    continue;
                }
                "-o" => "output",
                _ if word.starts_with("--") => &word[2..],
                _ if word.starts_with('-') && word != "-" => {
                    return Err(wrong_call(format!("unknown flag {word} (options start with --)")));
                }
                _ => {
                    call.inputs.push(word.into());
                    continue;
                }
            };
            let (spelling, attached) =
                flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let spelling = spelling.replace('-', "_");
            let spec = job
                .old_flags
                .iter()
                .find(|spec| spec.name == spelling)
                .map_or_else(|| Table::resolve(&job.tables(), &spelling), Ok)?;
            let is_value = |next: &&str| match spec.kind {
                Kind::Bool => ["true", "false"].contains(&&*next.to_ascii_lowercase()),
                _ => !next.starts_with("--") && *next != "-o",
            };
            let value = attached.or_else(|| words.next_if(is_value)).or(matches!(
                spec.kind,
                Kind::Bool | Kind::Token
            )
            .then_some("true"));
            let value =
                value.ok_or_else(|| wrong_call(format!("{word} needs a value ({})", spec.help)))?;
            if spec.kind != Kind::List
                && call.value(spec.name).is_some_and(|earlier| earlier != value)
            {
                return Err(wrong_call(format!("option {} is given twice", spec.name)));
            }
            call.flags.push(Flag {
                spelling,
                name: spec.name,
                kind: spec.kind,
                value: value.into(),
            });
        }
        Ok(call)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.flags.iter().find(|flag| flag.name == name).map(|flag| &*flag.value)
    }

    pub fn was_spelled(&self, spelling: &str) -> bool {
        self.flags.iter().any(|flag| flag.spelling == spelling)
    }

    /// Removes a flag, and gives its values.
    pub fn take(&mut self, name: &str) -> Vec<String> {
        self.flags.extract_if(.., |flag| flag.name == name).map(|flag| flag.value).collect()
    }

    pub fn set_default(&mut self, name: &'static str, value: &str) {
        if self.value(name).is_none() {
            self.flags.push(Flag {
                spelling: name.into(),
                name,
                kind: Kind::Text,
                value: value.into(),
            });
        }
    }

    /// Adds the flags that the table has to `options`.
    pub fn options(&self, table: &Table, options: Options) -> Options {
        self.flags.iter().filter(|flag| table.find(flag.name).is_some()).fold(
            options,
            |options, flag| match flag.kind {
                Kind::List => Spec::split_list(&flag.value)
                    .iter()
                    .fold(options, |options, item| options.append(flag.name, item)),
                _ => options.set(flag.name, &flag.value),
            },
        )
    }
}
