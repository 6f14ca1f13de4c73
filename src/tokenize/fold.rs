//! A head start for byte-level BPE: a character's bytes become its token before merging begins.
//!
//! That spares text beyond ASCII most of its merges. It changes no id if no merge can take a part
//! of the character before it is whole, and none that takes the whole ranks before that.

use foldhash::HashMap;

use super::merge::Merges;
use super::merge_table::Merge;
use super::spellings::Spellings;

/// In the table of bytes: the vocabulary lacks this one.
pub(super) const NO_ID: u32 = u32::MAX;

/// What the merges of a vocabulary may do to its characters.
pub(super) struct Claims {
    /// By id: the lowest rank of a merge that takes the token.
    first_use: Vec<u32>,
    /// For each part of a character: the merges that join it to what is before it, and behind it.
    on_parts: [HashMap<u32, Vec<Claim>>; 2],
}

/// A merge's rank, and the nearest byte of its other token.
type Claim = (u32, u8);

impl Claims {
    pub fn new(merges: &Merges, tokens: &Spellings) -> Self {
        let is_part =
            |token: &[u8]| matches!(token, [0x80..=0xFF] | [0x80..0xC0 | 0xE0..0xF0, 0x80..0xC0]);
        let is_part: Vec<bool> = tokens.iter().map(|(_, token)| is_part(token)).collect();
        let mut first_use = vec![u32::MAX; is_part.len()];
        let [mut before, mut behind] = <[HashMap<u32, Vec<Claim>>; 2]>::default();
        for Merge { left, right, rank, .. } in merges.iter() {
            for id in [left, right] {
                first_use[id as usize] = first_use[id as usize].min(rank);
            }
            if is_part[right as usize] {
                before
                    .entry(right)
                    .or_default()
                    .extend(tokens.get(left).last().map(|&byte| (rank, byte)));
            }
            if is_part[left as usize] {
                behind
                    .entry(left)
                    .or_default()
                    .extend(tokens.get(right).first().map(|&byte| (rank, byte)));
            }
        }
        Self { first_use, on_parts: [before, behind] }
    }

    /// The fold of two or three bytes, given as ids, if they merge into one token.
    fn fold(&self, merges: &Merges, ids: &[u32]) -> Option<Fold> {
        // Each part that lies at an edge for a time, with the rank of the merge that ends this.
        let (id, rank, at_start, at_end) = match *ids {
            [a, b] => {
                let [rank, id] = merges.get(a, b)?;
                (id, rank, vec![(a, rank)], vec![(b, rank)])
            }
            [a, b, c] => match (merges.get(a, b), merges.get(b, c)) {
                (Some([first, ab]), other) if other.is_none_or(|[rival, _]| first <= rival) => {
                    let [second, id] = merges.get(ab, c)?;
                    let rank = first.max(second);
                    (id, rank, vec![(a, first), (ab, second)], vec![(c, rank)])
                }
                (_, other) => {
                    let [first, bc] = other?;
                    let [second, id] = merges.get(a, bc)?;
                    let rank = first.max(second);
                    (id, rank, vec![(a, rank)], vec![(c, first), (bc, second)])
                }
            },
            _ => return None,
        };
        (self.first_use[id as usize] > rank).then(|| Fold {
            id,
            len: ids.len(),
            not_after: rivals(&self.on_parts[0], &at_start),
            not_before: rivals(&self.on_parts[1], &at_end),
        })
    }
}

/// The neighbours that may take one of `parts` in time.
fn rivals(claims: &HashMap<u32, Vec<Claim>>, parts: &[(u32, u32)]) -> ByteSet {
    let mut set = ByteSet::default();
    for &(part, until) in parts {
        for &(rank, byte) in claims.get(&part).into_iter().flatten() {
            set.0[usize::from(byte / 64)] |= u64::from(rank <= until) << (byte % 64);
        }
    }
    set
}

#[derive(Clone, Copy, Default)]
struct ByteSet([u64; 4]);

impl ByteSet {
    #[inline]
    fn has(&self, byte: Option<&u8>) -> bool {
        byte.is_some_and(|byte| self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0)
    }
}

/// The token of a character, or of its first two bytes.
#[derive(Clone, Copy)]
struct Fold {
    id: u32,
    len: usize,
    not_after: ByteSet,
    not_before: ByteSet,
}

/// One thread's folds, for the characters of two and three bytes that it has met.
#[derive(Default)]
pub(super) struct Folds {
    places: HashMap<[u8; 3], u32>,
    all: Vec<Fold>,
}

impl Folds {
    /// Replaces the content of `symbols` with ids that merge as those of `word`'s bytes would.
    #[inline]
    pub fn spell(
        &mut self,
        word: &[u8],
        byte_ids: &[u32; 256],
        merges: &Merges,
        claims: &Claims,
        symbols: &mut Vec<u32>,
    ) {
        symbols.clear();
        let mut at = 0;
        while let Some(&byte) = word.get(at) {
            let character = match word[at..] {
                [0xC0..0xE0, second, ..] => Some([byte, second, 0]),
                [0xE0..0xF0, second, third, ..] => Some([byte, second, third]),
                _ => None,
            };
            let fold = character.and_then(|own| self.of(own, byte_ids, merges, claims));
            let (id, len) = match fold {
                Some(fold)
                    if !fold.not_after.has(word[..at].last())
                        && !fold.not_before.has(word.get(at + fold.len)) =>
                {
                    (fold.id, fold.len)
                }
                _ => (byte_ids[byte as usize], 1),
            };
            if id == NO_ID {
                // The reference drops such a byte, which gives others new neighbours.
                symbols.clear();
                let ids = word.iter().map(|&byte| byte_ids[byte as usize]);
                return symbols.extend(ids.filter(|&id| id != NO_ID));
            }
            symbols.push(id);
            at += len;
        }
    }

    #[inline]
    fn of(
        &mut self,
        character: [u8; 3],
        byte_ids: &[u32; 256],
        merges: &Merges,
        claims: &Claims,
    ) -> Option<&Fold> {
        let place = *self.places.entry(character).or_insert_with(|| {
            let ids = character.map(|byte| byte_ids[byte as usize]);
            let len = character[0].leading_ones() as usize;
            let mut lengths = (2..=len).rev().filter(|&len| !ids[..len].contains(&NO_ID));
            let Some(fold) = lengths.find_map(|len| claims.fold(merges, &ids[..len])) else {
                return u32::MAX;
            };
            self.all.push(fold);
            self.all.len() as u32 - 1
        });
        self.all.get(place as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Cancel;
    use crate::runtime::random::Random;

    #[test]
    fn folding_changes_no_id() {
        let letters: Vec<char> = " aéè\u{4E00}\u{4E01}\u{4E40}\u{5E00}😀".chars().collect();
        let byte_ids = std::array::from_fn(|byte| byte as u32);
        let mut random = Random::new(6);
        let mut spared = 0;
        for round in 0..400 {
            let mut word =
                || -> String { (0..=random.below(6)).map(|_| random.pick(&letters)).collect() };
            let words: Vec<String> = (0..60).map(|_| word()).collect();
            // As training would make them, but in every other round with ranks in any order.
            let mut tokens = Spellings::with_capacity(400).unwrap();
            (0..=u8::MAX).for_each(|byte| assert!(tokens.push(&[byte])));
            let mut learnt = Vec::new();
            let mut merges = Merges::new(&learnt);
            let merged = |merges: &Merges, mut symbols: Vec<u32>| {
                merges.apply(&mut symbols, &Cancel::new()).unwrap();
                symbols
            };
            for (rank, word) in (0..40).zip(&words) {
                let symbols = merged(&merges, word.bytes().map(u32::from).collect());
                let at = random.below(symbols.len() as u64) as usize;
                let Some(&[left, right]) = symbols.get(at..at + 2) else { continue };
                let token = [tokens.get(left), tokens.get(right)].concat();
                if tokens.id_of(&token).is_none() {
                    tokens.push(&token);
                }
                let rank = if round % 2 == 0 { rank } else { random.below(20) as u32 };
                learnt.push(Merge { left, right, rank, merged: tokens.id_of(&token).unwrap() });
                merges = Merges::new(&learnt);
            }
            let claims = Claims::new(&merges, &tokens);
            let mut folds = Folds::default();
            for word in &words {
                let mut folded = Vec::new();
                folds.spell(word.as_bytes(), &byte_ids, &merges, &claims, &mut folded);
                spared += word.len() - folded.len();
                let expected = merged(&merges, word.bytes().map(u32::from).collect());
                assert_eq!(merged(&merges, folded), expected, "{word:?}");
            }
        }
        assert!(spared > 10_000, "{spared}");
    }
}
