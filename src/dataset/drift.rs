//! Starts a job again when the first rows of JSON or CSV files misjudged their columns.
//!
//! A job runs on the guess, so files that do not drift pay nothing. At the first valid row that does
//! not fit, all rows are read for their types, and the job runs again on those.

use std::sync::Arc;

use super::handle::Dataset;
use super::state::Typing;
use crate::error::{Cause, Error, READ_ALL_FIRST, Result};
use crate::options::{Options, Settings, Table};
use crate::runtime::Context;

/// A look through less than this is over before a warning could be read.
const QUICK_BYTES: u64 = 256 << 20;

impl Dataset {
    /// Runs a job on a dataset whose columns stay as they are, and again if they were misjudged.
    pub(crate) fn run<T>(
        &self,
        table: &'static Table,
        options: &Options,
        mut job: impl FnMut(&Self, &Options) -> Result<T>,
    ) -> Result<T> {
        let keeps_state = table.find("resume").is_some() || options.has("task");
        if keeps_state && self.opened.all_files.is_some() && !self.has_steps() {
            return self.with_all_files()?.run(table, options, job);
        }
        if !self.is_guessed() {
            return job(self, options);
        }
        let context = Settings::new(table, options)?.context()?;
        self.adapting(&context, |dataset, owns_output| match owns_output {
            true => job(dataset, &options.clone().unset("resume").set("overwrite", true)),
            false => job(dataset, options),
        })
    }

    /// `attempt` is told whether an earlier one has left files in its output.
    pub(crate) fn adapting<T>(
        &self,
        context: &Context,
        mut attempt: impl FnMut(&Self, bool) -> Result<T>,
    ) -> Result<T> {
        let _watch = context.watch();
        let mut dataset = self.as_known_now();
        let mut owns_output = false;
        loop {
            let error = match attempt(&dataset, owns_output) {
                Err(error) => error,
                done => return done,
            };
            owns_output |= error.misjudged().is_some_and(|misjudged| misjudged.owns_output);
            let Some(typing) = dataset.better_typing(&error, context)? else {
                return Err(error.for_good());
            };
            let is_final = typing.surveyed_blocks == self.opened.blocks.len()
                && typing.text_columns.is_empty();
            dataset = self.retyped(typing)?;
            if is_final {
                self.learned.get_or_init(|| dataset.as_known_now());
            }
        }
    }

    /// A copy with the best types so far, which no other job can change.
    pub(super) fn as_known_now(&self) -> Self {
        Self { learned: Arc::default(), ..self.learned.get().unwrap_or(self).clone() }
    }

    fn retyped(&self, typing: Typing) -> Result<Self> {
        self.continuing(Self { typing: Arc::new(typing), ..self.first_stages(0) })
    }

    /// Another source, followed by this dataset's steps and transforms.
    pub(super) fn continuing(&self, source: Self) -> Result<Self> {
        let mut dataset = source;
        for stage in &self.stages {
            let is_planned = stage.found.passage.get().is_some();
            let found = if is_planned { stage.found.clone() } else { Arc::default() };
            dataset = dataset.with_stage(&stage.recipe, found)?;
        }
        for transform in &self.transforms {
            dataset = dataset.with_transform_again(transform)?;
        }
        Ok(dataset)
    }

    fn better_typing(&self, error: &Error, context: &Context) -> Result<Option<Typing>> {
        let Some(misjudged) = error.misjudged().filter(|_| self.is_guessed()) else {
            return Ok(None);
        };
        let all = self.opened.blocks.len();
        let surveyed = self.typing.surveyed_blocks;
        let problem = error.to_string().replace(READ_ALL_FIRST, "");
        match &misjudged.cause {
            Cause::NotText(column) if self.typing.text_columns.contains(column) => Ok(None),
            Cause::NotText(column) => self.typing_with_text(column).map(Some),
            _ if surveyed == all || self.is_one_shot() => Ok(None),
            Cause::UnfitOption => {
                if self.bytes_of(0..all) > Some(QUICK_BYTES) {
                    context
                        .monitor
                        .warn(&format!("{problem}; reading on, since later rows may change that"));
                }
                self.surveyed(all, context).map(Some)
            }
            Cause::LateRow => {
                context.monitor.warn(&format!(
                    "{problem}; reading on for the true columns, and starting again"
                ));
                // Under a limit, most files will never be read.
                let end = if self.limit().is_some() { all.min(4 * surveyed + 1) } else { all };
                self.surveyed(end, context).map(Some)
            }
        }
    }
}
