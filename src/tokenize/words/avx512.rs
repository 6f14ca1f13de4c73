//! A group's loops on AVX-512, four words at a time.
//!
//! Looking words up and copying their ids are two loops here. In one, each store's address would
//! wait for the table, and on many machines the next loads wait for that address.

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::cast;

use super::group::{GROUP, Group, Run, WIDTH};
use super::key::{LONGEST_SHORT, MULTIPLIERS};
use super::table::{Line, Table, Value};
use crate::runtime::prefetch;
use crate::tokenize::model::Id;

/// Byte `i` is `i % period / step * scale`.
const fn places(period: u8, step: u8, scale: u8) -> [u8; 64] {
    let mut places = [0; 64];
    let mut at = 0;
    while at < places.len() {
        places[at] = at as u8 % period / step * scale;
        at += 1;
    }
    places
}

const LAST_BYTES: u64 = 0x8000_8000_8000_8000;
/// In the place of a word's ids, if its slot does not have them.
const MISSING: Value = Value([u32::MAX; 4]);

/// The ids of each word of a group. A missing one follows the last.
#[repr(align(64))]
pub(super) struct Found([Value; GROUP + WIDTH]);

impl Found {
    pub fn new() -> Box<Self> {
        Box::new(Self([MISSING; _]))
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")]
pub(super) fn make_keys(group: &mut Group, run: Run, table: Table) {
    let keys = group.keys.as_chunks_mut::<WIDTH>().0;
    let offsets = &mut group.offsets.as_chunks_mut::<WIDTH>().0[..run.words().div_ceil(WIDTH)];
    for (vector, (keys, offsets)) in keys.iter_mut().zip(&mut *offsets).enumerate() {
        // SAFETY: the vector starts with one of the run's words.
        let own = unsafe { four_keys(run, vector * WIDTH) };
        (*keys, *offsets) = (cast(own), cast(offsets_of(own, table)));
    }
    for &offset in offsets.as_flattened() {
        prefetch(table.line_at(offset));
    }
}

#[target_feature(enable = "avx512f")]
pub(super) fn look_up(group: &Group, words: usize, table: Table, found: &mut Found) {
    let keys = &group.keys.as_chunks::<WIDTH>().0[..words.div_ceil(WIDTH)];
    let vectors = keys.iter().zip(group.offsets.as_chunks::<WIDTH>().0);
    for ((keys, &[a, b, c, d]), values) in vectors.zip(found.0.as_chunks_mut::<WIDTH>().0) {
        let lines = [table.line_at(a), table.line_at(b), table.line_at(c), table.line_at(d)];
        *values = cast(values_of(cast(*keys), lines));
    }
    found.0[words] = MISSING;
}

/// # Safety
/// `first` must be below `run.words()`.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi")]
unsafe fn four_keys(run: Run, first: usize) -> __m512i {
    // SAFETY: a run has `WIDTH` edges to spare.
    let (bytes, starts, ends) = unsafe {
        let mut bytes = _mm512_castsi128_si512(run.bytes(first));
        bytes = _mm512_inserti32x4::<1>(bytes, run.bytes(first + 1));
        bytes = _mm512_inserti32x4::<2>(bytes, run.bytes(first + 2));
        bytes = _mm512_inserti32x4::<3>(bytes, run.bytes(first + 3));
        let edges = run.edges().as_ptr().add(first);
        (bytes, _mm_loadu_si64(edges.cast()), _mm_loadu_si64(edges.add(1).cast()))
    };
    let lengths =
        _mm_min_epu16(_mm_sub_epi16(ends, starts), _mm_set1_epi16(LONGEST_SHORT as i16 + 1));
    let lengths =
        _mm512_permutexvar_epi8(cast(const { places(64, 16, 2) }), _mm512_castsi128_si512(lengths));
    let is_text = _mm512_cmplt_epu8_mask(cast(const { places(16, 1, 1) }), lengths);
    _mm512_mask_mov_epi8(_mm512_maskz_mov_epi8(is_text, bytes), LAST_BYTES, lengths)
}

#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn offsets_of(keys: __m512i, table: Table) -> __m128i {
    let products = _mm512_mullo_epi64(keys, cast([MULTIPLIERS; WIDTH]));
    let hashes = _mm512_add_epi64(products, halves_swapped(products));
    let numbers = _mm512_srlv_epi64(hashes, _mm512_set1_epi64(table.shift().into()));
    let numbers = _mm512_permutexvar_epi32(cast([[0_u32, 4, 8, 12]; 4]), numbers);
    _mm_slli_epi32::<{ size_of::<Line>().ilog2() as i32 }>(_mm512_castsi512_si128(numbers))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn values_of(keys: __m512i, lines: [&Line; WIDTH]) -> __m512i {
    let mut values = cast([MISSING; WIDTH]);
    for way in [0, 1] {
        let slots = |first: usize| {
            _mm512_inserti64x4::<1>(
                _mm512_castsi256_si512(cast(lines[first][way])),
                cast(lines[first + 1][way]),
            )
        };
        let (front, back) = (slots(0), slots(2));
        let differences =
            _mm512_xor_si512(keys, _mm512_shuffle_i64x2::<0b10_00_10_00>(front, back));
        let differences = _mm512_or_si512(differences, halves_swapped(differences));
        let is_same = _mm512_testn_epi64_mask(differences, differences);
        values = _mm512_mask_shuffle_i64x2::<0b11_01_11_01>(values, is_same, front, back);
    }
    values
}

#[inline]
#[target_feature(enable = "avx512f")]
fn halves_swapped(keys: __m512i) -> __m512i {
    _mm512_shuffle_epi32::<0b01_00_11_10>(keys)
}

/// Appends the ids of `words` up to one that is missing, and returns its number.
#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,bmi1,bmi2,popcnt")]
pub(super) fn copy<T: Id>(found: &Found, words: Range<usize>, out: &mut Vec<T>) -> usize {
    let vectors = found.0[words.start..words.end + WIDTH].as_chunks::<WIDTH>().0;
    out.reserve(size_of_val(vectors) / size_of::<T>());
    let id_places = cast(const { places(16, size_of::<T>() as u8, 1) });
    let start = out.as_mut_ptr().cast::<u8>();
    let mut bytes = size_of_val(&out[..]);
    let mut word = words.start;
    for values in vectors {
        let values = cast(*values);
        let counts = _mm512_shuffle_epi8(values, _mm512_set1_epi8(15));
        let is_id = _mm512_cmplt_epu8_mask(id_places, counts);
        // SAFETY: `reserve` made room for all values, and `bytes` grows by no more than these four.
        unsafe {
            _mm512_storeu_si512(start.add(bytes).cast(), _mm512_maskz_compress_epi8(is_id, values))
        };
        let is_missing = _mm512_movepi8_mask(counts);
        if is_missing != 0 {
            let found_bytes = is_missing.trailing_zeros();
            bytes += _bzhi_u64(is_id, found_bytes).count_ones() as usize;
            word += found_bytes as usize / size_of::<Value>();
            break;
        }
        bytes += is_id.count_ones() as usize;
        word += WIDTH;
    }
    // SAFETY: the stores above initialised that many bytes.
    unsafe { out.set_len(bytes / size_of::<T>()) };
    word
}
