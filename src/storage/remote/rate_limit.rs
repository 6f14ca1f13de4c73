//! Pauses that a server asks for. One answer holds back every request of its store.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode, header};
use tokio::time::Instant;

use crate::runtime::lock;

/// Headers count whole seconds, so the limit may last a little longer than they say.
const ROUNDING: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Pause {
    end: Mutex<Option<Instant>>,
}

impl Pause {
    /// Whether this begins a pause, and does not just prolong one.
    pub fn hold_for(&self, time: Duration) -> bool {
        let now = Instant::now();
        let mut end = lock(&self.end);
        let is_new = end.is_none_or(|end| end <= now);
        *end = end.max(Some(now + time + ROUNDING));
        is_new
    }

    pub async fn wait(&self) {
        while let Some(end) = self.coming_end() {
            tokio::time::sleep_until(end).await;
        }
    }

    fn coming_end(&self) -> Option<Instant> {
        lock(&self.end).filter(|end| *end > Instant::now())
    }
}

/// How long an answer asks us to stay away, if it does.
pub(super) fn asked_pause(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let retry_after = texts(headers, header::RETRY_AFTER.as_str()).find_map(retry_after);
    let pause = match status {
        StatusCode::TOO_MANY_REQUESTS => {
            let limits = texts(headers, "ratelimit").flat_map(|list| list.split(','));
            limits.filter_map(time_to_reset).max().max(retry_after)
        }
        StatusCode::SERVICE_UNAVAILABLE => retry_after,
        _ => None,
    };
    pause.filter(|pause| !pause.is_zero())
}

fn texts<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
}

/// From seconds, or a date.
fn retry_after(value: &str) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = chrono::DateTime::parse_from_rfc2822(value).ok()?;
    SystemTime::from(date).duration_since(SystemTime::now()).ok()
}

/// From a limit that is used up, such as `"resolvers";r=0;t=55`: `r` requests are left for `t` seconds.
fn time_to_reset(limit: &str) -> Option<Duration> {
    let number = |wanted: &str| {
        let mut parameters = limit.split(';').filter_map(|parameter| parameter.split_once('='));
        let (_, value) = parameters.find(|(name, _)| name.trim() == wanted)?;
        value.trim().parse::<u64>().ok()
    };
    match number("r")? {
        0 => number("t").map(Duration::from_secs),
        _ => None,
    }
}
