//! From a syntax tree to a typed expression over a schema's columns.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, NullArray, StringViewArray,
    UInt64Array,
};
use arrow_schema::{DataType, Fields};
use sqlparser::ast::{self, BinaryOperator as Binary, Expr as Sql, UnaryOperator as Unary};

use super::node::{Comparison, Expr};
use super::{functions, list, math, messages, parse, text, time, types};
use crate::error::{Error, ErrorKind, Result};
use crate::schema;

const DEEPEST: usize = 100;

pub(crate) fn compile(sql: &str, fields: &Fields) -> Result<Expr> {
    compile_tree(&parse::expression(sql)?, fields)
}

pub(super) fn compile_tree(tree: &Sql, fields: &Fields) -> Result<Expr> {
    let compiled = Compiler { fields, depth: 0 }.expr(tree);
    compiled.map_err(messages::with_our_type_names).map_err(as_wrong_call)
}

/// Those terms of a chain of ANDs that these columns alone can answer.
pub(crate) fn conjuncts(sql: &str, fields: &Fields) -> Result<Vec<Expr>> {
    let tree = parse::expression(sql)?;
    let compiler = Compiler { fields, depth: 0 };
    Ok(terms(&tree, &Binary::And)
        .into_iter()
        .filter_map(|term| compiler.expr(term).ok()?.condition().ok())
        .collect())
}

/// No row has been read, so the fault is the expression's.
fn as_wrong_call(error: Error) -> Error {
    error.with_kind(ErrorKind::InvalidArgument)
}

/// Flattens a chain of one operator without recursion, since it may be long.
fn terms<'a>(sql: &'a Sql, chained: &Binary) -> Vec<&'a Sql> {
    let mut terms = Vec::new();
    let mut pending = vec![sql];
    while let Some(next) = pending.pop() {
        match next {
            Sql::BinaryOp { left, op, right } if op == chained => {
                pending.extend([&**right, &**left])
            }
            Sql::Nested(inner) => pending.push(inner),
            term => terms.push(term),
        }
    }
    terms
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::argument(format!("{what} is not supported (see docs/expressions.md)"))
}

#[derive(Clone, Copy)]
struct Compiler<'a> {
    fields: &'a Fields,
    depth: usize,
}

impl Compiler<'_> {
    fn all<'a>(self, all: impl IntoIterator<Item = &'a Sql>) -> Result<Vec<Expr>> {
        all.into_iter().map(|sql| self.expr(sql)).collect()
    }

    fn expr(mut self, sql: &Sql) -> Result<Expr> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Error::argument(format!("it nests more than {DEEPEST} deep")));
        }
        match sql {
            Sql::Nested(inner) => self.expr(inner),
            Sql::Value(value) => literal(&value.value),
            Sql::Identifier(name) => self.column(&name.value),
            Sql::CompoundIdentifier(names) => self.path(names),
            Sql::CompoundFieldAccess { root, access_chain } => access_chain
                .iter()
                .try_fold(self.expr(root)?, |parent, step| self.access(parent, step)),
            Sql::BinaryOp { op: op @ (Binary::And | Binary::Or), .. } => {
                Expr::logic(*op == Binary::And, self.all(terms(sql, op))?)
            }
            Sql::BinaryOp { left, op, right } => binary(self.expr(left)?, op, self.expr(right)?),
            Sql::UnaryOp { op: Unary::Not, expr } => self.expr(expr)?.not(),
            Sql::UnaryOp { op: Unary::Minus, expr } => math::negate(self.expr(expr)?),
            Sql::UnaryOp { op: Unary::Plus, expr } => self.expr(expr),
            Sql::Cast { kind, expr, data_type, format: None } => self.expr(expr)?.cast(
                &types::of_sql(data_type)?,
                matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast),
            ),
            Sql::TypedString(typed) => {
                literal(&typed.value.value)?.cast(&types::of_sql(&typed.data_type)?, false)
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Sql::Interval(interval) => time::interval(
                self.expr(&interval.value)?,
                interval.leading_field.as_ref().map(ToString::to_string),
            ),
            other => self.predicate(other),
        }
    }

    fn predicate(self, sql: &Sql) -> Result<Expr> {
        let is = |sql: &Sql, truth: bool| {
            self.expr(sql)?.condition()?.compare(Comparison::Same, boolean(truth))
        };
        let (positive, is_negated) = match sql {
            Sql::IsNull(inner) | Sql::IsNotNull(inner) => {
                (self.expr(inner)?.null_test(), matches!(sql, Sql::IsNotNull(_)))
            }
            Sql::IsTrue(inner) | Sql::IsNotTrue(inner) => {
                (is(inner, true), matches!(sql, Sql::IsNotTrue(_)))
            }
            Sql::IsFalse(inner) | Sql::IsNotFalse(inner) => {
                (is(inner, false), matches!(sql, Sql::IsNotFalse(_)))
            }
            Sql::IsDistinctFrom(a, b) | Sql::IsNotDistinctFrom(a, b) => (
                self.expr(a)?.compare(Comparison::Same, self.expr(b)?),
                matches!(sql, Sql::IsDistinctFrom(..)),
            ),
            Sql::In { expr, target: ast::InTarget::List(list), negated, .. } => {
                (self.expr(expr)?.among(self.all(list)?), *negated)
            }
            Sql::Between { expr, negated, low, high } => {
                (self.expr(expr)?.between(self.expr(low)?, self.expr(high)?), *negated)
            }
            Sql::Like { negated, any: false, expr, pattern, escape_char }
            | Sql::ILike { negated, any: false, expr, pattern, escape_char } => {
                let escape = escape_char.as_ref().map(|escape| self.expr(escape)).transpose()?;
                (
                    text::like(
                        self.expr(expr)?,
                        self.expr(pattern)?,
                        escape,
                        matches!(sql, Sql::ILike { .. }),
                    ),
                    *negated,
                )
            }
            other => (self.function(other), false),
        };
        if is_negated { positive?.not() } else { positive }
    }

    /// Some functions have a syntax of their own.
    fn function(self, sql: &Sql) -> Result<Expr> {
        let is_plain = |kind: &ast::CeilFloorKind| {
            matches!(kind, ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime))
        };
        let (name, arguments): (String, Vec<&Sql>) = match sql {
            Sql::Function(call) if call.over.is_none() && call.filter.is_none() => {
                (call.name.to_string(), arguments(call)?)
            }
            Sql::Extract { field, expr, .. } => (field.to_string().replace('\'', ""), vec![expr]),
            Sql::Ceil { expr, field } if is_plain(field) => ("ceil".into(), vec![expr]),
            Sql::Floor { expr, field } if is_plain(field) => ("floor".into(), vec![expr]),
            Sql::Position { expr, r#in } => ("strpos".into(), vec![r#in, expr]),
            Sql::Substring { expr, substring_from: Some(from), substring_for, .. } => (
                "substring".into(),
                [&**expr, from].into_iter().chain(substring_for.as_deref()).collect(),
            ),
            Sql::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                (
                    name.into(),
                    [&**expr]
                        .into_iter()
                        .chain(trim_what.as_deref())
                        .chain(trim_characters.iter().flatten())
                        .collect(),
                )
            }
            other => return Err(unsupported(other)),
        };
        functions::call(&name.to_lowercase(), self.all(arguments)?)
    }

    fn column(self, name: &str) -> Result<Expr> {
        schema::find(self.fields, name)
            .map(Expr::column)
            .ok_or_else(|| schema::no_such("column", name, self.fields))
    }

    /// A column's own name may hold dots.
    fn path(self, names: &[ast::Ident]) -> Result<Expr> {
        let names: Vec<&str> = names.iter().map(|name| &*name.value).collect();
        self.column(&names.join(".")).or_else(|_| {
            names[1..].iter().try_fold(self.column(names[0])?, |parent, name| parent.field(name))
        })
    }

    fn access(self, parent: Expr, step: &ast::AccessExpr) -> Result<Expr> {
        match step {
            ast::AccessExpr::Dot(Sql::Identifier(name)) => parent.field(&name.value),
            ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => {
                match (self.expr(index)?, &parent.data_type) {
                    (name, DataType::Struct(_)) => {
                        parent.field(&name.constant_text("a field's name")?)
                    }
                    (key, _) if parent.is_mixed => parent.field(&key.constant_text("a key")?),
                    (index, _) => list::element(parent, index),
                }
            }
            ast::AccessExpr::Subscript(ast::Subscript::Slice {
                lower_bound,
                upper_bound,
                stride: None,
            }) => {
                let first =
                    lower_bound.as_ref().map_or(Ok(math::constant(1)), |sql| self.expr(sql))?;
                let last =
                    upper_bound.as_ref().map_or(Ok(math::constant(-1)), |sql| self.expr(sql))?;
                list::slice(parent, first, last)
            }
            other => Err(unsupported(other)),
        }
    }

    fn case(
        self,
        operand: Option<&Sql>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&Sql>,
    ) -> Result<Expr> {
        let operand = operand.map(|operand| self.expr(operand)).transpose()?;
        let when = |branch: &ast::CaseWhen| match &operand {
            Some(operand) => {
                operand.clone().compare(Comparison::Equal, self.expr(&branch.condition)?)
            }
            None => self.expr(&branch.condition),
        };
        let results = self.all(branches.iter().map(|branch| &branch.result).chain(otherwise))?;
        Expr::case(branches.iter().map(when).collect::<Result<_>>()?, results)
    }
}

fn arguments(call: &ast::Function) -> Result<Vec<&Sql>> {
    let ast::FunctionArguments::List(list) = &call.args else { return Err(unsupported(call)) };
    let plain = |argument| match argument {
        &ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(ref sql)) => Ok(sql),
        _ => Err(unsupported(call)),
    };
    list.args.iter().map(plain).collect()
}

fn binary(left: Expr, op: &Binary, right: Expr) -> Result<Expr> {
    match op {
        Binary::Eq => left.compare(Comparison::Equal, right),
        Binary::NotEq => left.compare(Comparison::Equal, right)?.not(),
        Binary::Lt => left.compare(Comparison::Less, right),
        Binary::LtEq => left.compare(Comparison::LessOrEqual, right),
        Binary::Gt => right.compare(Comparison::Less, left),
        Binary::GtEq => right.compare(Comparison::LessOrEqual, left),
        Binary::StringConcat => text::concat(vec![left, right], false),
        Binary::Plus
        | Binary::Minus
        | Binary::Multiply
        | Binary::Divide
        | Binary::DuckIntegerDivide
        | Binary::Modulo => {
            let left = left.meeting(&DataType::Float64)?.operand()?;
            let right = right.meeting(&DataType::Float64)?.operand()?;
            let is_temporal = left.data_type.is_temporal() || right.data_type.is_temporal();
            let arithmetic = if is_temporal { time::arithmetic } else { math::arithmetic };
            arithmetic(left, &op.to_string(), right)
        }
        other => Err(unsupported(format_args!("the operator {other}"))),
    }
}

fn boolean(truth: bool) -> Expr {
    Expr::literal(Arc::new(BooleanArray::from(vec![truth])))
}

fn literal(value: &ast::Value) -> Result<Expr> {
    Ok(Expr::literal(match value {
        ast::Value::Null => Arc::new(NullArray::new(1)),
        ast::Value::Boolean(truth) => return Ok(boolean(*truth)),
        ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) => {
            Arc::new(StringViewArray::from(vec![&**text]))
        }
        ast::Value::Number(digits, _) => {
            number(&digits.replace('_', "")).ok_or_else(|| unsupported(value))?
        }
        other => return Err(unsupported(other)),
    }))
}

/// `0.1` is an exact decimal, and `1e-1` a float.
fn number(text: &str) -> Option<ArrayRef> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.len() + fraction.len();
    Some(match format!("{whole}{fraction}").parse::<i128>() {
        Ok(value) if fraction.is_empty() && value <= i64::MAX.into() => {
            Arc::new(Int64Array::from(vec![value as i64]))
        }
        Ok(value) if fraction.is_empty() && value <= u64::MAX.into() => {
            Arc::new(UInt64Array::from(vec![value as u64]))
        }
        Ok(value) if digits <= 38 => Arc::new(
            Decimal128Array::from(vec![value])
                .with_precision_and_scale(digits as u8, fraction.len() as i8)
                .ok()?,
        ),
        _ => Arc::new(Float64Array::from(vec![text.parse::<f64>().ok()?])),
    })
}
