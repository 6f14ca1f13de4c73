//! The jobs that the command line offers.

use stook::tables::{self, Spec, Table};
use stook::{Dataset, Options, Report, Result};

use crate::arguments::Call;
use crate::stdout::{Stdout, print};
use crate::terminal::{self, Terminal};
use crate::{legacy, load, signals, summary, wrong_call};

pub struct Job {
    pub table: &'static Table,
    pub takes_dataset: bool,
    /// Flags that the library does not know, such as those of the scripts that the job replaces.
    pub own_flags: &'static [Spec],
    start: fn(&mut Session) -> Result<Report>,
}

pub static JOBS: &[Job] = &[
    Job {
        table: tables::INFO,
        takes_dataset: true,
        own_flags: &[],
        start: |session| stook::info(&session.dataset()?, &session.options()),
    },
    Job { table: tables::SCAN, takes_dataset: true, own_flags: &[], start: scan },
    Job {
        table: tables::SAMPLE,
        takes_dataset: true,
        own_flags: legacy::SUBSAMPLING,
        start: sample,
    },
    Job { table: tables::PACK, takes_dataset: true, own_flags: legacy::TINYLLAMA, start: pack },
    Job { table: tables::LOAD, takes_dataset: true, own_flags: load::FLAGS, start: load },
    Job {
        table: tables::CLUSTER,
        takes_dataset: true,
        own_flags: &[],
        start: |session| match session.call.value("output") {
            Some(_) => Ok(stook::cluster(&session.dataset()?, None, &session.options())?.1),
            None => {
                Err(wrong_call("cluster needs the option output (the folder to save the model in)"))
            }
        },
    },
    Job { table: tables::ASSIGN, takes_dataset: true, own_flags: &[], start: assign },
    Job {
        table: tables::INDEX,
        takes_dataset: true,
        own_flags: &[],
        start: |session| stook::index(&session.dataset()?, None, &session.options()),
    },
    Job { table: tables::DEDUP, takes_dataset: true, own_flags: &[], start: dedup },
    Job {
        table: tables::VERIFY,
        takes_dataset: false,
        own_flags: &[],
        start: |session| stook::verify(session.pack()?, &session.options()),
    },
    Job {
        table: tables::SHOW,
        takes_dataset: false,
        own_flags: &[],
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
        // A bar would be drawn among the rows.
        let prints_rows = ["scan", "load", "assign", "dedup"].contains(&self.table.name)
            && call.value("output").is_none_or(|output| output == "-");
        let terminal =
            Terminal::new(prints_rows && std::io::IsTerminal::is_terminal(&std::io::stdout()));
        let mut session = Session {
            job: self,
            hooks: terminal.watch(Options::new()).cancel_with(signals::install()),
            call,
            stdout: Stdout::default(),
            prints_rows,
        };
        // Before the input is opened, which can take long.
        self.table.check(&session.options())?;
        let report = (self.start)(&mut session);
        terminal.clear();
        if session.stdout.is_closed() {
            return Ok(());
        }
        let json = report?.to_json();
        let report = serde_json::from_str(&json).unwrap_or_default();
        terminal::say(&summary::of(&report));
        match (session.call.json, session.prints_rows) {
            (true, true) => terminal::say(&(json + "\n")),
            (true, false) => print(&(json + "\n"))?,
            (false, _) => print(&summary::data(&report))?,
        }
        Ok(())
    }
}

struct Session {
    job: &'static Job,
    call: Call,
    hooks: Options,
    stdout: Stdout,
    prints_rows: bool,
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

fn report_of(written: stook::Batches) -> Report {
    written.report().cloned().unwrap_or_default()
}

fn scan(session: &mut Session) -> Result<Report> {
    match session.prints_rows {
        true => stook::scan_into(&session.dataset()?, &session.options(), session.stdout.clone()),
        false => stook::scan(&session.dataset()?, &session.options()).map(report_of),
    }
}

fn assign(session: &mut Session) -> Result<Report> {
    match session.prints_rows {
        true => stook::assign_into(
            &session.dataset()?,
            None,
            &session.options(),
            session.stdout.clone(),
        ),
        false => stook::assign(&session.dataset()?, None, &session.options()).map(report_of),
    }
}

fn dedup(session: &mut Session) -> Result<Report> {
    let (dataset, options) = (session.dataset()?, session.options());
    match session.prints_rows {
        true => stook::dedup_into(&dataset, None, &options, session.stdout.clone()),
        false => stook::dedup(&dataset, None, &options).map(report_of),
    }
}

fn load(session: &mut Session) -> Result<Report> {
    let open = |input| {
        Dataset::open(&[input], &session.call.options(tables::DATASET, session.hooks.clone()))
    };
    let datasets = match session.call.value("weights") {
        Some(_) => session.call.inputs.iter().map(open).collect::<Result<_>>()?,
        None => vec![session.dataset()?],
    };
    load::print(
        stook::Loader::open(&datasets, &session.options())?,
        &session.call,
        session.stdout.clone(),
    )
}

fn sample(session: &mut Session) -> Result<Report> {
    legacy::subsampling(&mut session.call)?;
    stook::sample(&session.dataset()?, None, &session.options())
}

fn pack(session: &mut Session) -> Result<Report> {
    let split = legacy::tinyllama(&mut session.call);
    let dataset = session.dataset()?;
    if let Some(split) = split {
        session.call.set_default("prefix", &legacy::tinyllama_prefix(&split, &dataset));
    }
    stook::pack(&dataset, None, &session.options())
}
