//! Shell completions, from the option tables.

use stook::Result;
use stook::tables::{Kind, STEPS, Spec};

use crate::chain::step_named;
use crate::jobs::{self, JOBS, Job};
use crate::usage::wrong_call;

pub fn script(shell: &str) -> Result<String> {
    match shell {
        "bash" => Ok(bash()),
        "zsh" => Ok(format!("autoload -U +X bashcompinit && bashcompinit\n{}", bash())),
        "fish" => Ok(names().into_iter().map(fish).collect()),
        other => Err(wrong_call(format!(
            "there are completions for bash, zsh and fish, not for {other:?}"
        ))),
    }
}

/// Of the jobs and the steps.
fn names() -> Vec<&'static str> {
    let only_steps =
        STEPS.iter().map(|step| step.table.name).filter(|name| Job::named(name).is_none());
    JOBS.iter().map(|job| job.table.name).chain(only_steps).collect()
}

/// Each flag without its dashes, and its words if it has a choice.
fn flags(name: &str) -> Vec<(String, String)> {
    let job = Job::named(name).unwrap_or(&jobs::SCAN);
    let flag = |spec: &Spec| {
        (
            spec.name.replace('_', "-"),
            if let Kind::Choice(words) = spec.kind { words.join(" ") } else { String::new() },
        )
    };
    let specs = job
        .tables()
        .into_iter()
        .chain(step_named(name))
        .flat_map(|table| table.specs())
        .chain(job.own_flags);
    let mut all: Vec<_> = specs
        .map(flag)
        .chain([("json".into(), String::new()), ("help".into(), String::new())])
        .collect();
    all.sort();
    all.dedup();
    all
}

fn bash() -> String {
    let cases = |name: &str| {
        let flags = flags(name);
        let choices = flags
            .iter()
            .filter(|(_, words)| !words.is_empty())
            .map(|(flag, words)| format!("    '{name} --{flag} '*) words='{words}' ;;\n"));
        let all = Vec::from_iter(flags.iter().map(|(flag, _)| format!("--{flag}"))).join(" ");
        choices.collect::<String>() + &format!("    '{name} '*' -'*) words='{all}' ;;\n")
    };
    let cases: String = names().into_iter().map(cases).collect();
    let jobs = names().join(" ");
    format!(
        r#"_stook() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words= name=${{COMP_WORDS[1]}} i
  for ((i = 2; i < COMP_CWORD - 1; i++)); do [[ ${{COMP_WORDS[i]}} = then ]] && name=${{COMP_WORDS[i+1]}}; done
  case "$name ${{COMP_WORDS[COMP_CWORD-1]}} $word" in
{cases}  esac
  [[ $COMP_CWORD = 1 || ${{COMP_WORDS[COMP_CWORD-1]}} = then ]] && words='{jobs}'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _stook stook
"#
    )
}

fn fish(name: &str) -> String {
    let flag = |(flag, words): (String, String)| {
        let choice = if words.is_empty() { words } else { format!(" -xa '{words}'") };
        format!("complete -c stook -n '__fish_seen_subcommand_from {name}' -l {flag}{choice}\n")
    };
    format!("complete -c stook -n __fish_use_subcommand -fa {name}\n")
        + &flags(name).into_iter().map(flag).collect::<String>()
}
