//! An output's format and compression, from the options and the file's name.

use crate::error::{Error, Result, quoted};
use crate::formats::without_packing;
use crate::options::{Kind, Settings, Spec};
use crate::runtime::Monitor;

pub(crate) const OUTPUT_FORMAT: Spec = Spec::new(
    "output_format",
    Kind::Choice(&FORMAT_NAMES),
    "`arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder, `jsonl` on standard output",
);

pub(crate) const COMPRESSION: Spec = Spec::new(
    "compression",
    Kind::Choice(&["none", "gzip", "zstd", "snappy", "lz4", "brotli", "xz", "bzip2"]),
    "How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`",
);

pub(crate) const ESCAPE_FORMULAS: Spec = Spec::new(
    "escape_formulas",
    Kind::Bool,
    "In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula",
)
.default("false");

/// The compressions of text formats, each with the endings of its files. The first is the one written.
const PACKINGS: [(&str, &[&str]); 4] = [
    ("gzip", &[".gz", ".gzip"]),
    ("zstd", &[".zst", ".zstd"]),
    ("xz", &[".xz"]),
    ("bzip2", &[".bz2"]),
];

const FORMAT_NAMES: [&str; 6] = ["jsonl", "csv", "tsv", "parquet", "arrow", "arrows"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    JsonLines,
    Csv,
    Tsv,
    Parquet,
    Arrow,
    ArrowStream,
}

#[derive(Clone)]
pub(crate) struct Style {
    pub format: Format,
    pub(super) compression: String,
    pub(super) escapes_formulas: bool,
    pub(super) monitor: Monitor,
}

impl Format {
    pub fn name(self) -> &'static str {
        FORMAT_NAMES[self as usize]
    }

    fn named(name: &str) -> Option<Self> {
        [Self::JsonLines, Self::Csv, Self::Tsv, Self::Parquet, Self::Arrow, Self::ArrowStream]
            .into_iter()
            .find(|own| own.name() == name)
    }

    pub fn by_extension(file_name: &str) -> Option<Self> {
        match &*without_packing(file_name).rsplit_once('.')?.1.to_ascii_lowercase() {
            "json" | "ndjson" => Some(Self::JsonLines),
            "pq" => Some(Self::Parquet),
            "feather" | "ipc" => Some(Self::Arrow),
            name => Self::named(name),
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::JsonLines | Self::Csv | Self::Tsv)
    }
}

impl Style {
    /// `file_name` is empty where the output is no single file.
    pub fn new(settings: &Settings, file_name: &str, usual: Format) -> Result<Self> {
        let given = settings.text("output_format").and_then(Format::named);
        let by_name = Format::by_extension(file_name);
        let ending = file_name[without_packing(file_name).len()..].to_ascii_lowercase();
        let packing = PACKINGS.iter().find(|(_, endings)| endings.contains(&&*ending));
        let by_ending = packing.map(|(name, _)| *name);
        let escapes_formulas =
            settings.takes(ESCAPE_FORMULAS.name) && settings.flag(ESCAPE_FORMULAS.name);
        let format = given.or(by_name).unwrap_or(usual);
        let possible: &[&str] = match format {
            Format::Parquet => &["snappy", "none", "gzip", "zstd", "lz4", "brotli"],
            Format::Arrow | Format::ArrowStream => &["none", "zstd", "lz4"],
            _ => &["none", "gzip", "zstd", "xz", "bzip2"],
        };
        let compression = settings.text("compression").or(by_ending).unwrap_or(possible[0]);
        let is_arrow = |format| matches!(format, Format::Arrow | Format::ArrowStream);
        let problem = if by_name
            .is_some_and(|own| own != format && !(is_arrow(own) && is_arrow(format)))
        {
            format!(
                "option output_format is {}, but {file_name} is named as another format",
                format.name()
            )
        } else if !possible.contains(&compression) {
            format!(
                "option compression: {} takes {}, not {compression:?}",
                format.name(),
                quoted(possible)
            )
        } else if by_ending.is_some_and(|own| own != compression || !format.is_text()) {
            format!(
                "{file_name}: {} with compression={compression} does not end in {ending}",
                format.name()
            )
        } else if escapes_formulas && !matches!(format, Format::Csv | Format::Tsv) {
            format!("option escape_formulas is for csv and tsv, not for {}", format.name())
        } else {
            let monitor = settings.monitor.clone();
            return Ok(Self { format, compression: compression.into(), escapes_formulas, monitor });
        };
        Err(Error::argument(problem))
    }

    pub fn extension(&self) -> String {
        let packing = PACKINGS.iter().find(|(name, _)| *name == self.compression);
        let ending =
            packing.filter(|_| self.format.is_text()).map_or("", |(_, endings)| endings[0]);
        format!(".{}{ending}", self.format.name())
    }

    pub fn describe(&self) -> String {
        let formulas = if self.escapes_formulas { " escape_formulas" } else { "" };
        format!("{} {}{formulas}", self.format.name(), self.compression)
    }
}
