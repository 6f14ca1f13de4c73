//! Computes an expression for a batch.

use std::sync::Arc;

use arrow_arith::boolean::{and_kleene, is_null, not, or_kleene};
use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_ord::cmp;
use arrow_schema::{Field, FieldRef, Schema};
use arrow_select::filter::filter_record_batch;
use arrow_select::nullif::nullif;
use arrow_select::take::take;

use super::node::{Comparison, Expr, Node};
use super::value::Value;
use crate::error::{At, Result};
use crate::runtime::Buffers;
use crate::schema::{cast, cast_field};

/// A batch without columns.
pub(crate) fn rows_alone(count: usize) -> RecordBatch {
    let rows = RecordBatchOptions::new().with_row_count(Some(count));
    RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &rows)
        .expect("it has a row count")
}

/// The rows that hold this value, and so not null.
pub(super) fn rows_with(truth: bool, array: &BooleanArray) -> BooleanBuffer {
    let values = if truth { array.values().clone() } else { !array.values() };
    array.nulls().map_or(values.clone(), |nulls| &values & nulls.inner())
}

impl Comparison {
    pub(super) fn apply(self, left: Value, right: Value) -> Result<BooleanArray> {
        let left = left.comparable();
        let right = right.comparable();
        Ok(match self {
            Self::Equal => cmp::eq(&left, &right),
            Self::Less => cmp::lt(&left, &right),
            Self::LessOrEqual => cmp::lt_eq(&left, &right),
            Self::Same => cmp::not_distinct(&left, &right),
        }?)
    }
}

impl Expr {
    /// The rows for which a condition is true.
    pub fn passes(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        Ok(rows_with(true, self.evaluate(batch)?.as_boolean()))
    }

    pub(super) fn value(&self, batch: &RecordBatch) -> Result<Value> {
        let count = batch.num_rows();
        let rows = |expr: &Self| expr.value(batch)?.rows(count);
        Ok(Value::Rows(match &*self.node {
            Node::Literal(value) => return Ok(Value::Constant(value.clone())),
            Node::Column(path, field) => match field_of(batch, path)? {
                Some((own, array)) => {
                    let wanted = Field::clone(field).with_data_type(self.data_type.clone());
                    cast_field(&array, &own, &wanted, &Buffers::new(0))
                        .at(format_args!("column {:?}", path.join(".")))?
                }
                None => new_null_array(&self.data_type, count),
            },
            Node::Widen(inner) => cast(&rows(inner)?, &self.data_type, &Buffers::new(0))?,
            Node::Compare(how, [left, right]) => {
                Arc::new(how.apply(left.value(batch)?, right.value(batch)?)?)
            }
            Node::Not(inner) => Arc::new(not(rows(inner)?.as_boolean())?),
            Node::IsNull(inner) => Arc::new(is_null(&rows(inner)?)?),
            Node::Logic(is_and, terms) => {
                let mut result = BooleanArray::from(vec![*is_and; count]);
                for term in terms {
                    let next =
                        term.value_where(batch, &!&rows_with(!is_and, &result))?.rows(count)?;
                    result = if *is_and {
                        and_kleene(&result, next.as_boolean())
                    } else {
                        or_kleene(&result, next.as_boolean())
                    }?;
                }
                Arc::new(result)
            }
            Node::Case(parts) => {
                let mut result = new_null_array(&self.data_type, count);
                let mut open = BooleanBuffer::new_set(count);
                for branch in parts.chunks(2) {
                    let chosen = match branch {
                        [when, _] => {
                            &open
                                & &rows_with(
                                    true,
                                    when.value_where(batch, &open)?.rows(count)?.as_boolean(),
                                )
                        }
                        _ => open.clone(),
                    };
                    open = &open & &!&chosen;
                    let then = branch[branch.len() - 1].value_where(batch, &chosen)?.rows(count)?;
                    result =
                        arrow_select::zip::zip(&BooleanArray::new(chosen, None), &then, &result)?;
                }
                result
            }
            Node::Call(kernel, arguments) => kernel(
                &arguments
                    .iter()
                    .map(|argument| argument.value(batch))
                    .collect::<Result<Vec<_>>>()?,
                count,
            )?,
        }))
    }

    /// Right in the wanted rows. The others cannot make it fail, so a condition can guard a cast.
    fn value_where(&self, batch: &RecordBatch, wanted: &BooleanBuffer) -> Result<Value> {
        if wanted.count_set_bits() == wanted.len() || !self.has_call() {
            return self.value(batch);
        }
        let some = filter_record_batch(batch, &BooleanArray::new(wanted.clone(), None))?;
        let places = wanted
            .iter()
            .scan(0, |next, is_wanted| Some(std::mem::replace(next, *next + u32::from(is_wanted))));
        let places = UInt32Array::new(places.collect(), Some(NullBuffer::new(wanted.clone())));
        Ok(Value::Rows(match some.num_rows() {
            0 => new_null_array(&self.data_type, wanted.len()),
            count => take(&self.value(&some)?.rows(count)?, &places, None)?,
        }))
    }

    fn has_call(&self) -> bool {
        matches!(*self.node, Node::Call(..)) || self.node.children().iter().any(Self::has_call)
    }
}

fn field_of(batch: &RecordBatch, path: &[String]) -> Result<Option<(FieldRef, ArrayRef)>> {
    let column = batch.schema_ref().fields().find(&path[0]);
    let mut found = column.map(|(place, field)| (field.clone(), batch.column(place).clone()));
    for name in &path[1..] {
        let Some((_, parent)) = found else { break };
        found = child(&parent, name)?;
    }
    Ok(found)
}

/// A struct's field, null where the struct is.
pub(super) fn child(parent: &ArrayRef, name: &str) -> Result<Option<(FieldRef, ArrayRef)>> {
    let Some(members) = parent.as_struct_opt() else { return Ok(None) };
    let found = members.fields().find(name).filter(|(_, field)| !field.data_type().is_null());
    let Some((place, field)) = found else { return Ok(None) };
    let values = match parent.null_count() {
        0 => members.column(place).clone(),
        _ => nullif(members.column(place), &is_null(parent)?)?,
    };
    Ok(Some((field.clone(), values)))
}
