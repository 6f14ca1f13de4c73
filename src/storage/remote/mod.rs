//! Stores across the network. Calls block; the requests run on a runtime that the store owns.

mod aws;
mod azure;
mod backend;
mod bucket;
mod connect;
mod errors;
mod google;
mod hub_commit;
mod keys;
mod notices;
mod prefetch;
mod rate_limit;
mod reactor;
mod renewing;
mod retry;
mod site;
mod store;
mod transport;
mod upload;
mod web;

pub(super) use backend::Listed;
pub(super) use connect::{connect_bucket, connect_site};
pub(super) use errors::not_the_hub;
pub(super) use keys::{given, is_true};
pub(super) use prefetch::Prefetch;
pub(super) use site::Site;
pub(super) use store::{Object, Store};
pub(super) use upload::Upload;
