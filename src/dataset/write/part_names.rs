//! What the parts of an output folder are called, such as `lang=en/part-00003-00000.parquet`.

use super::{Format, Style};
use crate::error::Result;
use crate::options::Task;
use crate::storage::Location;

/// `partition` is a path with a slash at its end, or nothing.
pub(crate) fn part_name(
    partition: &str,
    task: Option<Task>,
    number: usize,
    style: &Style,
) -> String {
    let task = task.map_or(String::new(), |task| format!("{:05}-", task.index));
    format!("{partition}part-{task}{number:05}{}", style.extension())
}

/// If the path is a part's: the index of the task that wrote it.
pub(in crate::dataset) fn writer_of(path: &str) -> Option<Option<u32>> {
    let mut names = path.rsplit('/');
    let name = names.next()?;
    let numbers = name.strip_prefix("part-")?.split_once('.')?.0;
    if Format::by_extension(name).is_none() || !names.all(|folder| folder.contains('=')) {
        return None;
    }
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() >= 5);
    match numbers.split_once('-') {
        Some((task, file)) => number(file).and(number(task)).map(Some),
        None => number(numbers).map(|_| None),
    }
}

/// The paths of the parts in a folder that some of the tasks wrote.
pub(crate) fn parts_in(
    folder: &Location,
    is_wanted_writer: impl Fn(Option<u32>) -> bool,
) -> Result<Vec<String>> {
    let paths = folder.walk()?.into_iter().map(|(path, _)| path);
    Ok(paths.filter(|path| writer_of(path).is_some_and(&is_wanted_writer)).collect())
}
