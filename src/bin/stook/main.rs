//! The command line. It only translates: flags to options, and reports to text.

mod arguments;
mod chain;
mod completions;
mod funnel;
mod help;
mod jobs;
mod legacy;
mod load;
mod marks;
mod signals;
mod stats;
mod stdout;
mod summary;
mod take;
mod terminal;
mod usage;
mod values;

use std::process::ExitCode;

use chain::Chain;
use stdout::print;
use stook::{ErrorKind, Result};
use usage::wrong_call;

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    let code = match error.kind() {
        ErrorKind::InvalidArgument => 2,
        ErrorKind::Cancelled => signals::INTERRUPTED,
        _ => 1,
    };
    terminal::say(&format!("stook: {error}\n"));
    ExitCode::from(code)
}

fn run() -> Result<()> {
    let not_text = |word| wrong_call(format!("the argument {word:?} is not UTF-8"));
    let words = std::env::args_os()
        .skip(1)
        .map(|word| word.into_string().map_err(not_text))
        .collect::<Result<Vec<_>>>()?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_help = |word: &&str| ["--help", "-h"].contains(word);
    match words[..] {
        [] => Err(wrong_call(format!("name a job\n\n{}", help::overview()))),
        ["help" | "--help" | "-h"] => print(&help::overview()),
        ["--version" | "-V"] => print(concat!("stook ", env!("CARGO_PKG_VERSION"), "\n")),
        ["completions", shell] => print(&completions::script(shell)?),
        ["completions", ..] => Err(wrong_call("name one shell: stook completions bash|zsh|fish")),
        ["help", name] => print(&help::of(name)?),
        _ => {
            let links = chain::links(&words)?;
            let wants_help =
                |link: &&&[&str]| link.iter().take_while(|word| **word != "--").any(is_help);
            match links.iter().find(wants_help) {
                Some(link) => print(&help::of(link[0])?),
                None => {
                    let Chain { steps, job, call } =
                        Chain::parse(&links).map_err(|error| chain::with_hint(error, &links))?;
                    job.run(steps, call)
                }
            }
        }
    }
}
