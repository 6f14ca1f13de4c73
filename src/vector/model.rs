//! Centroids and a codebook, and their folder.

use arrow_buffer::ScalarBuffer;
use serde::{Deserialize, Serialize};

use super::MODEL;
use super::backend::{Metric, WORDS};
use super::column::MOST_DIMENSIONS;
use crate::dataset::npy;
use crate::error::{At, Error, ErrorKind, Result};
use crate::options::{Options, Settings};
use crate::runtime::Context;
use crate::storage::{Location, NewFile, Stored};

const DESCRIPTION: &str = "model.json";
const CENTROIDS: &str = "centroids.npy";
const CODEBOOK: &str = "codebook.npy";

/// Centroids, and perhaps a PQ codebook. Clones share the numbers.
#[derive(Clone)]
pub struct Model {
    pub(crate) metric: Metric,
    dim: usize,
    pub(crate) centroids: ScalarBuffer<f32>,
    /// 0 without a codebook.
    subvectors: usize,
    pub(crate) codebook: ScalarBuffer<f32>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    metric: Metric,
    clusters: usize,
    dimension: usize,
    subvectors: usize,
    checksum: String,
}

impl Stored for Description {
    const FORMAT: &str = "stook-model";
    const VERSION: u64 = 1;
}

impl Model {
    /// Takes k × `dimension` numbers, and the option `metric`.
    pub fn new(centroids: Vec<f32>, dimension: usize, options: &Options) -> Result<Self> {
        Self::of(Metric::of(&Settings::new(&MODEL, options)?), dimension, centroids)
    }

    /// This model with a codebook of `subvectors` × 256 × (dimension / `subvectors`) numbers.
    pub fn with_codebook(&self, subvectors: usize, codebook: Vec<f32>) -> Result<Self> {
        if subvectors == 0
            || !self.dim.is_multiple_of(subvectors)
            || codebook.len() != WORDS * self.dim
        {
            return Err(Error::argument(format!(
                "a codebook has the shape (m, {WORDS}, {}/m)",
                self.dim
            )));
        }
        Ok(Self { subvectors, codebook: finite(codebook, "codebook")?, ..self.clone() })
    }

    /// Reads the folder that [`Self::save`] or `cluster` wrote.
    pub fn open(uri: &str, options: &Options) -> Result<Self> {
        let context = Settings::new(&MODEL, options)?.context()?;
        let _watch = context.watch();
        Self::read(uri, &context)
    }

    /// Writes `model.json`, `centroids.npy` and perhaps `codebook.npy` to a folder.
    pub fn save(&self, uri: &str, options: &Options) -> Result<()> {
        let context = Settings::new(&MODEL, options)?.context()?;
        let _watch = context.watch();
        self.write(&Location::parse(uri, &context)?, &context)
    }

    /// `l2`, `cosine` or `dot`.
    pub fn metric(&self) -> &'static str {
        self.metric.name()
    }

    /// The numbers in a vector.
    pub fn dimension(&self) -> usize {
        self.dim
    }

    /// The number of centroids.
    pub fn clusters(&self) -> usize {
        self.centroids.len() / self.dim
    }

    /// The bytes in a code. 0 without a codebook.
    pub fn subvectors(&self) -> usize {
        self.subvectors
    }

    /// One after another.
    pub fn centroids(&self) -> &[f32] {
        &self.centroids
    }

    /// Empty if there is none.
    pub fn codebook(&self) -> &[f32] {
        &self.codebook
    }

    pub(crate) fn of(metric: Metric, dim: usize, centroids: Vec<f32>) -> Result<Self> {
        if !(1..=MOST_DIMENSIONS).contains(&dim)
            || centroids.is_empty()
            || !centroids.len().is_multiple_of(dim)
        {
            return Err(Error::argument(format!(
                "centroids are one or more rows of 1 to {MOST_DIMENSIONS} numbers"
            )));
        }
        Ok(Self {
            metric,
            dim,
            centroids: finite(centroids, "centroids")?,
            subvectors: 0,
            codebook: Vec::new().into(),
        })
    }

    /// The caller's own, or else the one that an option names.
    pub(crate) fn given(
        own: Option<&Self>,
        option: &str,
        settings: &Settings,
        open: impl FnOnce(&str) -> Result<Self>,
    ) -> Result<Option<Self>> {
        match (own, settings.text(option)) {
            (Some(_), Some(_)) => {
                Err(Error::argument(format!("give a model or the option {option}, not both")))
            }
            (own, uri) => Ok(uri.map(open).transpose()?.or(own.cloned())),
        }
    }

    pub(super) fn required(
        own: Option<&Self>,
        settings: &Settings,
        context: &Context,
    ) -> Result<Self> {
        let given = Self::given(own, "model", settings, |uri| Self::read(uri, context))?;
        given.map_or_else(|| Self::read(settings.required("model")?, context), Ok)
    }

    /// Of the metric and the centroids, which are all that partitions and residuals depend on.
    pub(crate) fn centroids_checksum(&self) -> String {
        let seed = 4 * self.dim as u64 + self.metric as u64;
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64_with_seed(self.centroids.inner(), seed))
    }

    pub(super) fn checksum(&self) -> String {
        format!(
            "{}{:016x}",
            self.centroids_checksum(),
            xxhash_rust::xxh3::xxh3_64_with_seed(self.codebook.inner(), self.subvectors as u64)
        )
    }

    pub(super) fn open_or_centroids(uri: &str, metric: Metric, context: &Context) -> Result<Self> {
        if !uri.to_ascii_lowercase().ends_with(".npy") {
            return Self::read(uri, context);
        }
        let location = Location::parse(uri, context)?;
        let (values, shape) = floats(&location)?;
        Self::of(metric, shape.iter().skip(1).product::<u64>() as usize, values).at(location)
    }

    pub(crate) fn read(uri: &str, context: &Context) -> Result<Self> {
        let folder = Location::parse(uri, context)?;
        let described = Description::load(&folder.join(DESCRIPTION))?;
        let own = described.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("{folder}: there is no {DESCRIPTION} (make a model with cluster)"),
            )
        })?;
        let mut model = Self::of(own.metric, own.dimension, floats(&folder.join(CENTROIDS))?.0);
        if own.subvectors > 0 {
            let codebook = floats(&folder.join(CODEBOOK))?.0;
            model = model.and_then(|model| model.with_codebook(own.subvectors, codebook));
        }
        let damaged = || {
            Error::data(format!(
                "{folder}: its arrays do not fit its {DESCRIPTION} (give changed centroids as init)"
            ))
        };
        model.ok().filter(|model| model.checksum() == own.checksum).ok_or_else(damaged)
    }

    pub(super) fn check_free(folder: &Location, context: &Context) -> Result<()> {
        [DESCRIPTION, CENTROIDS, CODEBOOK]
            .iter()
            .try_for_each(|name| NewFile::check_free(&folder.join(name), context))
    }

    /// The description comes last, and its checksum refuses any mix of two models' files.
    pub(super) fn write(&self, folder: &Location, context: &Context) -> Result<()> {
        // It keeps other jobs out until the end.
        let mut last = NewFile::alone(&folder.join(DESCRIPTION), context)?;
        Self::check_free(folder, context)?;
        let (clusters, dimension, subvectors) = (self.clusters(), self.dim, self.subvectors);
        folder
            .join(CENTROIDS)
            .write(&npy::of_floats(&self.centroids, &[clusters, dimension]), folder)?;
        match dimension.checked_div(subvectors) {
            Some(width) => folder
                .join(CODEBOOK)
                .write(&npy::of_floats(&self.codebook, &[subvectors, WORDS, width]), folder),
            None => folder.join(CODEBOOK).remove_file(),
        }?;
        let description = Description {
            metric: self.metric,
            clusters,
            dimension,
            subvectors,
            checksum: self.checksum(),
        };
        last.write(&description.to_bytes())?;
        last.commit()?;
        folder.sync_folder()
    }
}

fn finite(values: Vec<f32>, name: &str) -> Result<ScalarBuffer<f32>> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(place) => Err(Error::argument(format!("number {place} of the {name} is not finite"))),
        None => Ok(values.into()),
    }
}

fn floats(file: &Location) -> Result<(Vec<f32>, Vec<u64>)> {
    let bytes = file
        .read_if_present()?
        .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{file}: the file is missing")))?;
    npy::floats(bytes).at(file)
}
