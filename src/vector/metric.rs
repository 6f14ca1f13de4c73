//! How the distance between two vectors is measured.

use serde::{Deserialize, Serialize};

use crate::options::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Metric {
    L2,
    Cosine,
    Dot,
}

impl Metric {
    pub fn of(settings: &Settings) -> Self {
        [Self::L2, Self::Cosine, Self::Dot][settings.choice("metric")]
    }

    pub fn name(self) -> &'static str {
        ["l2", "cosine", "dot"][self as usize]
    }
}
