//! What the parts of an output folder are called, such as `lang=en/part-00003-00000.parquet`.

use super::style::Style;
use crate::dataset::writer_of;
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

/// The paths of the parts in a folder that some of the tasks wrote.
pub(crate) fn parts_in(
    folder: &Location,
    is_wanted_writer: impl Fn(Option<u32>) -> bool,
) -> Result<Vec<String>> {
    let paths = folder.walk()?.into_iter().map(|(path, _)| path);
    Ok(paths.filter(|path| writer_of(path).is_some_and(&is_wanted_writer)).collect())
}
