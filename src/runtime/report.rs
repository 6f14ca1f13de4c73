//! What a job did.

use serde::Serialize;
use serde_json::{Map, Value};

use super::Context;

/// Named counts, texts and lists. Each job's page lists its keys.
#[derive(Clone, Debug, Default)]
pub struct Report(Map<String, Value>);

impl Report {
    /// The count with this key, such as `documents`.
    pub fn count(&self, key: &str) -> Option<u64> {
        self.0.get(key)?.as_u64()
    }

    /// The text with this key, such as `code_path`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// The whole report as a JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.0).expect("JSON values always serialise")
    }

    pub(crate) fn new(job: &str) -> Self {
        Self::default().with("job", job)
    }

    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.insert(key.into(), serde_json::to_value(value).expect("reports hold plain data"));
        self
    }

    pub(crate) fn into_value(self) -> Value {
        self.0.into()
    }

    pub(crate) fn timed(self, context: &Context) -> Self {
        self.with("threads", context.threads)
            .with("seconds", context.started.elapsed().as_secs_f64())
    }
}
