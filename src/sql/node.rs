//! A compiled expression's tree.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, FieldRef};

use super::value::Value;
use crate::error::Result;

#[derive(Clone)]
pub(crate) struct Expr {
    pub(super) node: Arc<Node>,
    pub data_type: DataType,
    /// Whether its values are the cells of a mixed column.
    pub is_mixed: bool,
    pub(super) size: usize,
}

pub(super) type Kernel = Box<dyn Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync>;

pub(super) enum Node {
    /// One value.
    Literal(ArrayRef),
    /// A column, or a field inside one. It is cast to the expression's type as it is read.
    Column(Vec<String>, FieldRef),
    /// A cast that keeps the order of values.
    Widen(Expr),
    Compare(Comparison, [Expr; 2]),
    /// AND if true, else OR.
    Logic(bool, Vec<Expr>),
    Not(Expr),
    IsNull(Expr),
    /// Conditions and results in turn, then the result for all other rows.
    Case(Vec<Expr>),
    Call(Kernel, Vec<Expr>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comparison {
    Equal,
    Less,
    LessOrEqual,
    /// Equal, where null is a value like any other.
    Same,
}

impl Node {
    pub(super) fn children(&self) -> &[Expr] {
        match self {
            Self::Literal(_) | Self::Column(..) => &[],
            Self::Widen(only) | Self::Not(only) | Self::IsNull(only) => std::slice::from_ref(only),
            Self::Compare(_, both) => both,
            Self::Logic(_, all) | Self::Case(all) | Self::Call(_, all) => all,
        }
    }
}
