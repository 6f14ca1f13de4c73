//! Mixed columns in expressions. Their values are text, unless they meet a number or a condition.

use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, Field};

use super::node::Expr;
use crate::error::Result;
use crate::schema::mixed;
use crate::schema::shape::{is_beyond_float, kinds_of_number};

impl Expr {
    /// Strings as themselves, and other values as they are spelled.
    pub(super) fn unmixed(self) -> Result<Self> {
        if !self.is_mixed {
            return Ok(self);
        }
        Self::call(vec![self], |cells, count| mixed::as_text(&cells[0].rows(count)?))
    }

    /// If it is mixed, its values of the other's kind. The rest are null.
    pub(super) fn meeting(self, other: &DataType) -> Result<Self> {
        let kind = match other {
            _ if !self.is_mixed => return Ok(self),
            DataType::Boolean => DataType::Boolean,
            number if number.is_numeric() => DataType::Float64,
            _ => return Ok(self),
        };
        let wanted = kind.clone();
        Self::call(vec![self], move |cells, count| mixed::only(&cells[0].rows(count)?, &wanted))?
            .cast(&kind, true)
    }

    /// Operands for a comparison: each mixed one meets the first that is not.
    pub(super) fn meeting_one_another(operands: Vec<Self>, is_equality: bool) -> Result<Vec<Self>> {
        let typed = operands.iter().find(|expr| !expr.is_mixed && !expr.data_type.is_null());
        let Some(typed) = typed.filter(|_| operands.iter().any(|expr| expr.is_mixed)) else {
            return Ok(operands);
        };
        let other = typed.data_type.clone();
        // A long id would round to its neighbour as a float, so it is compared by its digits.
        if is_equality && operands.iter().any(Self::is_long_integer) {
            return operands
                .into_iter()
                .map(|expr| expr.cast(&DataType::Utf8View, false))
                .collect();
        }
        operands.into_iter().map(|expr| expr.meeting(&other)).collect()
    }

    fn is_long_integer(&self) -> bool {
        let number = self.as_literal().filter(|_| self.data_type.is_numeric());
        let spelled = number.and_then(|number| array_value_to_string(number, 0).ok());
        spelled.is_some_and(|spelled| is_beyond_float(kinds_of_number(&spelled)))
    }

    /// What the objects of a mixed column hold under a key.
    pub(super) fn member(self, key: &str) -> Result<Self> {
        let key = key.to_owned();
        let member = Self::call(vec![self], move |cells, count| {
            mixed::member(&cells[0].rows(count)?, &key)
        })?;
        Ok(Self { is_mixed: true, ..member })
    }

    /// The field of a column that holds its values.
    pub fn as_column(&self, name: &str) -> Field {
        match (self.as_field(), &self.data_type) {
            (Some(field), _) => Field::clone(field).with_name(name),
            _ if self.is_mixed => mixed::field_with_strings(name),
            (_, DataType::Utf8View) => Field::new(name, DataType::Utf8, true),
            (_, other) => Field::new(name, other.clone(), true),
        }
    }

    /// For filling a column of this field.
    pub fn for_column(self, field: &Field) -> Result<Self> {
        if mixed::is_mixed(field) { Ok(self) } else { self.viewed().unmixed() }
    }
}
