//! A Python `TypedDict` for each option table.

use stook::tables::{JOBS, Kind, Spec, Table};

use crate::cpp_options::named_tables;

const OPENING: &str = r#""""The keywords of each call. Generated from the option tables by `make generate`; do not edit."""

from collections.abc import Sequence
from typing import Literal

from ._keywords import Hooks, OpenModel, OpenTokenizer, Spelled, Text
"#;

pub fn module() -> String {
    OPENING.to_owned()
        + &named_tables().map(|(name, table)| class(&name, table)).collect::<String>()
}

fn member(spec: &Spec) -> String {
    let python_type = match spec.kind {
        Kind::Bool => "bool".into(),
        Kind::Count | Kind::Bytes => "int | str".into(),
        Kind::Fraction => "float".into(),
        Kind::Text if spec.name == "tokenizer" => "Text | OpenTokenizer".into(),
        Kind::Text if ["model", "init"].contains(&spec.name) => "Text | OpenModel".into(),
        Kind::Text => "Text".into(),
        Kind::Choice(words) => format!("Literal{words:?}"),
        Kind::List => "Spelled".into(),
        Kind::Numbers => "Sequence[float]".into(),
        Kind::Token => "bool | int | str".into(),
        Kind::Task => "tuple[int, int] | str".into(),
    };
    let default = spec.default.map(|default| format!(". Default: {default}")).unwrap_or_default();
    let help = format!("{}{default}", spec.help).replace('\\', "\\\\");
    format!("    {}: {python_type} | None\n    \"\"\"{help}\"\"\"\n", spec.name)
}

/// A job also takes the options of the dataset that it opens.
fn class(name: &str, table: &Table) -> String {
    let is_job = JOBS.iter().any(|job| std::ptr::eq(*job, table));
    let (base, common) = if is_job { ("DatasetOptions", &[][..]) } else { ("Hooks", table.common) };
    let members: String = table.own.iter().chain(common).map(member).collect();
    let gap = if members.is_empty() { "" } else { "\n" };
    format!(
        "\n\nclass {name}Options({base}, total=False):\n    \"\"\"{}.\"\"\"\n{gap}{members}",
        table.summary
    )
}
