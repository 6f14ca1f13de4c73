//! Sets a store up with the back end of its kind.

use std::sync::Arc;

use super::bucket::Bucket;
use super::hub_commit::HubCommit;
use super::site::{Client, Site};
use super::store::Store;
use super::web::Web;
use crate::error::Result;
use crate::runtime::Context;

/// `root` is `scheme://bucket`.
pub(in crate::storage) fn connect_bucket(root: String, context: &Context) -> Result<Arc<Store>> {
    let keys = context.storage.clone();
    Store::new(context, move |notices| Ok(Arc::new(Bucket::connect(&root, &keys, notices)?)))
}

pub(in crate::storage) fn connect_site(site: Site, context: &Context) -> Result<Arc<Store>> {
    let keys = context.storage.clone();
    Store::new(context, move |notices| {
        let client = Client::new(site.clone(), &keys, notices)?;
        Ok(match site.tree {
            Some(_) => Arc::new(HubCommit::new(client)),
            None => Arc::new(Web(client)),
        })
    })
}
