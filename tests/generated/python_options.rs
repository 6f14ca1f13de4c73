//! A Python `TypedDict` for each option table.

use stook::tables::{ALL, Kind, Spec, Table};

const OPENING: &str = r#""""The keywords of each call. Generated from the option tables by `make generate`; do not edit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from ._keywords import Hooks, Spelled, Text

if TYPE_CHECKING:
    from ._model import Model
    from ._tokenizer import Tokenizer
"#;

pub fn module() -> String {
    OPENING.to_owned() + &ALL.iter().map(|table| class(table)).collect::<String>()
}

fn member(spec: &Spec) -> String {
    let python_type = match spec.kind {
        Kind::Bool => "bool".into(),
        Kind::Count | Kind::Bytes => "int | str".into(),
        Kind::Fraction => "float".into(),
        Kind::Text if spec.name == "tokenizer" => "\"Text | Tokenizer\"".into(),
        Kind::Text if ["model", "init"].contains(&spec.name) => "\"Text | Model\"".into(),
        Kind::Text => "Text".into(),
        Kind::Choice(words) => format!("Literal{words:?}"),
        Kind::List => "Spelled".into(),
        Kind::Numbers => "Sequence[float]".into(),
        Kind::Token => "bool | int | str".into(),
        Kind::Task => "tuple[int, int] | str".into(),
    };
    let default = spec.default.map(|default| format!(". Default: {default}")).unwrap_or_default();
    let python_type = python_type
        .strip_suffix('"')
        .map_or(format!("{python_type} | None"), |open| format!("{open} | None\""));
    format!("    {}: {python_type}\n    \"\"\"{}{default}\"\"\"\n", spec.name, spec.help)
}

/// A job also takes the options of the dataset that it opens.
fn class(table: &Table) -> String {
    let is_alone =
        ["dataset", "tokenizer", "encode", "verify", "show", "model"].contains(&table.name);
    let (base, common) =
        if is_alone { ("Hooks", table.common) } else { ("DatasetOptions", &[][..]) };
    let (name, members) = (
        crate::cpp_options::camel(table.name),
        table.own.iter().chain(common).map(member).collect::<String>(),
    );
    let gap = if members.is_empty() { "" } else { "\n" };
    format!(
        "\n\nclass {name}Options({base}, total=False):\n    \"\"\"{}.\"\"\"\n{gap}{members}",
        table.summary
    )
}
