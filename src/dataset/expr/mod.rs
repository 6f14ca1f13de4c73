//! SQL expressions over Arrow's kernels, with DuckDB's meaning.

mod cast;
mod compile;
mod evaluate;
mod functions;
mod hash;
mod list;
mod math;
mod messages;
mod mixed;
mod operators;
mod parse;
mod prune;
mod regexp;
mod select_list;
mod text;
mod time;
mod types;
pub(crate) mod url;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_empty_array};
use arrow_schema::{DataType, FieldRef, Schema};
pub(super) use compile::{compile, conjuncts};
use evaluate::Value;
pub(super) use evaluate::{repeat, rows_alone};
pub(crate) use prune::Bounds;
pub(super) use select_list::choose;
pub(super) use types::named_type;

use super::schema;
use crate::error::{Error, Result};

/// BETWEEN and CASE repeat their operands, so nesting them can multiply the work.
const MOST_NODES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Expr {
    node: Arc<Node>,
    pub data_type: DataType,
    /// Whether its values are the cells of a mixed column.
    pub is_mixed: bool,
    size: usize,
}

type Kernel = Box<dyn Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync>;

enum Node {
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
enum Comparison {
    Equal,
    Less,
    LessOrEqual,
    /// Equal, where null is a value like any other.
    Same,
}

impl Node {
    fn children(&self) -> &[Expr] {
        match self {
            Self::Literal(_) | Self::Column(..) => &[],
            Self::Widen(only) | Self::Not(only) | Self::IsNull(only) => std::slice::from_ref(only),
            Self::Compare(_, both) => both,
            Self::Logic(_, all) | Self::Case(all) | Self::Call(_, all) => all,
        }
    }
}

impl Expr {
    /// What needs no row is worked out at once.
    fn new(node: Node, data_type: DataType) -> Result<Self> {
        let children = node.children();
        let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
        if size > MOST_NODES {
            return Err(Error::argument("the expression is too large"));
        }
        let is_constant =
            !children.is_empty() && children.iter().all(|child| child.as_literal().is_some());
        let expr = Self { node: Arc::new(node), data_type, is_mixed: false, size };
        if is_constant { expr.evaluate(&rows_alone(1)).map(Self::literal) } else { Ok(expr) }
    }

    fn literal(value: ArrayRef) -> Self {
        let data_type = value.data_type().clone();
        Self { node: Arc::new(Node::Literal(value)), data_type, is_mixed: false, size: 1 }
    }

    pub fn column(field: &FieldRef) -> Self {
        Self::nested(vec![field.name().clone()], field)
    }

    fn nested(path: Vec<String>, field: &FieldRef) -> Self {
        Self {
            node: Arc::new(Node::Column(path, field.clone())),
            data_type: field.data_type().clone(),
            is_mixed: schema::mixed::is_mixed(field),
            size: 1,
        }
    }

    /// A trial on no rows finds the result's type, and refuses arguments that the kernel cannot take.
    fn call(
        arguments: Vec<Self>,
        kernel: impl Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Self> {
        let empty: Vec<Value> = arguments
            .iter()
            .map(|argument| Value::Rows(new_empty_array(&argument.data_type)))
            .collect();
        let data_type = kernel(&empty, 0)?.data_type().clone();
        Self::new(Node::Call(Box::new(kernel), arguments), data_type)
    }

    fn as_literal(&self) -> Option<&ArrayRef> {
        if let Node::Literal(value) = &*self.node { Some(value) } else { None }
    }

    /// Its type, for a message.
    fn type_name(&self) -> String {
        if self.is_mixed { "mixed".into() } else { schema::spell(&self.data_type) }
    }

    /// The field, if the expression only names one.
    pub fn as_field(&self) -> Option<&FieldRef> {
        if let Node::Column(_, field) = &*self.node { Some(field) } else { None }
    }

    /// The columns that it reads, each with the path to a field inside it.
    pub fn paths(&self) -> Vec<&[String]> {
        let mut paths = Vec::new();
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            match &*expr.node {
                Node::Column(path, _) if !paths.contains(&&path[..]) => paths.push(&path[..]),
                other => pending.extend(other.children()),
            }
        }
        paths
    }

    /// The schema's fields that it reads.
    fn reads(&self, schema: &Schema) -> Vec<usize> {
        let mut places: Vec<usize> = self
            .paths()
            .iter()
            .filter_map(|path| Some(schema.fields().find(&path[0])?.0))
            .collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    /// A value for each row. A column that the batch lacks is null.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let read = batch.project(&self.reads(batch.schema_ref()))?;
        self.value(&read).map_err(messages::with_our_type_names)?.rows(batch.num_rows())
    }
}
