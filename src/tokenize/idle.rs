//! Encoders that wait for the next call.

use std::sync::Mutex;

use super::model::Encoder;

/// Encoders with warm caches, kept between calls, each with its `special_tokens`.
#[derive(Default)]
pub(super) struct IdleEncoders(Mutex<Vec<Idle>>);

type Idle = (Vec<String>, Box<dyn Encoder<u32>>);

impl IdleEncoders {
    // Neither waits for the lock, which may stay held in a forked child.
    pub fn take(&self, special_tokens: &[String]) -> Option<Box<dyn Encoder<u32>>> {
        let mut idle = self.0.try_lock().ok()?;
        idle.retain(|(other, _)| other == special_tokens);
        idle.pop().map(|(_, encoder)| encoder)
    }

    pub fn give_back(&self, special_tokens: &[String], encoder: Box<dyn Encoder<u32>>) {
        if let Ok(mut idle) = self.0.try_lock() {
            idle.push((special_tokens.to_vec(), encoder));
        }
    }
}
