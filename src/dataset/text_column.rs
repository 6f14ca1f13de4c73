//! Which column holds the documents.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};

use super::Columns;
use super::Dataset;
use super::part::Part;
use crate::error::{Error, Result, quoted};
use crate::runtime::Context;
use crate::tokenize::Texts;

const USUAL_NAMES: [&str; 2] = ["text", "content"];

impl Dataset {
    /// The text column. Where it is read as it is stored, each file that holds one of `blocks` must have it.
    pub(crate) fn text_column(
        &self,
        given: Option<&str>,
        blocks: Range<usize>,
        context: &Context,
    ) -> Result<Columns> {
        let (opened, context) = (&self.opened, &self.opened.for_reading(context));
        let as_view = |name: String| Field::new(name, DataType::Utf8View, true);
        let is_a_key = given.is_some_and(|name| opened.partition_keys.find(name).is_some());
        if opened.query.needs_schema() || !self.transforms.is_empty() || is_a_key {
            let name = find(&*self.schema()?, given)
                .map_err(|error| Error::argument(error.to_string()))?;
            return self.columns(Arc::new(Schema::new(vec![as_view(name)])));
        }
        // The first file decides, so that all tasks agree.
        let mut name =
            opened.is_planned.then(|| find(opened.stored_schema()?, given)).transpose()?;
        for part in opened.parts.iter().filter(|_| !opened.is_planned) {
            name = context.tolerate(find_in(part, given))?.ok().flatten();
            if name.is_some() {
                break;
            }
        }
        let name = match (name, opened.parts.first()) {
            (Some(name), _) => name,
            // If no file has it, the call is wrong, whatever may be skipped.
            (None, first) => {
                let readable = first.filter(|part| part.glance().is_ok());
                readable.map(|part| find_in(part, given)).transpose()?;
                given.unwrap_or(USUAL_NAMES[0]).to_owned()
            }
        };
        let check = |part: &Part| match find_in(part, Some(&name))? {
            Some(found) if found != name => Err(Error::argument(format!(
                "{}: its column {found:?} is {name:?} in other files (spell them alike)",
                part.name
            ))),
            _ => Ok(()),
        };
        let parts = opened.parts_of(blocks);
        let checked = opened
            .for_requests(context)
            .map(&opened.parts[parts.clone()], |part| context.tolerate(check(part)))?;
        let rejected =
            parts.zip(checked).filter_map(|(part, checked)| Some((part, checked.err()?))).collect();
        Ok(Columns { rejected, ..Columns::plain(vec![as_view(name)]) })
    }
}

/// `None` if the part has no columns at all, as an empty JSON Lines file.
fn find_in(part: &Part, given: Option<&str>) -> Result<Option<String>> {
    let schema = part.glance()?;
    let found = find(&schema, given).or_else(|_| find(&*part.schema()?, given));
    match found {
        Err(_) if part.schema()?.fields().is_empty() => Ok(None),
        found => found.map(Some).map_err(|error| error.at(&part.name)),
    }
}

fn find(schema: &Schema, given: Option<&str>) -> Result<String> {
    let wanted = given.as_ref().map_or(&USUAL_NAMES[..], std::slice::from_ref);
    let field = wanted.iter().find_map(|name| super::schema::find(schema.fields(), name));
    let texts = schema
        .fields()
        .iter()
        .filter(|field| Texts::accepts(field.data_type()))
        .map(|field| field.name());
    let problem = match field {
        Some(field) if Texts::accepts(field.data_type()) => return Ok(field.name().clone()),
        Some(field) => format!("column {:?} is {}, not text", field.name(), field.data_type()),
        None => format!("no column {}", quoted(wanted).replace(" and ", " or ")),
    };
    Err(Error::data(format!(
        "{problem}; its string columns are {} (choose one with column)",
        quoted(texts)
    )))
}
