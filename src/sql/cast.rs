//! Casts: those that an operator needs, and those that the user writes.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_cast::display::FormatOptions;
use arrow_cast::{CastOptions, can_cast_types, cast_with_options};
use arrow_schema::DataType;

use super::node::{Expr, Node};
use super::types;
use crate::error::{Cause, Error, Result};
use crate::schema::sizes::fixed_bytes_of;
use crate::schema::spell;
use crate::schema::spelled::lists;

const SQL_FORMAT: FormatOptions =
    FormatOptions::new().with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));

impl Expr {
    /// In the layout that operators take.
    pub(super) fn operand(self) -> Result<Self> {
        let data_type = types::computed(&self.data_type);
        self.unmixed()?.widen(&data_type)
    }

    /// Reads a column of strings as views, which a Parquet page gives without a copy.
    pub fn viewed(self) -> Self {
        let is_text = self.as_field().is_some() && self.data_type.is_string();
        Self { data_type: if is_text { DataType::Utf8View } else { self.data_type }, ..self }
    }

    /// The bytes that it makes for each row in lists of a fixed size, null or not.
    pub fn fixed_row_bytes(&self) -> usize {
        if self.as_field().is_some() {
            return 0;
        }
        let operands = self.node.children().iter().map(Self::fixed_row_bytes);
        operands.fold(fixed_bytes_of(&self.data_type), usize::saturating_add)
    }

    pub(super) fn widen(self, to: &DataType) -> Result<Self> {
        match &*self.node {
            _ if self.data_type == *to => Ok(self),
            Node::Column(..) if *to == DataType::Utf8View => {
                Ok(Self { data_type: to.clone(), ..self })
            }
            // By its digits, so that it is rounded once.
            Node::Literal(_) if to.is_floating() && self.data_type.is_decimal() => {
                self.cast(&DataType::Utf8View, false)?.cast(to, false)
            }
            Node::Literal(value) => convert(value, to, false).map(Self::literal),
            _ => Self::new(Node::Widen(self), to.clone()),
        }
    }

    /// With `is_lenient`, a value that does not fit becomes null.
    pub(super) fn cast(self, to: &DataType, is_lenient: bool) -> Result<Self> {
        let from = self.operand()?;
        let to = if *to == DataType::Utf8 { DataType::Utf8View } else { to.clone() };
        let is_parsed = from.data_type.is_string() && lists::can_parse(&to);
        if !is_parsed && !can_cast_types(&from.data_type, &to) {
            let problem = format!("{} cannot be cast to {}", from.type_name(), spell(&to));
            return Err(Error::argument(problem));
        }
        let cure = |error: Error| Error::data(format!("{error} (TRY_CAST gives null instead)"));
        Self::call(vec![from], move |arguments, count| {
            convert(&arguments[0].rows(count)?, &to, is_lenient).map_err(cure)
        })
    }

    /// Brings operands to one type. A literal takes the type of the others where it can.
    pub(super) fn unify(operands: Vec<Self>) -> Result<Vec<Self>> {
        Self::in_common_type(operands).map_err(|error| error.caused_by(Cause::UnfitOption))
    }

    fn in_common_type(operands: Vec<Self>) -> Result<Vec<Self>> {
        let mut operands = operands.into_iter().map(Self::operand).collect::<Result<Vec<_>>>()?;
        let adapts = |expr: &Self| {
            expr.as_literal().is_some()
                && matches!(expr.data_type, DataType::Utf8View | DataType::Int64)
        };
        let anchor = operands.iter().find(|expr| !adapts(expr) && !expr.data_type.is_null());
        let anchor = anchor.or(operands.iter().find(|expr| expr.data_type == DataType::Int64));
        if let Some(anchor) = anchor.map(|expr| expr.data_type.clone()) {
            for operand in operands.iter_mut().filter(|expr| adapts(expr)) {
                let adapted = match (&operand.data_type, &anchor) {
                    (DataType::Int64, integer) if integer.is_integer() => {
                        operand.clone().widen(integer).ok()
                    }
                    (DataType::Int64, _) => None,
                    (_, DataType::Timestamp(unit, _)) => Some(operand.clone().widen(
                        &DataType::Timestamp(arrow_schema::TimeUnit::Microsecond.max(*unit), None),
                    )?),
                    _ => Some(operand.clone().widen(&anchor)?),
                };
                *operand = adapted.unwrap_or_else(|| operand.clone());
            }
        }
        let common = operands.iter().try_fold(DataType::Null, |so_far, next| {
            types::common(&so_far, &next.data_type).ok_or_else(|| {
                let names = [&so_far, &next.data_type].map(spell);
                Error::argument(format!(
                    "{} and {} do not go together (CAST one, or quote a literal)",
                    names[0], names[1]
                ))
            })
        })?;
        operands.into_iter().map(|operand| operand.widen(&common)).collect()
    }
}

fn convert(array: &ArrayRef, to: &DataType, is_lenient: bool) -> Result<ArrayRef> {
    let options = CastOptions { safe: is_lenient, format_options: SQL_FORMAT };
    let cast = |array: &dyn Array, to: &DataType| Ok(cast_with_options(array, to, &options)?);
    match array.data_type() {
        // Arrow cuts the fraction off, and SQL rounds it.
        from if from.is_floating() && to.is_integer() => cast(
            &cast(array, &DataType::Float64)?
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(f64::round_ties_even),
            to,
        ),
        DataType::Decimal128(..) if to.is_integer() => {
            cast(&cast(array, &DataType::Decimal128(38, 0))?, to)
        }
        DataType::Utf8View if to.is_primitive() || *to == DataType::Boolean => {
            let trimmed: StringViewArray = array
                .as_string_view()
                .iter()
                .map(|text| {
                    text.map(str::trim_ascii).filter(|text| !(is_lenient && text.is_empty()))
                })
                .collect();
            let has_fraction = trimmed.iter().flatten().any(|text| text.contains('.'));
            if to.is_integer() && has_fraction {
                let decimals = cast(&trimmed, &DataType::Decimal128(38, 17))?;
                convert(&decimals, to, is_lenient)
            } else {
                cast(&trimmed, to)
            }
        }
        DataType::Utf8View if lists::can_parse(to) && is_lenient => lists::parse_or_null(array, to),
        DataType::Utf8View if lists::can_parse(to) => lists::parse(array, to),
        DataType::Null => Ok(arrow_array::new_null_array(to, array.len())),
        _ => cast(array, to).map(|array| array as Arc<dyn Array>),
    }
}
