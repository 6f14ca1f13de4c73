//! stook's jobs for C++, by `cxx`. A failure throws `rust::Error`.

mod callbacks;
mod handles;
mod jobs;

use handles::{Batch, Batches, Dataset, Loader, Options, Report, Tensor};
use jobs::*;

#[cxx::bridge(namespace = "stook::bridge")]
mod ffi {
    #[namespace = ""]
    extern "C++" {
        include!("stook/arrow.h");
        type ArrowArray;
        type ArrowSchema;
        type ArrowArrayStream;
    }

    /// How far one stage of a job has come.
    struct Progress {
        /// What is being done, such as `open` or `pack`.
        stage: String,
        /// What `done` and `total` count.
        unit: String,
        done: u64,
        /// -1 where it is not known.
        total: i64,
        /// NaN unless the stage trains.
        loss: f64,
    }

    unsafe extern "C++" {
        include!("stook/bridge.hpp");

        type Observer;
        fn progress(self: &Observer, progress: &Progress) -> Result<()>;
        fn warning(self: &Observer, message: &CxxString) -> Result<()>;

        type Transform;
        unsafe fn apply(
            self: &Transform,
            batch: *mut ArrowArray,
            schema: *mut ArrowSchema,
            out: *mut ArrowArray,
            out_schema: *mut ArrowSchema,
        ) -> Result<()>;
    }

    extern "Rust" {
        type Options;
        fn options() -> Box<Options>;
        /// A list splits at top-level commas.
        unsafe fn set<'a>(self: &'a mut Options, name: &str, value: &str) -> &'a mut Options;
        /// Adds one item to a list.
        unsafe fn append<'a>(self: &'a mut Options, name: &str, item: &str) -> &'a mut Options;
        /// The calls that are given these options tell it their progress and warnings.
        fn observe(self: &mut Options, observer: SharedPtr<Observer>) -> Result<()>;
        /// Stops the calls that were given these options. Safe on any thread.
        fn cancel(self: &Options);

        type Report;
        /// 0 if there is no such count.
        fn count(self: &Report, key: &str) -> u64;
        fn json(self: &Report) -> String;

        type Dataset;
        fn open(uris: Vec<String>, options: &Options) -> Result<Box<Dataset>>;
        /// Takes the stream over.
        unsafe fn from_arrow(
            stream: *mut ArrowArrayStream,
            options: &Options,
        ) -> Result<Box<Dataset>>;
        /// This dataset, and then the step of this name.
        fn then(self: &Dataset, step: &str, options: &Options) -> Result<Box<Dataset>>;
        /// This dataset with `transform` applied to each batch, on the worker threads. If `schema` is
        /// null, it is called here on an empty batch to find its columns.
        unsafe fn transform(
            self: &Dataset,
            transform: SharedPtr<Transform>,
            schema: *const ArrowSchema,
        ) -> Result<Box<Dataset>>;

        type Batches;
        /// False at the end. The caller releases what it is given.
        unsafe fn next(
            self: &mut Batches,
            array: *mut ArrowArray,
            schema: *mut ArrowSchema,
        ) -> Result<bool>;
        /// Empty until the rows have ended.
        fn report(self: &Batches) -> Box<Report>;

        fn info(dataset: &Dataset, options: &Options) -> Result<Box<Report>>;
        fn scan(dataset: &Dataset, options: &Options) -> Result<Box<Batches>>;
        fn take(dataset: &Dataset, row_ids: &[u64], options: &Options) -> Result<Box<Batches>>;
        fn stats(dataset: &Dataset, options: &Options) -> Result<Box<Report>>;
        fn sample(dataset: &Dataset, options: &Options) -> Result<Box<Report>>;
        fn pack(dataset: &Dataset, options: &Options) -> Result<Box<Report>>;
        fn verify(uri: &str, options: &Options) -> Result<Box<Report>>;
        fn show(uri: &str, options: &Options) -> Result<Box<Report>>;
        fn mark(uri: &str, options: &Options) -> Result<Box<Report>>;
        /// The option `output` says where the model goes.
        fn cluster(dataset: &Dataset, options: &Options) -> Result<Box<Report>>;
        fn assign(dataset: &Dataset, options: &Options) -> Result<Box<Batches>>;
        fn index(codes: &Dataset, options: &Options) -> Result<Box<Report>>;
        fn dedup(dataset: &Dataset, options: &Options) -> Result<Box<Batches>>;
        fn load(dataset: &Dataset, options: &Options) -> Result<Box<Loader>>;
        /// Loads a mixture, with the option `weights`.
        fn load_mixture(datasets: &[Box<Dataset>], options: &Options) -> Result<Box<Loader>>;

        type Loader;
        /// The batches that this rank has left in the epoch.
        fn steps(self: &mut Loader) -> Result<u64>;
        /// It fails once `steps` is 0.
        fn next_batch(self: &mut Loader) -> Result<Box<Batch>>;
        fn set_epoch(self: &mut Loader, epoch: u64);
        fn state(self: &mut Loader) -> Result<String>;
        fn state_after(self: &mut Loader, steps: u64) -> Result<String>;
        fn restore(self: &mut Loader, state: &str) -> Result<()>;

        type Batch;
        fn rows(self: &Batch) -> usize;
        fn tensor(self: &Batch, name: &str) -> Result<Box<Tensor>>;
        /// The caller releases what it is given.
        unsafe fn to_arrow(
            self: &Batch,
            array: *mut ArrowArray,
            schema: *mut ArrowSchema,
        ) -> Result<()>;

        type Tensor;
        fn bytes(self: &Tensor) -> &[u8];
        fn shape(self: &Tensor) -> &[i64];
        /// As Arrow names it, such as `Int64`.
        fn item_type(self: &Tensor) -> String;
    }
}
