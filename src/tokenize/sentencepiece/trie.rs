//! Finds the pieces that a text begins with.

use super::edges::Edges;

const NO_PIECE: u32 = u32::MAX;

/// Maps a node and a byte to the next node, and the piece that ends there.
pub(in crate::tokenize) struct Trie(Edges);

impl Trie {
    pub fn new<'a>(pieces: impl Iterator<Item = (&'a [u8], u32)>) -> Self {
        let mut pieces: Vec<_> = pieces.collect();
        // Sorted, a piece adds just the nodes that it does not share with the one before it.
        pieces.sort_unstable();
        let shared_with_previous = |i: usize| {
            let previous = if i == 0 { &[] } else { pieces[i - 1].0 };
            previous.iter().zip(pieces[i].0).take_while(|(a, b)| a == b).count()
        };
        let mut edges = Edges::new(
            (0..pieces.len()).map(|i| pieces[i].0.len() - shared_with_previous(i)).sum(),
        );
        let mut path = vec![0];
        let mut nodes = 0;
        for (i, &(text, id)) in pieces.iter().enumerate() {
            path.truncate(shared_with_previous(i) + 1);
            for (depth, &byte) in text.iter().enumerate().skip(path.len() - 1) {
                nodes += 1;
                edges.set(
                    path[depth],
                    byte.into(),
                    [nodes, if depth + 1 == text.len() { id } else { NO_PIECE }],
                );
                path.push(nodes);
            }
        }
        Self(edges)
    }

    /// The length and id of each piece that `text` begins with, shortest first.
    #[inline]
    pub fn prefixes(&self, text: &[u8]) -> impl Iterator<Item = (usize, u32)> {
        let ids = text.iter().scan(0, |node, &byte| {
            let [next, id] = self.0.get(*node, byte.into())?;
            *node = next;
            Some(id)
        });
        (1..).zip(ids).filter(|&(_, id)| id != NO_PIECE)
    }

    pub fn has_piece_starting_with(&self, byte: u8) -> bool {
        self.0.get(0, byte.into()).is_some()
    }
}
