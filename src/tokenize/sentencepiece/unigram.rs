//! SentencePiece Unigram: the split with the highest total score.
//!
//! The reference adds f32 scores along the whole text, so rounding lets a word's split depend on
//! what came before it. This keeps the same running sum. It caches a word's ids only if they win
//! by more than rounding can move, and otherwise caches the few edges that are in the race.

use std::sync::Arc;

use super::proto::{ModelFile, PieceKind};
use super::segmenter::Segmenter;
use super::trie::Trie;
use super::vocabulary::{Matchable, Unknown, char_len};
use crate::error::Result;
use crate::runtime::Cancel;
use crate::tokenize::model::Id;
use crate::tokenize::words::{Cache, LONGEST_CACHED, WordModel};

/// Past this magnitude the reference restarts its sum at zero.
const RESTART: f32 = 100_000.0;
/// Twice the largest rounding error of one addition below [`RESTART`], for two rival paths.
const ROUNDING_PER_STEP: f64 = 1.0 / 128.0;
const UNREACHED: (f32, u32) = (0.0, u32::MAX);

pub(super) struct Unigram {
    trie: Trie,
    /// By id.
    scores: Vec<f32>,
    lengths: Vec<u16>,
    /// The id on edges over unknown characters, which no match can have.
    unknown_edge: u32,
    unknown: Unknown,
    /// The most that one step can move the sum.
    largest_step: f32,
}

impl Unigram {
    pub fn new(file: &ModelFile, pieces: &[Matchable], unknown: Unknown) -> Self {
        let normal = file.pieces.iter().filter(|piece| piece.kind == PieceKind::Normal);
        let unknown_score = normal.fold(f32::MAX, |lowest, piece| lowest.min(piece.score)) - 10.0;
        let mut scores = vec![unknown_score; file.pieces.len()];
        let mut lengths = vec![0; file.pieces.len()];
        let usable = || pieces.iter().filter(|piece| piece.piece.kind != PieceKind::Unused);
        for &Matchable { id, ref spelling, piece } in usable() {
            lengths[id as usize] = spelling.len() as u16;
            scores[id as usize] = match piece.kind {
                PieceKind::UserDefined => (0.1 * (piece.text.len() - 1) as f64) as f32,
                _ => piece.score,
            };
        }
        Self {
            trie: Trie::new(usable().map(|piece| (piece.spelling.as_bytes(), piece.id))),
            largest_step: scores.iter().fold(0.0, |largest, score| score.abs().max(largest)),
            unknown_edge: match &unknown {
                Unknown::Token(id) => *id,
                Unknown::Bytes { ids, .. } => ids[0],
            },
            scores,
            lengths,
            unknown,
        }
    }

    /// Visits the end and id of each edge from `start`, in the reference's order.
    #[inline]
    fn edges_from(&self, word: &[u8], start: usize, mut visit: impl FnMut(usize, u32)) {
        let character = char_len(word[start]);
        let mut is_known = false;
        for (len, id) in self.trie.prefixes(&word[start..]) {
            is_known |= len == character;
            visit(start + len, id);
        }
        if !is_known {
            visit(start + character, self.unknown_edge);
        }
    }

    /// The sum stays clear of a restart throughout a word if it starts below this magnitude.
    fn calm_below(&self, word_len: usize) -> f32 {
        RESTART - 1.0 - word_len as f32 * (self.largest_step + 1.0)
    }
}

pub(super) struct Viterbi {
    model: Arc<Unigram>,
    sum: f32,
    calm_for_short_words: f32,
    /// For each position, the best sum and the id of the edge that gave it.
    best: Vec<(f32, u32)>,
    edges: Vec<Edge>,
    exact_sums: Vec<[f64; 2]>,
}

#[derive(Clone, Copy)]
struct Edge {
    start: usize,
    end: usize,
    id: u32,
}

impl Viterbi {
    pub fn new(model: Arc<Unigram>) -> Self {
        let calm_for_short_words = model.calm_below(16);
        Self {
            model,
            sum: 0.0,
            calm_for_short_words,
            best: Vec::new(),
            edges: Vec::new(),
            exact_sums: Vec::new(),
        }
    }

    /// The reference's algorithm, step for step: the plain twin of the cached path.
    fn search<T: Id>(&mut self, word: &[u8], out: &mut Vec<T>, cancel: &Cancel) -> Result<()> {
        self.begin(word);
        let mut start = 0;
        let mut frontier = 0;
        while start < word.len() {
            cancel.check()?;
            let here = self.best[start].0;
            if here.abs() > RESTART {
                for best in &mut self.best[start..=frontier.max(start)] {
                    best.0 -= here;
                }
            }
            self.model.edges_from(word, start, |end, id| {
                relax(&mut self.best, &self.model.scores, Edge { start, end, id });
                frontier = frontier.max(end);
            });
            start += char_len(word[start]);
        }
        self.finish(word, out);
        Ok(())
    }

    fn begin(&mut self, word: &[u8]) {
        self.best.clear();
        self.best.resize(word.len() + 1, UNREACHED);
        self.best[0].0 = self.sum;
    }

    fn finish<T: Id>(&mut self, word: &[u8], out: &mut Vec<T>) {
        let first = out.len();
        let mut end = word.len();
        self.sum = self.best[end].0;
        while end > 0 {
            let id = self.best[end].1;
            if id == self.model.unknown_edge {
                let start = word[..end].iter().rposition(|byte| byte & 0xC0 != 0x80).unwrap_or(0);
                let before = out.len();
                self.model.unknown.append(&word[start..end], out);
                out[before..].reverse();
                end = start;
            } else {
                out.push(T::narrow(id));
                end -= self.model.lengths[id as usize] as usize;
            }
        }
        out[first..].reverse();
    }

    /// Leaves in `edges` those on a path that rounding could make the best.
    fn find_contenders(&mut self, word: &[u8]) {
        let model = &*self.model;
        let edges = &mut self.edges;
        let sums = &mut self.exact_sums;
        edges.clear();
        let mut start = 0;
        let mut characters = 0.0;
        while start < word.len() {
            model.edges_from(word, start, |end, id| edges.push(Edge { start, end, id }));
            start += char_len(word[start]);
            characters += 1.0;
        }
        // The best sums from the word's start to each position, and from there to its end.
        sums.clear();
        sums.resize(word.len() + 1, [f64::NEG_INFINITY; 2]);
        (sums[0][0], sums[word.len()][1]) = (0.0, 0.0);
        let score = |edge: &Edge| f64::from(model.scores[edge.id as usize]);
        for edge in edges.iter() {
            sums[edge.end][0] = sums[edge.end][0].max(sums[edge.start][0] + score(edge));
        }
        for edge in edges.iter().rev() {
            sums[edge.start][1] = sums[edge.start][1].max(sums[edge.end][1] + score(edge));
        }
        let lowest = sums[0][1] - (characters + 1.0) * ROUNDING_PER_STEP;
        edges.retain(|edge| sums[edge.start][0] + score(edge) + sums[edge.end][1] >= lowest);
    }

    /// Appends what the cache is to hold for a word, and says whether that is plain ids.
    fn analyse<T: Id>(&mut self, word: &[u8], entry: &mut Vec<T>) -> bool {
        self.find_contenders(word);
        let spells_bytes = |edge: &Edge| {
            edge.id == self.model.unknown_edge
                && matches!(self.model.unknown, Unknown::Bytes { .. })
        };
        let is_plain = self.edges.windows(2).all(|pair| pair[0].end == pair[1].start)
            && !self.edges.iter().any(spells_bytes);
        for edge in &self.edges {
            if !is_plain {
                entry.push(T::narrow((edge.start << 8 | edge.end) as u32));
            }
            entry.push(T::narrow(edge.id));
        }
        is_plain
    }

    fn replay<T: Id>(&mut self, word: &[u8], entry: &[T], is_plain: bool, out: &mut Vec<T>) {
        if is_plain {
            self.add(entry);
            return out.extend_from_slice(entry);
        }
        self.begin(word);
        for &[span, id] in entry.as_chunks().0 {
            let span = span.into() as usize;
            relax(
                &mut self.best,
                &self.model.scores,
                Edge { start: span >> 8, end: span & 0xFF, id: id.into() },
            );
        }
        self.finish(word, out);
    }

    #[inline(always)]
    fn add<T: Id>(&mut self, ids: &[T]) {
        self.sum =
            ids.iter().fold(self.sum, |sum, &id| sum + self.model.scores[id.into() as usize]);
    }
}

/// On a tie the earlier edge stays.
#[inline(always)]
fn relax(best: &mut [(f32, u32)], scores: &[f32], edge: Edge) {
    let sum = best[edge.start].0 + scores[edge.id as usize];
    let rival = &mut best[edge.end];
    if rival.1 == UNREACHED.1 || sum > rival.0 {
        *rival = (sum, edge.id);
    }
}

impl<T: Id> Segmenter<T> for Viterbi {
    fn begin_text(&mut self) {
        self.sum = 0.0;
    }
}

impl<T: Id> WordModel<T> for Viterbi {
    const SEES_HITS: bool = true;

    #[inline(always)]
    fn accept(&mut self, ids: &[T]) -> bool {
        let is_calm = self.sum.abs() < self.calm_for_short_words;
        if is_calm {
            self.add(ids);
        }
        is_calm
    }

    #[inline(never)]
    fn resolve(
        &mut self,
        word: &[u8],
        cache: &mut Cache<T>,
        out: &mut Vec<T>,
        cancel: &Cancel,
    ) -> Result<()> {
        if word.len() > LONGEST_CACHED || self.sum.abs() >= self.model.calm_below(word.len()) {
            return self.search(word, out, cancel);
        }
        if let Some((entry, is_plain)) = cache.get(word) {
            self.replay(word, entry, is_plain, out);
        } else {
            let mut entry = Vec::with_capacity(2 * word.len());
            let is_plain = self.analyse(word, &mut entry);
            cache.put(word, &entry, is_plain);
            self.replay(word, &entry, is_plain, out);
        }
        Ok(())
    }
}
