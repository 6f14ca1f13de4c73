//! The nearest word by products of 16-bit numbers, where those leave no doubt.

use std::arch::x86_64::*;

use super::exact::{Axis, ROWS};
use crate::vector::model::WORDS;

const MOST_WIDTH: usize = 16;
/// The lengths of the longest word, and of the longest row that is tried. Their product fits in 32 bits.
const WORD_REACH: f32 = 16_000.0;
const ROW_REACH: f32 = 32_000.0;
/// Above what the labels in the keys, and sums in f32, do to a squared distance.
const SLACK: f32 = 8192.0;

/// A subspace's words, centred and rounded.
pub(super) struct Rounded {
    centre: Vec<f32>,
    scale: f32,
    /// For each word: half its squared length with its label in the low byte, and then its numbers, negated, in pairs.
    words: Vec<i32>,
}

impl Rounded {
    pub fn new(words: &[f32]) -> Option<Self> {
        let width = words.len() / WORDS;
        let mean = |axis| words.iter().skip(axis).step_by(width).sum::<f32>() / WORDS as f32;
        let centre = Vec::from_iter((0..width).map(mean));
        let centred = Vec::from_iter(words.iter().zip(centre.iter().cycle()).map(|(a, b)| a - b));
        let squares =
            centred.chunks(width).map(|word| word.iter().map(|own| own * own).sum::<f32>());
        let longest = squares.max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
        if width > MOST_WIDTH || !(1e-20..1e30).contains(&longest) {
            return None;
        }
        let scale = WORD_REACH / longest.sqrt();
        let mut words = Vec::new();
        for (label, word) in (0..).zip(centred.chunks(width)) {
            let mut whole = [0; MOST_WIDTH];
            whole
                .iter_mut()
                .zip(word)
                .for_each(|(whole, own)| *whole = -(own * scale).round() as i16);
            let squares: i32 = whole.iter().map(|own| i32::from(*own).pow(2)).sum();
            words.push((squares / 2) & !255 | label);
            words.extend(
                whole.as_chunks::<2>().0[..width.next_multiple_of(4) / 2]
                    .iter()
                    .map(|pair| bytemuck::cast::<_, i32>(*pair)),
            );
        }
        Some(Self { centre, scale, words })
    }

    /// Each lane's word, and a bit for each lane that is in doubt.
    #[target_feature(enable = "avx2,fma")]
    pub fn nearest(&self, axes: &[Axis]) -> ([u32; ROWS], u32) {
        let mut labels = [0; ROWS];
        let mut doubts = 0;
        let width = axes.len();
        // Rounding moves a row, and each word, by less than a quarter of this.
        let error = _mm256_set1_ps(2.0 * (1.1 * (width as f32).sqrt() + 0.25));
        for first in (0..ROWS / 8).step_by(2) {
            let mut pairs = [[_mm256_setzero_si256(); 2]; MOST_WIDTH / 2];
            let mut squares = [_mm256_setzero_ps(); 2];
            for (number, (axis, centre)) in axes.iter().zip(&self.centre).enumerate() {
                for part in 0..2 {
                    let values: __m256 = bytemuck::cast(axis.as_chunks::<8>().0[first + part]);
                    let scaled = _mm256_mul_ps(
                        _mm256_sub_ps(values, _mm256_set1_ps(*centre)),
                        _mm256_set1_ps(self.scale),
                    );
                    let whole = _mm256_cvtps_epi32(scaled);
                    let pair = &mut pairs[number / 2][part];
                    let rounded = _mm256_cvtepi32_ps(whole);
                    squares[part] = _mm256_fmadd_ps(rounded, rounded, squares[part]);
                    *pair = match number % 2 {
                        0 => whole,
                        _ => _mm256_blend_epi16::<0xAA>(*pair, _mm256_slli_epi32::<16>(whole)),
                    };
                }
            }
            let [least, second] = match width {
                ..=4 => two_least::<2>(&pairs, &self.words),
                5..=8 => two_least::<4>(&pairs, &self.words),
                9..=12 => two_least::<6>(&pairs, &self.words),
                _ => two_least::<8>(&pairs, &self.words),
            };
            for part in 0..2 {
                let distance = |keys, slack| {
                    let rest = _mm256_add_ps(squares[part], _mm256_set1_ps(slack));
                    _mm256_sqrt_ps(_mm256_fmadd_ps(
                        _mm256_cvtepi32_ps(keys),
                        _mm256_set1_ps(2.0),
                        rest,
                    ))
                };
                let gap =
                    _mm256_sub_ps(distance(second[part], -SLACK), distance(least[part], SLACK));
                let is_sure = _mm256_and_ps(
                    _mm256_cmp_ps::<_CMP_GT_OQ>(gap, error),
                    _mm256_cmp_ps::<_CMP_LE_OQ>(
                        squares[part],
                        _mm256_set1_ps(ROW_REACH * ROW_REACH),
                    ),
                );
                doubts |= (_mm256_movemask_ps(is_sure) as u32 ^ 255) << (8 * (first + part));
                labels.as_chunks_mut::<8>().0[first + part] =
                    bytemuck::cast(_mm256_and_si256(least[part], _mm256_set1_epi32(255)));
            }
        }
        (labels, doubts)
    }
}

/// A key is half of what a word adds to the row's squared length, with the label in its low byte.
#[target_feature(enable = "avx2,fma")]
fn two_least<const PAIRS: usize>(
    pairs: &[[__m256i; 2]; MOST_WIDTH / 2],
    words: &[i32],
) -> [[__m256i; 2]; 2] {
    let [mut least, mut second] = [[_mm256_set1_epi32(i32::MAX); 2]; 2];
    for word in words.chunks_exact(1 + PAIRS) {
        let mut sums = [_mm256_setzero_si256(); 2];
        for (pair, numbers) in pairs.iter().zip(&word[1..]) {
            for part in 0..2 {
                sums[part] = _mm256_add_epi32(
                    sums[part],
                    _mm256_madd_epi16(pair[part], _mm256_set1_epi32(*numbers)),
                );
            }
        }
        for part in 0..2 {
            let key = _mm256_add_epi32(
                _mm256_and_si256(sums[part], _mm256_set1_epi32(!255)),
                _mm256_set1_epi32(word[0]),
            );
            second[part] = _mm256_min_epi32(second[part], _mm256_max_epi32(least[part], key));
            least[part] = _mm256_min_epi32(least[part], key);
        }
    }
    [least, second]
}
