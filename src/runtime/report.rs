//! What a job did.

use serde::Serialize;
use serde_json::{Map, Value};

use super::context::Context;

/// Named counts, texts and lists. Each job's page lists its keys.
#[derive(Clone, Debug, Default)]
pub struct Report(Map<String, Value>);

impl Report {
    /// The count with this key, such as `documents`.
    pub fn count(&self, key: &str) -> Option<u64> {
        self.0.get(key)?.as_u64()
    }

    /// The number with this key, whole or not, such as `seconds`.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.0.get(key)?.as_f64()
    }

    /// The text with this key, such as `code_path`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// The whole report as a JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.0).expect("JSON values always serialise")
    }

    pub(crate) fn numbers(&self, key: &str) -> Vec<f64> {
        let list = self.0.get(key).and_then(Value::as_array);
        list.into_iter().flatten().filter_map(Value::as_f64).collect()
    }

    pub(crate) fn new(job: &str) -> Self {
        Self::default().with("job", job)
    }

    pub(crate) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.insert(key.into(), serde_json::to_value(value).expect("reports hold plain data"));
        self
    }

    /// Adds the counts and lists of a later stretch of the same job.
    pub(crate) fn plus(mut self, later: Self) -> Self {
        for (key, value) in later.0 {
            match (self.0.get_mut(&key), value) {
                (Some(Value::Array(all)), Value::Array(more)) => {
                    let new: Vec<Value> =
                        more.into_iter().filter(|item| !all.contains(item)).collect();
                    all.extend(new);
                }
                (Some(sum), more) if key.ends_with("rows") => {
                    *sum = (sum.as_u64().unwrap_or(0) + more.as_u64().unwrap_or(0)).into()
                }
                (_, value) => {
                    self.0.insert(key, value);
                }
            }
        }
        self
    }

    /// What a resumed job needs of it, which is all but how the run went.
    pub(crate) fn lasting(&self) -> Map<String, Value> {
        self.0
            .clone()
            .into_iter()
            .filter(|(key, _)| !["threads", "seconds", "code_path"].contains(&&**key))
            .collect()
    }

    pub(crate) fn resumed(lasting: Map<String, Value>) -> Self {
        Self(lasting)
    }

    pub(crate) fn into_value(self) -> Value {
        self.0.into()
    }

    pub(crate) fn timed(self, context: &Context) -> Self {
        self.with("threads", context.threads)
            .with("seconds", context.started.elapsed().as_secs_f64())
    }
}
