//! A job's report as one HTML page that needs nothing else.

mod chart;
mod document;
mod text;

pub(crate) use document::{Page, REPORT, Section};
