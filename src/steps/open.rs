//! Opens a dataset, and puts back the steps that its plan holds.

use super::kind::StepKind;
use super::select;
use crate::dataset::Dataset;
use crate::dataset::step::Description;
use crate::error::{Error, Result};
use crate::options::Options;

pub(super) fn with_saved_steps(
    uris: &[&str],
    options: &Options,
    kind_named: fn(&str) -> Result<&'static StepKind>,
) -> Result<Dataset> {
    let recipe_of = |saved: &Description, input: &Dataset| {
        let values = saved
            .options
            .iter()
            .flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
        let options = values
            .chain(&saved.files)
            .fold(Options::new(), |all, (name, value)| all.append(name, value));
        kind_named(&saved.name)?.recipe(&options, input)
    };
    let (mut dataset, late) = Dataset::open_with(uris, options, &recipe_of)?;
    // These come after a plan's steps, as they would after a filter.
    let Some(late) = late else { return Ok(dataset) };
    if let Some(limit) = late.limit {
        if late.filter.is_some() {
            return Err(Error::argument(
                "a plan with steps takes a filter or a limit, not both (make another plan)",
            ));
        }
        dataset = dataset.with_first_selected(limit)?;
    }
    let mut columns = late.columns.unwrap_or_default();
    if late.with_row_id.is_some() {
        columns.extend(columns.is_empty().then(|| "*".to_owned()));
        columns.push(crate::schema::ROW_ID.into());
    }
    if columns.is_empty() && late.filter.is_none() {
        return Ok(dataset);
    }
    let options = columns.iter().fold(Options::new(), |all, item| all.append("columns", item));
    let options = late.filter.iter().fold(options, |all, filter| all.set("filter", filter));
    dataset.with_step(&select::KIND.recipe(&options, &dataset)?)
}
