//! `--help`, from the option tables.

use stook::Result;
use stook::tables::{DATASET, Kind, STEPS, Spec, Table};

use crate::chain;
use crate::jobs::{self, JOBS, Job};

const WIDTH: usize = 100;
const INDENT: usize = 30;

pub fn overview() -> String {
    let width = STEPS.iter().map(|step| step.table.name.len() + 1).fold(8, usize::max);
    let line = |table: &Table| format!("  {:<width$}{}\n", table.name, table.summary);
    let jobs: String = JOBS.iter().map(|job| line(job.table)).collect();
    let steps: String = STEPS.iter().map(|step| line(step.table)).collect();
    format!(
        "Example:\n  stook dedup corpus/ then pack --tokenizer hf://openai-community/gpt2 --output shards/\n\n\
         Usage: stook JOB INPUT... [options]\n       stook STEP INPUT... [options] [then STEP [options]]... then JOB [options]\n\n\
         Jobs:\n{jobs}\nSteps:\n{steps}\n\
         Run `stook JOB --help` for a job's options, and `stook completions bash|zsh|fish` for your shell's.\n"
    )
}

/// Of a job, a step, or a name that is both.
pub fn of(name: &str) -> Result<String> {
    let step = STEPS.iter().find(|step| step.table.name == name);
    let named_job = Job::named(name);
    let table = named_job.map(|job| job.table).or(step.map(|step| step.table));
    let table = table.ok_or_else(|| chain::unknown(name))?;
    let job = named_job.unwrap_or(&jobs::SCAN);
    let examples =
        named_job.map(|job| job.example).into_iter().chain(step.map(|step| step.example));
    let examples: String = examples.map(|example| format!("  {example}\n")).collect();
    let input = match name {
        _ if job.takes_dataset => "INPUT...",
        "mark" => "FOLDER",
        _ => "FOLDER[/PREFIX]",
    };
    let is_hidden = |spec: &&Spec| job.table.find(spec.name).is_some();
    let of_dataset = Vec::from_iter(DATASET.own.iter().filter(|spec| !is_hidden(spec)).copied());
    let sections = [
        (if named_job.is_some() { "Options" } else { "Options at a chain's end" }, job.table.own),
        ("Options as a step, before `then`", step.map_or(&[], |step| step.table.own)),
        ("Dataset options", if job.takes_dataset { &of_dataset[..] } else { &[] }),
        ("Only on the command line", job.own_flags),
        ("Common options", job.table.common),
    ];
    let mut text = format!(
        "Example:\n{examples}\n{}\n\nUsage: stook {name} {input} [options]\n",
        table.summary
    );
    for (title, specs) in sections.into_iter().filter(|(_, specs)| !specs.is_empty()) {
        text += &format!("\n{title}:\n{}", specs.iter().map(describe).collect::<String>());
    }
    Ok(text
        + &entry("--json", "Print the report as JSON on standard output, unless data goes there"))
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
