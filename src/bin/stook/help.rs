//! `--help`, from the option tables.

use stook::tables::{DATASET, Kind, Spec};

use crate::jobs::{JOBS, Job};

const WIDTH: usize = 100;
const INDENT: usize = 30;

pub fn overview() -> String {
    let jobs: String =
        JOBS.iter().map(|job| format!("  {:<8}{}\n", job.table.name, job.table.summary)).collect();
    format!(
        "Usage: stook JOB INPUT... [options]\n\nJobs:\n{jobs}\nRun `stook JOB --help` for a job's options, and `stook completions bash|zsh|fish` for your shell's.\n"
    )
}

pub fn of(job: &Job) -> String {
    let (table, input) =
        (job.table, if job.takes_dataset { "INPUT..." } else { "FOLDER[/PREFIX]" });
    let sections = [
        ("Options", table.own),
        ("Dataset options", if job.takes_dataset { DATASET.own } else { &[] }),
        ("Only on the command line", job.own_flags),
        ("Common options", table.common),
    ];
    let mut text = format!("{}\n\nUsage: stook {} {input} [options]\n", table.summary, table.name);
    for (title, specs) in sections.into_iter().filter(|(_, specs)| !specs.is_empty()) {
        text += &format!("\n{title}:\n{}", specs.iter().map(describe).collect::<String>());
    }
    text + &entry("--json", "Print the report as JSON on standard output, unless data goes there")
}

fn describe(spec: &Spec) -> String {
    let (value, choices) = match spec.kind {
        Kind::Bool => ("", String::new()),
        Kind::Count => (" N", String::new()),
        Kind::Bytes => (" SIZE", String::new()),
        Kind::Fraction => (" 0..1", String::new()),
        Kind::Text => (" TEXT", String::new()),
        Kind::Choice(words) => (" WORD", format!(". One of: {}", words.join(", "))),
        Kind::List | Kind::Numbers => (" A,B", String::new()),
        Kind::Token => (" [TOKEN]", String::new()),
        Kind::Task => (" I/N", String::new()),
    };
    let default = spec
        .default
        .filter(|default| *default != "false")
        .map(|default| format!(". Default: {default}"));
    let aliases: String = spec.aliases.iter().map(|alias| format!(". Also --{alias}")).collect();
    entry(
        &format!("--{}{value}", spec.name.replace('_', "-")),
        &format!("{}{choices}{}{aliases}", spec.help, default.unwrap_or_default()),
    )
}

fn entry(flag: &str, help: &str) -> String {
    let mut lines = vec![format!("  {flag:<0$}", INDENT - 3)];
    for word in help.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{:INDENT$}{word}", "")),
        }
    }
    lines.join("\n") + "\n"
}
