//! Datasets on the hub: `hf://datasets/owner/name[@revision][/path]`.

use percent_encoding::percent_decode_str;

use super::{info, is_plain, site, splits};
use crate::error::{At, Error, Result};
use crate::storage::remote::Site;
use crate::storage::{File, Location, Stores};

pub(crate) const PREFIX: &str = "hf://datasets/";

pub(crate) struct Repository {
    /// `owner/name`.
    pub name: String,
    /// Whether the URL names the whole of it, and not a path inside.
    pub is_whole: bool,
    commit: String,
}

/// The location, pinned to a commit. `rest` is the URL after `hf://`.
pub(crate) fn locate(
    rest: &str,
    revision: Option<&str>,
    stores: &Stores,
) -> Result<(Location, Repository)> {
    let malformed =
        || Error::argument(format!("hf://{rest}: expected {PREFIX}owner/name[@revision][/path]"));
    let mut words = rest.strip_prefix("datasets/").ok_or_else(malformed)?.splitn(3, '/');
    let (owner, name, path) = (
        words.next().unwrap_or_default(),
        words.next().ok_or_else(malformed)?,
        words.next().unwrap_or_default(),
    );
    let (name, in_url) = name.split_once('@').map_or((name, None), |(name, at)| {
        (name, Some(percent_decode_str(at).decode_utf8_lossy()))
    });
    let name =
        Some(format!("{owner}/{name}")).filter(|name| is_plain(name)).ok_or_else(malformed)?;
    if revision.zip(in_url.as_deref()).is_some_and(|(given, own)| given != own) {
        return Err(Error::argument(format!("hf://{rest}: the option revision names another one")));
    }
    let revision = revision.or(in_url.as_deref()).unwrap_or("main");
    let connect = || {
        let hub = site(stores);
        let is_commit =
            revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = if is_commit {
            revision.into()
        } else {
            info(hub.clone(), &format!("datasets/{name}"), revision, stores)?.sha
        };
        let tree = Some(format!("{}/api/datasets/{name}/tree/{commit}?recursive=true", hub.base));
        let files =
            Site { base: format!("{}/datasets/{name}/resolve/{commit}", hub.base), tree, ..hub };
        Ok((format!("{PREFIX}{name}@{commit}"), stores.site(files)?))
    };
    let location = stores
        .within(&format!("{PREFIX}{name}@{revision}"), path, connect)
        .at(format_args!("{PREFIX}{name}"))?;
    let commit = location
        .as_str()
        .split('@')
        .nth(1)
        .and_then(|rest| rest.split('/').next())
        .unwrap_or_default()
        .into();
    Ok((location, Repository { name, is_whole: path.trim_matches('/').is_empty(), commit }))
}

impl Repository {
    /// The files of one subset and split, as the dataset's card or else the files' names tell.
    pub fn files(
        &self,
        root: &Location,
        subset: Option<&str>,
        split: &str,
        stores: &Stores,
    ) -> Result<Vec<(String, File)>> {
        let place = format!("{PREFIX}{}", self.name);
        let card = info(site(stores), &format!("datasets/{}", self.name), &self.commit, stores)
            .at(&place)?
            .card;
        let mut files = root.walk()?;
        let paths: Vec<&str> = files.iter().map(|(path, _)| &**path).collect();
        let mut chosen = splits::choose(&card, &paths, subset, split).at(&place)?.into_iter();
        files.retain(|_| chosen.next() == Some(true));
        Ok(files)
    }
}
