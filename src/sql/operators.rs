//! Comparisons, logic, CASE and fields.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray, NullArray};
use arrow_schema::{DataType, Field};
use foldhash::HashSet;

use super::evaluate::child;
use super::node::{Comparison, Expr, Node};
use crate::error::{Cause, Error, Result};
use crate::schema;

/// A longer list is looked up in a set.
const MOST_COMPARED: usize = 16;

impl Expr {
    pub fn condition(self) -> Result<Self> {
        match &self.data_type {
            _ if self.is_mixed => self.meeting(&DataType::Boolean),
            DataType::Boolean | DataType::Null => self.widen(&DataType::Boolean),
            _ => Err(Error::argument(format!(
                "a condition must be true or false, not {}",
                self.type_name()
            ))),
        }
    }

    pub(super) fn not(self) -> Result<Self> {
        Self::new(Node::Not(self.condition()?), DataType::Boolean)
    }

    pub(super) fn null_test(self) -> Result<Self> {
        Self::new(Node::IsNull(self.operand()?), DataType::Boolean)
    }

    pub(super) fn logic(is_and: bool, terms: Vec<Self>) -> Result<Self> {
        Self::new(
            Node::Logic(is_and, terms.into_iter().map(Self::condition).collect::<Result<_>>()?),
            DataType::Boolean,
        )
    }

    pub(super) fn compare(self, how: Comparison, other: Self) -> Result<Self> {
        let is_equality = matches!(how, Comparison::Equal | Comparison::Same);
        let both = Self::unify(Self::meeting_one_another(vec![self, other], is_equality)?)?;
        let data_type = match &both[0].data_type {
            DataType::Null => DataType::Boolean,
            nested if nested.is_nested() => {
                return Err(Error::argument(format!(
                    "{} cannot be compared (compare a field or an item)",
                    schema::spell(nested)
                )));
            }
            other => other.clone(),
        };
        Self::new(
            Node::Compare(
                how,
                [both[0].clone().widen(&data_type)?, both[1].clone().widen(&data_type)?],
            ),
            DataType::Boolean,
        )
    }

    pub(super) fn between(self, low: Self, high: Self) -> Result<Self> {
        let all = Self::unify(Self::meeting_one_another(vec![low, self, high], false)?)?;
        let at_most =
            |pair: &[Self]| pair[0].clone().compare(Comparison::LessOrEqual, pair[1].clone());
        Self::logic(true, all.windows(2).map(at_most).collect::<Result<_>>()?)
    }

    pub(super) fn among(self, mut list: Vec<Self>) -> Result<Self> {
        list.push(self);
        let mut list = Self::unify(Self::meeting_one_another(list, true)?)?;
        let value = list.pop().expect("it was just added");
        let is_spelled_once = value.data_type.is_integer() || value.data_type == DataType::Utf8View;
        let is_plain = |item: &Self| item.as_literal().is_some_and(|item| item.null_count() == 0);
        if list.len() <= MOST_COMPARED || !is_spelled_once || !list.iter().all(is_plain) {
            return Self::logic(
                false,
                list.into_iter()
                    .map(|item| value.clone().compare(Comparison::Equal, item))
                    .collect::<Result<_>>()?,
            );
        }
        let items: Vec<&dyn Array> =
            list.iter().filter_map(|item| Some(item.as_literal()?.as_ref())).collect();
        let sorted = arrow_ord::sort::sort(&arrow_select::concat::concat(&items)?, None)?;
        let spelled = arrow_cast::cast(&sorted, &DataType::Utf8View)?;
        let set: HashSet<String> =
            spelled.as_string_view().iter().flatten().map(Into::into).collect();
        // The range lets statistics prune.
        let in_range = value.clone().between(
            Self::literal(sorted.slice(0, 1)),
            Self::literal(sorted.slice(sorted.len() - 1, 1)),
        )?;
        let in_set =
            Self::call(vec![value.cast(&DataType::Utf8View, false)?], move |arguments, count| {
                Ok(Arc::new(BooleanArray::from_unary(
                    arguments[0].rows(count)?.as_string_view(),
                    |text| set.contains(text),
                )))
            })?;
        Self::logic(true, vec![in_range, in_set])
    }

    /// One result for each condition, and perhaps one more for all other rows.
    pub(super) fn case(conditions: Vec<Self>, results: Vec<Self>) -> Result<Self> {
        let mut conditions = conditions.into_iter();
        let mut parts = Vec::new();
        for result in Self::unify(Self::meeting_one_another(results, false)?)? {
            parts.extend(conditions.next().map(Self::condition).transpose()?);
            parts.push(result);
        }
        let data_type = parts[parts.len() - 1].data_type.clone();
        if data_type.is_null() {
            Ok(Self::literal(arrow_array::new_null_array(&data_type, 1)))
        } else {
            Self::new(Node::Case(parts), data_type)
        }
    }

    /// The first of at least one value that is not null.
    pub(super) fn coalesce(values: Vec<Self>) -> Result<Self> {
        let present =
            values[..values.len() - 1].iter().map(|value| value.clone().null_test()?.not());
        Self::case(present.collect::<Result<_>>()?, values)
    }

    pub(super) fn null_if(self, other: Self) -> Result<Self> {
        let is_equal = self.clone().compare(Comparison::Equal, other)?;
        Self::case(vec![is_equal], vec![Self::literal(Arc::new(NullArray::new(1))), self])
    }

    pub(super) fn field(self, name: &str) -> Result<Self> {
        let fields = match &self.data_type {
            _ if self.is_mixed => return self.member(name),
            DataType::Struct(fields) => fields,
            _ => {
                let problem = format!("{} has no field {name:?}", self.type_name());
                return Err(Error::argument(problem).caused_by(Cause::UnfitOption));
            }
        };
        let field =
            schema::find(fields, name).ok_or_else(|| schema::no_such("field", name, fields))?;
        let field = Arc::new(Field::clone(field).with_nullable(true));
        if let Node::Column(path, _) = &*self.node {
            return Ok(Self::nested([&path[..], &[field.name().clone()]].concat(), &field));
        }
        let is_mixed = schema::mixed::is_mixed(&field);
        let values = Self::call(vec![self], move |arguments, count| {
            let found = child(&arguments[0].rows(count)?, field.name())?;
            Ok(found
                .map_or_else(|| arrow_array::new_null_array(field.data_type(), count), |own| own.1))
        })?;
        Ok(Self { is_mixed, ..values })
    }

    pub(super) fn constant_text(&self, what: &str) -> Result<String> {
        let text = self.as_literal().and_then(|value| value.as_string_view_opt()?.iter().next()?);
        text.map(Into::into)
            .ok_or_else(|| Error::argument(format!("{what} must be a constant text")))
    }
}
