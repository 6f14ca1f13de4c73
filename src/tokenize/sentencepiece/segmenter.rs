//! What BPE and Unigram both implement.

use crate::tokenize::words::WordModel;

pub(super) trait Segmenter<T>: WordModel<T> + Send + 'static {
    fn begin_text(&mut self) {}
}
