//! The page that lists every option.

use stook::tables::{ALL, Kind, STEPS, Spec};

const OPENING: &str = "\
# Options

<!-- Generated from the option tables by `make generate`; do not edit. -->

An option has one name in every language. On the command line `seq_len` is `--seq-len` or
`--seq_len`, a boolean is `--resume` or `--resume=false`, and a list takes repeats or commas. Counts
take `100M` and `1e9`; sizes take `64MiB` and `2GB`. The command line takes the `dataset` options on
every job that reads one; the library takes them when the dataset is opened.
";

pub fn page() -> String {
    let tables = ALL
        .iter()
        .filter(|table| !table.own.is_empty())
        .map(|table| section(table.name, table.summary, table.own));
    let steps = STEPS.iter().map(|step| {
        section(&format!("The step {}", step.table.name), step.table.summary, step.table.own)
    });
    format!(
        "{OPENING}{}{}",
        tables.chain(steps).collect::<String>(),
        section("Common", "Every call but a step takes these", ALL[0].common)
    )
}

fn section(title: &str, summary: &str, specs: &[Spec]) -> String {
    let rows: String = specs.iter().map(row).collect();
    format!(
        "\n## {title}\n\n{summary}.\n\n| Option | Takes | Default | Meaning |\n|---|---|---|---|\n{rows}"
    )
}

fn row(spec: &Spec) -> String {
    let takes = match spec.kind {
        Kind::Bool => "boolean".into(),
        Kind::Count => "count".into(),
        Kind::Bytes => "size".into(),
        Kind::Fraction => "0 to 1".into(),
        Kind::Text => "text".into(),
        Kind::Choice(words) => format!("`{}`", words.join("`, `")),
        Kind::List => "list".into(),
        Kind::Numbers => "list of numbers".into(),
        Kind::Token => "boolean, token or id".into(),
        Kind::Task => "`i/n`".into(),
    };
    let (help, worded) = spec.help.split_once(". Default: ").unwrap_or((spec.help, ""));
    let default = spec.default.map_or(worded.into(), |default| format!("`{default}`"));
    let aliases: String = spec.aliases.iter().map(|alias| format!(". Also `{alias}`")).collect();
    format!("| `{}` | {takes} | {default} | {help}{aliases} |\n", spec.name)
}
