//! The jobs that the command line offers.

use stook::tables::{self, Spec, Table};
use stook::{Dataset, Options, Report, Result};

use crate::arguments::Call;
use crate::terminal::{self, Terminal};
use crate::{legacy, print, signals, summary, wrong_call};

pub struct Job {
    pub table: &'static Table,
    pub takes_dataset: bool,
    /// Flags of the scripts that the job replaces, where they are more than another name.
    pub old_flags: &'static [Spec],
    start: fn(&mut Session) -> Result<Report>,
}

pub static JOBS: &[Job] = &[
    Job { table: tables::PACK, takes_dataset: true, old_flags: legacy::TINYLLAMA, start: pack },
    Job {
        table: tables::VERIFY,
        takes_dataset: false,
        old_flags: &[],
        start: |session| stook::verify(session.pack()?, &session.options()),
    },
    Job {
        table: tables::SHOW,
        takes_dataset: false,
        old_flags: &[],
        start: |session| stook::show(session.pack()?, &session.options()),
    },
];

impl Job {
    pub fn named(name: &str) -> Result<&'static Self> {
        JOBS.iter().find(|job| job.table.name == name).ok_or_else(|| {
            let names: Vec<_> = JOBS.iter().map(|job| job.table.name).collect();
            wrong_call(format!("there is no job {name:?}; the jobs are {}", names.join(", ")))
        })
    }

    pub fn tables(&self) -> Vec<&'static Table> {
        [self.table].into_iter().chain(self.takes_dataset.then_some(tables::DATASET)).collect()
    }

    pub fn run(&'static self, call: Call) -> Result<()> {
        let terminal = Terminal::new();
        let mut session = Session {
            job: self,
            hooks: terminal.watch(Options::new()).cancel_with(signals::install()),
            call,
        };
        // Before the input is opened, which can take long.
        self.table.check(&session.options())?;
        let report = (self.start)(&mut session);
        terminal.clear();
        let json = report?.to_json();
        let report = serde_json::from_str(&json).unwrap_or_default();
        terminal::say(&summary::of(&report));
        print(&if session.call.json { json + "\n" } else { summary::data(&report) })
    }
}

struct Session {
    job: &'static Job,
    call: Call,
    hooks: Options,
}

impl Session {
    fn options(&self) -> Options {
        self.call.options(self.job.table, self.hooks.clone())
    }

    fn dataset(&self) -> Result<Dataset> {
        match self.call.inputs.is_empty() {
            true => Err(wrong_call(format!(
                "name an input: stook {} INPUT... [options]",
                self.job.table.name
            ))),
            false => Dataset::open(
                &self.call.inputs,
                &self.call.options(tables::DATASET, self.hooks.clone()),
            ),
        }
    }

    fn pack(&self) -> Result<&str> {
        match &self.call.inputs[..] {
            [pack] => Ok(pack),
            _ => Err(wrong_call(format!(
                "name one pack: stook {} FOLDER[/PREFIX]",
                self.job.table.name
            ))),
        }
    }
}

fn pack(session: &mut Session) -> Result<Report> {
    let split = legacy::tinyllama(&mut session.call);
    let dataset = session.dataset()?;
    if let Some(split) = split {
        session.call.set_default("prefix", &legacy::tinyllama_prefix(&split, &dataset));
    }
    stook::pack(&dataset, None, &session.options())
}
