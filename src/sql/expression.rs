//! What the rest of the crate does with an expression.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_empty_array};
use arrow_schema::{DataType, FieldRef, Schema};

use super::evaluate::rows_alone;
use super::messages;
use super::node::{Expr, Node};
use super::value::Value;
use crate::error::{Error, Result};
use crate::schema;

/// BETWEEN and CASE repeat their operands, so nesting them can multiply the work.
const MOST_NODES: usize = 1 << 20;

impl Expr {
    /// What needs no row is worked out at once.
    pub(super) fn new(node: Node, data_type: DataType) -> Result<Self> {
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

    pub(super) fn literal(value: ArrayRef) -> Self {
        let data_type = value.data_type().clone();
        Self { node: Arc::new(Node::Literal(value)), data_type, is_mixed: false, size: 1 }
    }

    pub fn column(field: &FieldRef) -> Self {
        Self::nested(vec![field.name().clone()], field)
    }

    pub(super) fn nested(path: Vec<String>, field: &FieldRef) -> Self {
        Self {
            node: Arc::new(Node::Column(path, field.clone())),
            data_type: field.data_type().clone(),
            is_mixed: schema::mixed::is_mixed(field),
            size: 1,
        }
    }

    /// A trial on no rows finds the result's type, and refuses arguments that the kernel cannot take.
    pub(super) fn call(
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

    pub(super) fn as_literal(&self) -> Option<&ArrayRef> {
        if let Node::Literal(value) = &*self.node { Some(value) } else { None }
    }

    /// Its type, for a message.
    pub(super) fn type_name(&self) -> String {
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
