//! The options of every job that gives rows.

use crate::options::{Kind, OUTPUT, Spec};

pub(crate) const ROWS_OUTPUT: Spec = Spec {
    help: "A file with a format's extension, a folder, or a dataset named `.lance`. Default: a stream; on the command line, standard output",
    ..OUTPUT
};
pub(crate) const PARTITION_BY: Spec =
    Spec::new("partition_by", Kind::List, "Columns whose values become `key=value` folders");
pub(crate) const FILE_SIZE: Spec = Spec::new(
    "file_size",
    Kind::Bytes,
    "Start a new file in the folder before one grows past this. Default: 512MiB",
);
pub(crate) const BATCH_SIZE: Spec =
    Spec::new("batch_size", Kind::Count, "Rows in each batch but the last");
pub(crate) const BATCH_BYTES: Spec = Spec::new(
    "batch_bytes",
    Kind::Bytes,
    "The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set",
);
