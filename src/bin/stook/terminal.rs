//! Progress bars and warnings on standard error.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use stook::{Options, Progress};

/// The report has them all.
const MOST_WARNINGS: usize = 20;

pub fn say(text: &str) {
    // With standard error gone, there is nowhere to complain.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Its bar shows only on a terminal.
pub struct Terminal(ProgressBar);

impl Terminal {
    pub fn new(is_hidden: bool) -> Self {
        Self(if is_hidden { ProgressBar::hidden() } else { ProgressBar::no_length() })
    }

    pub fn watch(&self, options: Options) -> Options {
        let bar = self.0.clone();
        let for_log = self.0.clone();
        let warnings = AtomicUsize::new(0);
        let options = options.on_progress(move |progress| {
            draw(&bar, progress);
            Ok(())
        });
        options.on_log(move |message| {
            match warnings.fetch_add(1, Ordering::Relaxed) {
                ..MOST_WARNINGS => for_log.suspend(|| say(&format!("warning: {message}\n"))),
                MOST_WARNINGS => for_log.suspend(|| {
                    say("warning: no more are shown; --json names all that was skipped\n")
                }),
                _ => {}
            }
            Ok(())
        })
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

fn draw(bar: &ProgressBar, progress: &Progress) {
    if bar.prefix() != progress.stage {
        let template = match (progress.unit, progress.total) {
            ("bytes", Some(_)) => {
                "{prefix} {wide_bar} {percent}% of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left"
            }
            ("bytes", None) => "{prefix} {spinner} {decimal_bytes}, {decimal_bytes_per_sec}",
            (_, Some(_)) => "{prefix} {wide_bar} {human_pos}/{human_len} {msg}, {eta} left",
            (_, None) => "{prefix} {spinner} {human_pos} {msg}",
        };
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        bar.update(|state| state.set_len(progress.total.unwrap_or(0)));
        bar.reset();
        bar.set_prefix(progress.stage);
        bar.set_message(progress.unit);
    }
    if let Some(loss) = progress.loss {
        bar.set_message(format!("{}, error {loss:.6}", progress.unit));
    }
    bar.set_position(progress.done);
}
