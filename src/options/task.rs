//! One of the parts into which a job is split, and how its files are named.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The `index`-th of `count` contiguous parts of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Task {
    pub index: u32,
    pub count: u32,
}

impl Task {
    /// File names give a task five digits.
    pub const MOST: u32 = 100_000;

    pub fn parse(text: &str) -> Option<Self> {
        let (index, count) = text.split_once('/')?;
        let task = Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? };
        (task.index < task.count && task.count <= Self::MOST).then_some(task)
    }

    /// What its manifest and its marker carry in their names.
    pub fn suffix(task: Option<Self>) -> String {
        task.map_or(String::new(), |task| format!(".{:05}-of-{:05}", task.index, task.count))
    }

    /// A name without its suffix, and the task that this names.
    pub fn split(name: &str) -> (&str, Option<Self>) {
        let with_task = name.rsplit_once('.').and_then(|(start, part)| {
            Some((start, Some(Self::parse(&part.replace("-of-", "/"))?)))
        });
        with_task.unwrap_or((name, None))
    }

    /// Whether it replaces the files of an earlier run's part, whatever that run's number of tasks.
    pub fn answers_for(task: Option<Self>, part: Option<u32>) -> bool {
        task.is_none_or(|task| part.unwrap_or(0) % task.count == task.index)
    }

    /// The sorted tasks whose manifests are there must be all of one run.
    pub fn check_complete(tasks: &[Option<Self>]) -> Result<()> {
        let count_of = |task: &Option<Self>| task.map(|task| task.count);
        if tasks.iter().any(|task| count_of(task) != count_of(&tasks[0])) {
            return Err(Error::data(
                "its parts come from runs with unlike numbers of tasks (run all tasks again with overwrite)",
            ));
        }
        let Some(count) = count_of(&tasks[0]) else { return Ok(()) };
        let missing: Vec<u32> = (0..count)
            .filter(|&index| tasks.binary_search(&Some(Self { index, count })).is_err())
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let examples = &missing[..missing.len().min(10)];
        Err(Error::data(format!(
            "{} of its {count} tasks have not run, such as {examples:?}",
            missing.len()
        )))
    }
}
