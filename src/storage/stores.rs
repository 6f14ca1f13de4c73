//! The remote stores that one call has reached, so that each is set up once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::location::Location;
use super::remote::{Object, Store};
use crate::error::Result;
use crate::runtime::{Context, lock};

pub(crate) struct Stores<'a> {
    pub context: &'a Context,
    known: Mutex<HashMap<String, (String, Arc<Store>)>>,
}

impl<'a> Stores<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, known: Mutex::default() }
    }

    /// A key in the store known as `name`. `connect` gives a new one, with the root that messages show.
    pub(super) fn within(
        &self,
        name: &str,
        key: &str,
        connect: impl FnOnce() -> Result<(String, Arc<Store>)>,
    ) -> Result<Location> {
        let mut known = lock(&self.known);
        if !known.contains_key(name) {
            known.insert(name.into(), connect()?);
        }
        let (root, store) = &known[name];
        let key = key.trim_end_matches('/');
        let text = if key.is_empty() { root.clone() } else { format!("{root}/{key}") };
        Ok(Location::remote(text, Object { store: store.clone(), key: key.into() }))
    }
}
