//! Shell completions, from the option tables.

use stook::Result;
use stook::tables::{Kind, Spec};

use crate::jobs::{JOBS, Job};
use crate::wrong_call;

pub fn script(shell: &str) -> Result<String> {
    match shell {
        "bash" => Ok(bash()),
        "zsh" => Ok(format!("autoload -U +X bashcompinit && bashcompinit\n{}", bash())),
        "fish" => Ok(JOBS.iter().map(fish).collect()),
        other => Err(wrong_call(format!(
            "there are completions for bash, zsh and fish, not for {other:?}"
        ))),
    }
}

/// Each flag without its dashes, and its words if it has a choice.
fn flags(job: &Job) -> Vec<(String, String)> {
    let flag = |spec: &Spec| {
        (
            spec.name.replace('_', "-"),
            if let Kind::Choice(words) = spec.kind { words.join(" ") } else { String::new() },
        )
    };
    let specs = job.tables().into_iter().flat_map(|table| table.specs()).chain(job.own_flags);
    let mut all: Vec<_> = specs
        .map(flag)
        .chain([("json".into(), String::new()), ("help".into(), String::new())])
        .collect();
    all.sort();
    all.dedup();
    all
}

fn bash() -> String {
    let cases = |job: &Job| {
        let (name, flags) = (job.table.name, flags(job));
        let choices = flags
            .iter()
            .filter(|(_, words)| !words.is_empty())
            .map(|(flag, words)| format!("    '{name} --{flag} '*) words='{words}' ;;\n"));
        let all = Vec::from_iter(flags.iter().map(|(flag, _)| format!("--{flag}"))).join(" ");
        choices.collect::<String>() + &format!("    '{name} '*' -'*) words='{all}' ;;\n")
    };
    let (cases, jobs) = (
        JOBS.iter().map(cases).collect::<String>(),
        Vec::from_iter(JOBS.iter().map(|job| job.table.name)).join(" "),
    );
    format!(
        r#"_stook() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}} $word" in
{cases}  esac
  [[ $COMP_CWORD = 1 ]] && words='{jobs}'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _stook stook
"#
    )
}

fn fish(job: &Job) -> String {
    let name = job.table.name;
    let flag = |(flag, words): (String, String)| {
        let choice = if words.is_empty() { words } else { format!(" -xa '{words}'") };
        format!("complete -c stook -n '__fish_seen_subcommand_from {name}' -l {flag}{choice}\n")
    };
    format!("complete -c stook -n __fish_use_subcommand -fa {name}\n")
        + &flags(job).into_iter().map(flag).collect::<String>()
}
