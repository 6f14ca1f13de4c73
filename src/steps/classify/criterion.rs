//! Which rows stay: the options `labels` and `threshold`.

use crate::error::{Error, Result, quoted};
use crate::options::Settings;
use crate::text::fasttext::{Model, Prediction};

/// An error lists no more of a model's labels than this.
const MOST_LISTED: usize = 200;
const FEW: usize = 20;

pub(super) struct Criterion {
    /// Without repeats.
    pub labels: Vec<usize>,
    threshold: Option<f32>,
}

impl Criterion {
    pub fn new(settings: &Settings, model: &Model) -> Result<Self> {
        let mut labels = Vec::new();
        for name in settings.list("labels") {
            let label = model.find_label(name).ok_or_else(|| no_such_label(name, model))?;
            if !labels.contains(&label) {
                labels.push(label);
            }
        }
        let threshold = settings.fraction("threshold").map(|threshold| threshold as f32);
        Ok(Self { labels, threshold })
    }

    /// Why a row goes, if it does. `labels` are those that the prediction was asked for.
    pub fn reason(&self, prediction: Option<&Prediction>) -> Option<&'static str> {
        let Some(prediction) = prediction else { return Some("no text") };
        let is_wanted = self.labels.is_empty() || self.labels.contains(&prediction.label);
        let stays = match self.threshold {
            None => is_wanted,
            Some(least) if self.labels.is_empty() => prediction.score >= least,
            Some(least) => prediction.asked.iter().any(|&score| score >= least),
        };
        (!stays).then_some(if is_wanted { "low score" } else { "other label" })
    }
}

fn no_such_label(name: &str, model: &Model) -> Error {
    let bare = name.trim_start_matches("__label__").to_lowercase();
    let likeness = |label: &&str| strsim::jaro_winkler(&bare, &label.to_lowercase());
    let nearest = model.labels().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint = nearest.filter(|label| likeness(label) > 0.8);
    let hint = hint.map(|label| format!(" (did you mean {label:?}?)")).unwrap_or_default();
    let unknown = format!("option labels: the model has no label {name:?}{hint}");
    // A long list would bury the hint.
    if !hint.is_empty() && model.labels().len() > FEW {
        return Error::argument(unknown);
    }
    let listed = quoted(model.labels().take(MOST_LISTED));
    let known = match model.labels().len() {
        count if count > MOST_LISTED => format!("the most frequent of its {count} are {listed}"),
        _ => format!("it has {listed}"),
    };
    Error::argument(format!("{unknown}; {known}"))
}
