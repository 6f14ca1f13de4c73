//! Decides from statistics which runs of rows cannot pass a condition.

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, new_null_array};
use arrow_buffer::BooleanBuffer;

use super::evaluate::rows_with;
use super::node::{Comparison, Expr, Node};
use super::value::{Value, repeat};
use crate::schema::widen;

/// What is known of one column in each of some runs. An unknown bound is null.
#[derive(Clone)]
pub(crate) struct Bounds {
    pub min: ArrayRef,
    pub max: ArrayRef,
    pub may_be_null: BooleanBuffer,
    pub may_have_value: BooleanBuffer,
}

/// Gives a column's bounds by its path, where there are any.
type Lookup<'a> = &'a dyn Fn(&[String]) -> Option<Bounds>;

impl Bounds {
    /// Runs in which all rows have one value.
    pub fn exactly(values: ArrayRef) -> Self {
        let valid = values
            .logical_nulls()
            .map_or_else(|| BooleanBuffer::new_set(values.len()), |nulls| nulls.into_inner());
        Self { min: values.clone(), max: values, may_be_null: !&valid, may_have_value: valid }
    }

    fn cast(self, to: &arrow_schema::DataType) -> Self {
        let cast = |bound: &ArrayRef| {
            arrow_cast::cast(bound, to).unwrap_or_else(|_| new_null_array(to, bound.len()))
        };
        Self { min: cast(&self.min), max: cast(&self.max), ..self }
    }
}

impl Expr {
    /// For each of `runs`, false only if no row of it makes the condition true.
    pub fn may_pass(&self, runs: usize, lookup: Lookup) -> BooleanBuffer {
        self.may_be(true, runs, lookup).unwrap_or_else(|| BooleanBuffer::new_set(runs))
    }

    /// `None` where nothing is known.
    fn may_be(&self, truth: bool, runs: usize, lookup: Lookup) -> Option<BooleanBuffer> {
        let bounds = |expr: &Self| expr.bounds(runs, lookup);
        match &*self.node {
            Node::Not(inner) => inner.may_be(!truth, runs, lookup),
            Node::IsNull(inner) => {
                bounds(inner).map(|own| if truth { own.may_be_null } else { own.may_have_value })
            }
            // A true AND needs every term, and so does a false OR.
            Node::Logic(is_and, terms) if *is_and == truth => terms
                .iter()
                .filter_map(|term| term.may_be(truth, runs, lookup))
                .reduce(|a, b| &a & &b),
            Node::Logic(_, terms) => {
                terms.iter().try_fold(BooleanBuffer::new_unset(runs), |any, term| {
                    Some(&any | &term.may_be(truth, runs, lookup)?)
                })
            }
            Node::Compare(how, [left, right]) => {
                let left = bounds(left)?;
                let right = bounds(right)?;
                // Whether `low` may be below `high`, by this comparison.
                let may = |low: &Bounds, how: Comparison, high: &Bounds| {
                    let holds = how
                        .apply(Value::Rows(low.min.clone()), Value::Rows(high.max.clone()))
                        .ok()?;
                    Some(!&rows_with(false, &holds))
                };
                let less = Comparison::Less;
                let at_most = Comparison::LessOrEqual;
                let possible = match (how, truth) {
                    (Comparison::Same, _) => return None,
                    (Comparison::Equal, true) => {
                        &may(&left, at_most, &right)? & &may(&right, at_most, &left)?
                    }
                    (Comparison::Equal, false) => {
                        &may(&left, less, &right)? | &may(&right, less, &left)?
                    }
                    (_, true) => may(&left, *how, &right)?,
                    (_, false) => may(&right, if *how == less { at_most } else { less }, &left)?,
                };
                Some(&(&possible & &left.may_have_value) & &right.may_have_value)
            }
            _ => {
                let own = bounds(self)?;
                let bound = if truth { &own.max } else { &own.min };
                Some(&!&rows_with(!truth, bound.as_boolean_opt()?) & &own.may_have_value)
            }
        }
    }

    fn bounds(&self, runs: usize, lookup: Lookup) -> Option<Bounds> {
        match &*self.node {
            Node::Literal(value) => repeat(value, runs).ok().map(Bounds::exactly),
            Node::Widen(inner) => Some(inner.bounds(runs, lookup)?.cast(&self.data_type)),
            Node::Column(path, field) => {
                // A given schema may cast a file's column in a way that changes the order.
                let keeps_order =
                    |own: &Bounds| widen(own.min.data_type(), field.data_type()).is_some();
                Some(
                    lookup(path).filter(keeps_order)?.cast(field.data_type()).cast(&self.data_type),
                )
            }
            _ => None,
        }
    }
}
