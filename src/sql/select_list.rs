//! The items of the option `columns`: names, expressions with or without a name, and `*`.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use arrow_schema::{FieldRef, Fields};
use regex::Regex;

use super::compile::{compile, compile_tree};
use super::node::Expr;
use super::parse;
use crate::error::{Error, Result};
use crate::schema::{self, ROW_ID};

/// An item that ends in `AS name` or `AS "a name"`.
static ALIASED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)^(.+)\b[aA][sS](?:\s+(\w+)|\s*"((?:[^"]|"")+)")\s*$"#)
        .expect("the pattern is valid")
});

/// A column of the result.
struct Chosen {
    name: String,
    expr: Expr,
}

impl Chosen {
    fn unchanged(field: &FieldRef) -> Self {
        Self { name: field.name().clone(), expr: Expr::column(field) }
    }
}

/// The fields that the items give, and an expression for each.
pub(crate) fn choose(items: &[String], input: &Fields) -> Result<(Vec<FieldRef>, Vec<Expr>)> {
    let mut fields = Vec::new();
    let mut exprs = Vec::new();
    let mut names = HashSet::new();
    for item in items {
        for Chosen { name, expr } in expand(item, input)? {
            if names.contains(&name) {
                return Err(Error::argument(format!(
                    "{name:?} is there twice (name one with AS, or use * REPLACE)"
                )));
            }
            fields.push(Arc::new(expr.as_column(&name)));
            exprs.push(expr);
            names.insert(name);
        }
    }
    if fields.is_empty() && items.iter().any(|item| item != "*") {
        return Err(Error::argument("EXCLUDE leaves no column"));
    }
    Ok((fields, exprs))
}

/// A column's own name wins over any other reading.
fn expand(item: &str, input: &Fields) -> Result<Vec<Chosen>> {
    if let Some(field) = schema::find(input, item) {
        return Ok(vec![Chosen::unchanged(field)]);
    }
    if item.starts_with('*') {
        return star(item, input);
    }
    // `AS` comes last, since `x=a as b` renames a column "a as b" if there is one.
    let chosen = computed(item, input).or_else(|error| match split_alias(item) {
        Some((sql, name)) => Ok(Chosen { name, expr: column_or_expression(sql, input)? }),
        None => Err(error),
    })?;
    Ok(vec![chosen])
}

/// `*`, perhaps with EXCLUDE and REPLACE.
fn star(item: &str, input: &Fields) -> Result<Vec<Chosen>> {
    let all: Fields = input.iter().filter(|field| field.name() != ROW_ID).cloned().collect();
    // What stands in a column's place: nothing, or its replacement.
    let mut changes: HashMap<&String, Option<Chosen>> = HashMap::new();
    for parse::Change { column, replacement } in parse::star(item)? {
        let field =
            schema::find(&all, &column).ok_or_else(|| schema::no_such("column", &column, &all))?;
        if changes.contains_key(field.name()) {
            return Err(Error::argument(format!("{column:?} is twice in EXCLUDE and REPLACE")));
        }
        let expr = replacement.map(|tree| compile_tree(&tree, input)).transpose()?;
        changes.insert(field.name(), expr.map(|expr| Chosen { name: column, expr }));
    }
    let mut chosen = Vec::new();
    for field in &all {
        match changes.remove(field.name()) {
            Some(replacement) => chosen.extend(replacement),
            None => chosen.push(Chosen::unchanged(field)),
        }
    }
    Ok(chosen)
}

/// `name=expression`, or an expression that is its own name.
fn computed(item: &str, input: &Fields) -> Result<Chosen> {
    if let Some((name, sql)) = split_assignment(item) {
        return Ok(Chosen { name: name.into(), expr: column_or_expression(sql, input)? });
    }
    let expr = compile(item, input)?;
    let is_quoted_name = item.starts_with('"') && item.matches('"').count() == 2;
    let name = match expr.as_field() {
        Some(field) if is_quoted_name => field.name().clone(),
        _ => item.into(),
    };
    Ok(Chosen { name, expr })
}

/// Here a column's name needs no quotes, whatever it holds.
fn column_or_expression(sql: &str, input: &Fields) -> Result<Expr> {
    match schema::find(input, sql) {
        Some(field) => Ok(Expr::column(field)),
        None => compile(sql, input),
    }
}

/// The two sides of `name=expression`.
fn split_assignment(item: &str) -> Option<(&str, &str)> {
    let (name, sql) = item.split_once('=')?;
    let name = name.trim();
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.- ".contains(c));
    (is_name && !sql.starts_with('=')).then_some((name, sql.trim()))
}

/// The two sides of `expression AS name`.
fn split_alias(item: &str) -> Option<(&str, String)> {
    let parts = ALIASED.captures(item)?;
    let sql = parts.get(1)?.as_str().trim();
    let name = parts.get(2).or(parts.get(3))?.as_str();
    Some((sql, name.replace("\"\"", "\"")))
}
