//! A C++ struct for each option table.

use std::collections::BTreeMap;

use stook::tables::{ALL, Kind, STEPS, Spec, Table};

const OPENING: &str = "\
// Typed options for each call. Generated from the option tables by `make generate`; do not edit.
// A member that is not set keeps its default. Later releases add members, so set them by name.
#ifndef STOOK_JOB_OPTIONS_HPP
#define STOOK_JOB_OPTIONS_HPP

#include \"options.hpp\"

namespace stook {
";

pub fn header() -> String {
    let mut enums = BTreeMap::new();
    for spec in named_tables().flat_map(|(_, table)| table.specs()) {
        if let Kind::Choice(words) = spec.kind {
            let known: &mut Vec<&str> = enums.entry(camel(spec.name)).or_default();
            known.extend(words.iter().filter(|word| !known.contains(word)).collect::<Vec<_>>());
        }
    }
    let enums: String = enums.iter().map(|(name, words)| enumeration(name, words)).collect();
    let structs: String = named_tables().map(|(name, table)| structure(&name, table)).collect();
    format!("{OPENING}{enums}{structs}\n}}  // namespace stook\n\n#endif\n")
}

/// Each table, with the name of its type less `Options`.
pub fn named_tables() -> impl Iterator<Item = (String, &'static Table)> {
    let steps = STEPS.iter().map(|step| (camel(step.table.name) + "Step", step.table));
    ALL.iter().map(|&table| (camel(table.name), table)).chain(steps)
}

pub fn camel(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn enumeration(name: &str, words: &[&str]) -> String {
    let members: Vec<_> = words.iter().map(|word| camel(word)).collect();
    let cases: String = words
        .iter()
        .map(|word| format!("    case {name}::{}: return \"{word}\";\n", camel(word)))
        .collect();
    format!(
        "\nenum class {name} {{ {} }};\n\ninline std::string to_string({name} value) {{\n  switch (value) {{\n{cases}  }}\n  return std::to_string(static_cast<int>(value));\n}}\n",
        members.join(", ")
    )
}

fn member(spec: &Spec) -> String {
    let optional = |inner: &str| format!("std::optional<{inner}>");
    let cpp_type = match spec.kind {
        Kind::Bool => optional("bool"),
        Kind::Count | Kind::Bytes => optional("std::uint64_t"),
        Kind::Fraction => optional("double"),
        Kind::Text => optional("std::string"),
        Kind::Choice(_) => optional(&camel(spec.name)),
        Kind::List => "std::vector<std::string>".into(),
        Kind::Numbers => "std::vector<double>".into(),
        Kind::Token => optional("Token"),
        Kind::Task => optional("Task"),
    };
    let default = spec.default.map(|default| format!(". Default: {default}")).unwrap_or_default();
    format!("  /// {}{default}\n  {cpp_type} {}{{}};\n", spec.help, spec.name)
}

fn structure(name: &str, table: &Table) -> String {
    let members: String = table.specs().map(member).collect();
    let puts: String = table
        .specs()
        .map(|spec| format!("    detail::put(options, \"{0}\", {0});\n", spec.name))
        .collect();
    format!(
        "\n/// {}.\nstruct {name}Options {{\n{members}  Hooks hooks{{}};\n\n  operator Options() const {{\n    Options options(hooks);\n{puts}    return options;\n  }}\n}};\n",
        table.summary
    )
}
