//! The jobs that the command line offers.

use serde_json::Value;
use stook::tables::{self, Spec, Table};
use stook::{Dataset, Options, Report, Result};

use crate::arguments::Call;
use crate::stdout::{Stdout, print};
use crate::terminal::{self, Terminal};
use crate::usage::wrong_call;
use crate::{funnel, legacy, load, marks, signals, stats, summary, take};

pub struct Job {
    pub table: &'static Table,
    pub example: &'static str,
    pub takes_dataset: bool,
    /// Whether it prints rows where it has no output.
    gives_rows: bool,
    /// Flags that the library does not know, such as those of the scripts that the job replaces.
    pub own_flags: &'static [Spec],
    start: fn(&mut Session) -> Result<Report>,
    /// For standard error.
    summary: fn(&Value) -> String,
    /// For standard output: what it was asked to show.
    shown: fn(&Value) -> String,
}

pub const SCAN: Job = Job {
    table: tables::SCAN,
    example: "stook scan corpus/ --filter \"lang = 'en'\" --columns id,text --output english/",
    takes_dataset: true,
    gives_rows: true,
    own_flags: &[],
    start: scan,
    summary: summary::scan,
    shown: |_| String::new(),
};

pub static JOBS: &[Job] = &[
    Job {
        table: tables::INFO,
        example: "stook info corpus/ --output plan.json",
        gives_rows: false,
        start: |session| stook::info(&session.dataset()?, &session.options()),
        summary: summary::plan,
        shown: summary::info,
        ..SCAN
    },
    SCAN,
    Job {
        table: tables::TAKE,
        example: "stook take corpus/ --ids 3,1,4",
        own_flags: take::FLAGS,
        start: |session| {
            let ids = session.call.take("ids");
            take::print(&session.dataset()?, &ids, &session.options(), session.stdout.clone())
        },
        ..SCAN
    },
    Job {
        table: tables::STATS,
        example: "stook stats corpus/ --group-by lang --tokenizer hf://openai-community/gpt2",
        gives_rows: false,
        start: |session| stook::stats(&session.dataset()?, None, &session.options()),
        summary: stats::written,
        shown: stats::tables,
        ..SCAN
    },
    Job {
        table: tables::SAMPLE,
        example: "stook sample corpus/ --ratios 0.1,0.5 --shuffle --output subsets/",
        gives_rows: false,
        own_flags: legacy::SUBSAMPLING,
        start: sample,
        summary: summary::subsets,
        ..SCAN
    },
    Job {
        table: tables::PACK,
        example: "stook pack corpus/ --tokenizer hf://openai-community/gpt2 --output shards/",
        gives_rows: false,
        own_flags: legacy::TINYLLAMA,
        start: pack,
        summary: summary::pack,
        ..SCAN
    },
    Job {
        table: tables::LOAD,
        example: "stook load shards/ --seq-len 129 --batch-size 8 --shuffle --steps 2",
        own_flags: load::FLAGS,
        start: load,
        summary: summary::load,
        ..SCAN
    },
    Job {
        table: tables::CLUSTER,
        example: "stook cluster embeddings/ --clusters 1024 --output model/",
        gives_rows: false,
        start: cluster,
        summary: summary::cluster,
        ..SCAN
    },
    Job {
        table: tables::ASSIGN,
        example: "stook assign embeddings/ --model model/ --output codes/",
        start: assign,
        ..SCAN
    },
    Job {
        table: tables::INDEX,
        example: "stook index codes/ --model model/ --output index.faiss",
        gives_rows: false,
        start: |session| stook::index(&session.dataset()?, None, &session.options()),
        summary: summary::index,
        ..SCAN
    },
    Job {
        table: tables::DEDUP,
        example: "stook dedup corpus/ --output unique/",
        start: dedup,
        summary: summary::dedup,
        ..SCAN
    },
    Job {
        table: tables::VERIFY,
        example: "stook verify shards/",
        takes_dataset: false,
        gives_rows: false,
        start: |session| stook::verify(session.pack()?, &session.options()),
        summary: summary::verify,
        ..SCAN
    },
    Job {
        table: tables::SHOW,
        example: "stook show shards/",
        takes_dataset: false,
        gives_rows: false,
        start: |session| stook::show(session.pack()?, &session.options()),
        summary: |_| String::new(),
        shown: marks::samples,
        ..SCAN
    },
    Job {
        table: tables::MARK,
        example: "stook mark rows/ --finished",
        takes_dataset: false,
        gives_rows: false,
        start: |session| stook::mark(session.only_input("folder", "FOLDER")?, &session.options()),
        summary: summary::mark,
        ..SCAN
    },
];

impl Job {
    pub fn named(name: &str) -> Option<&'static Self> {
        JOBS.iter().find(|job| job.table.name == name)
    }

    pub fn tables(&self) -> Vec<&'static Table> {
        [self.table].into_iter().chain(self.takes_dataset.then_some(tables::DATASET)).collect()
    }

    pub fn run(&'static self, steps: Vec<(&'static str, Options)>, call: Call) -> Result<()> {
        // A bar would be drawn among the rows.
        let prints_rows =
            self.gives_rows && call.value("output").is_none_or(|output| output == "-");
        let terminal =
            Terminal::new(prints_rows && std::io::IsTerminal::is_terminal(&std::io::stdout()));
        let mut session = Session {
            job: self,
            hooks: terminal.watch(Options::new()).cancel_with(signals::install()),
            steps,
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
        terminal::say(
            &(funnel::summary(&report) + &(self.summary)(&report) + &summary::notes(&report)),
        );
        match (session.call.json, session.prints_rows) {
            (true, true) => terminal::say(&(json + "\n")),
            (true, false) => print(&(json + "\n"))?,
            (false, _) => print(&(self.shown)(&report))?,
        }
        Ok(())
    }
}

struct Session {
    job: &'static Job,
    steps: Vec<(&'static str, Options)>,
    call: Call,
    hooks: Options,
    stdout: Stdout,
    prints_rows: bool,
}

impl Session {
    fn options(&self) -> Options {
        self.call.options_of_job(self.job.table, self.hooks.clone())
    }

    fn dataset(&self) -> Result<Dataset> {
        match self.call.inputs.is_empty() {
            true => Err(wrong_call(format!(
                "name an input: stook {} INPUT... [options]",
                self.job.table.name
            ))),
            false => self.open(&self.call.inputs),
        }
    }

    /// These inputs, and then the steps.
    fn open(&self, inputs: &[String]) -> Result<Dataset> {
        let source =
            Dataset::open(inputs, &self.call.options(tables::DATASET, self.hooks.clone()))?;
        self.steps.iter().try_fold(source, |dataset, (name, options)| dataset.then(name, options))
    }

    fn pack(&self) -> Result<&str> {
        self.only_input("pack", "FOLDER[/PREFIX]")
    }

    fn only_input(&self, what: &str, spelled: &str) -> Result<&str> {
        match &self.call.inputs[..] {
            [only] => Ok(only),
            _ => {
                Err(wrong_call(format!("name one {what}: stook {} {spelled}", self.job.table.name)))
            }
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

fn cluster(session: &mut Session) -> Result<Report> {
    match session.call.value("output") {
        Some(_) => Ok(stook::cluster(&session.dataset()?, None, &session.options())?.1),
        None => {
            Err(wrong_call("cluster needs the option output (the folder to save the model in)"))
        }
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
    let dataset = session.dataset()?;
    let options = session.options();
    match session.prints_rows {
        true => stook::dedup_into(&dataset, None, &options, session.stdout.clone()),
        false => stook::dedup(&dataset, None, &options).map(report_of),
    }
}

fn load(session: &mut Session) -> Result<Report> {
    let open = |input| session.open(std::slice::from_ref(input));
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
