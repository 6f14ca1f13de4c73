//! S3's settings: the `storage` option, then the AWS variables, then the profile.

mod connect;
mod key_sources;
mod profile;

pub(super) use connect::{Relocation, connect};
