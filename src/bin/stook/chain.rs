//! A command line as a chain: steps joined by `then`, and the job that ends it.

use std::path::Path;

use stook::tables::{DATASET, STEPS, Table};
use stook::{Options, Result};

use crate::arguments::Call;
use crate::jobs::{self, Job};
use crate::usage::wrong_call;

pub struct Chain {
    pub steps: Vec<(&'static str, Options)>,
    pub job: &'static Job,
    /// The job's flags, with the inputs, the dataset's flags and all common ones.
    pub call: Call,
}

pub fn step_named(name: &str) -> Option<&'static Table> {
    STEPS.iter().map(|step| step.table).find(|table| table.name == name)
}

pub fn unknown(name: &str) -> stook::Error {
    let steps: Vec<_> = STEPS.iter().map(|step| step.table.name).collect();
    let jobs: Vec<_> = jobs::JOBS.iter().map(|job| job.table.name).collect();
    wrong_call(format!(
        "there is no job {name:?}; the jobs are {}; the steps are {}",
        jobs.join(", "),
        steps.join(", ")
    ))
}

/// Each link's words, which start with its name.
pub fn links<'a>(words: &'a [&'a str]) -> Result<Vec<&'a [&'a str]>> {
    let mut links = Vec::new();
    let mut start = 0;
    for place in 1..words.iter().position(|word| *word == "--").unwrap_or(words.len()) {
        if words[place] != "then" || Path::new("then").exists() {
            continue;
        }
        match words.get(place + 1) {
            Some(next) if step_named(next).is_some() || Job::named(next).is_some() => {
                links.push(&words[start..place]);
                start = place + 1;
            }
            // It is that flag's value.
            _ if words[place - 1].starts_with('-')
                && !words[place - 1].contains('=')
                && words[place - 1] != "-" => {}
            Some(next) => return Err(unknown(next)),
            None => return Err(wrong_call("name a step or a job after then")),
        }
    }
    links.push(&words[start..]);
    Ok(links)
}

/// A link with the name of another in it has probably lost its `then`.
pub fn with_hint(error: stook::Error, links: &[&[&str]]) -> stook::Error {
    let is_stray = |pair: &&[&str]| {
        let may_be_value = pair[0].starts_with("--") && !pair[0].contains('=');
        let is_name = step_named(pair[1]).is_some() || Job::named(pair[1]).is_some();
        is_name && !may_be_value && !Path::new(pair[1]).exists()
    };
    match links.iter().flat_map(|link| link.windows(2)).find(is_stray) {
        Some(pair) => wrong_call(format!("{error} (is then missing before {}?)", pair[1])),
        None => error,
    }
}

impl Chain {
    pub fn parse(links: &[&[&str]]) -> Result<Self> {
        let (last, earlier) = links.split_last().expect("there is always one link");
        let mut calls = Vec::new();
        let mut steps = Vec::new();
        for link in earlier {
            let step = step_named(link[0]).ok_or_else(|| match Job::named(link[0]) {
                Some(_) => wrong_call(format!("{} is a job, so it must end the chain", link[0])),
                None => unknown(link[0]),
            })?;
            let mut call = Call::parse(&[step, DATASET], &[], &link[1..])?;
            steps.push((step.name, call.take_options_of(step)));
            calls.push(call);
        }
        // A name that is both means the job here. A step at the end writes its rows as `scan` does.
        let job = match (Job::named(last[0]), step_named(last[0])) {
            (Some(job), _) => {
                let mut call = Call::parse(&job.tables(), job.own_flags, &last[1..])?;
                call.keep_for_job(job.table);
                calls.push(call);
                job
            }
            (None, Some(step)) => {
                let job = &jobs::SCAN;
                let mut call = Call::parse(&[step, job.table, DATASET], &[], &last[1..])?;
                steps.push((step.name, call.take_options_of(step)));
                calls.push(call);
                job
            }
            (None, None) => return Err(unknown(last[0])),
        };
        if !job.takes_dataset && !steps.is_empty() {
            return Err(wrong_call(format!("{} reads no rows, and cannot end a chain", last[0])));
        }
        let mut call = calls.remove(0);
        for (later, link) in calls.into_iter().zip(&links[1..]) {
            check_later(&later, link[0])?;
            call.join(later)?;
        }
        Ok(Self { steps, job, call })
    }
}

/// Only the first link says what is read.
fn check_later(call: &Call, name: &str) -> Result<()> {
    if let Some(input) = call.inputs.first() {
        return Err(wrong_call(format!(
            "{name} reads what comes before it, not {input} (name the inputs first)"
        )));
    }
    match DATASET.own.iter().find(|spec| call.value(spec.name).is_some()) {
        Some(spec) => Err(wrong_call(format!(
            "option {} applies to the input, so it goes before the first then (later, the step select filters and picks columns, and sample --by rows --sizes N limits)",
            spec.name
        ))),
        None => Ok(()),
    }
}
