//! A JSON string's text, with AVX2. Source code has an escape every few bytes, so a parser that
//! branches on each spends most of its time on mispredictions.

use std::arch::x86_64::*;

const STEP: usize = 32;
/// The letters that a step handles after a backslash, and what they stand for, each at the
/// exclusive or of its two hex digits.
const LETTERS: [u8; 16] = *b"\"\0\0tbr\0\0n\\\0\0\0/\0\0";
const MEANINGS: [u8; 16] = *b"\"\0\0\t\x08\r\0\0\n\\\0\0\0/\0\0";

/// For each mask of eight bytes: the places of those that are not in it.
static GATHERS: [u64; 256] = {
    let mut all = [0; 256];
    let mut mask = 0;
    while mask < 256 {
        let mut byte = 8;
        while byte > 0 {
            byte -= 1;
            if mask >> byte & 1 == 0 {
                all[mask] = all[mask] << 8 | byte;
            }
        }
        mask += 1;
    }
    all
};

/// `json` starts after a string's opening quote. Appends the text, and gives the length up to and
/// with the closing quote. `None` for an invalid string, and for a lone surrogate.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(super) fn unescape(json: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let mut read = 0;
    loop {
        read += usual_steps(&json[read..], out);
        // A script that is spelled in `\u` escapes would stop every step at once.
        loop {
            if *json.get(read)? == b'"' {
                return Some(read + 1);
            }
            read += one_element(&json[read..], out)?;
            if json.len() - read >= STEP && !json[read..].starts_with(b"\\u") {
                break;
            }
        }
    }
}

/// The plain twin: one byte or escape. Gives its length.
#[inline(always)]
fn one_element(json: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let (byte, len) = match *json {
        [b'\\', b'u', ..] => return code_point(json, out),
        [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => (same, 2),
        [b'\\', b'b', ..] => (0x08, 2),
        [b'\\', b'f', ..] => (0x0C, 2),
        [b'\\', b'n', ..] => (b'\n', 2),
        [b'\\', b'r', ..] => (b'\r', 2),
        [b'\\', b't', ..] => (b'\t', 2),
        [] | [b'\\' | ..0x20, ..] => return None,
        [plain, ..] => (plain, 1),
    };
    out.push(byte);
    Some(len)
}

#[inline(always)]
fn code_point(json: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |all, &digit| Some(all << 4 | char::from(digit).to_digit(16)?))
    };
    let (code, len) = match unit(0)? {
        high @ 0xD800..0xDC00 => {
            let low = unit(6).filter(|low| (0xDC00..0xE000).contains(low))?;
            (0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00), 12)
        }
        code => (code, 6),
    };
    let mut bytes = [0; 4];
    let end = out.len() + char::from_u32(code)?.encode_utf8(&mut bytes).len();
    // A copy of fixed size needs no call.
    out.extend_from_slice(&bytes);
    out.truncate(end);
    Some(len)
}

/// Goes on up to a quote, a rare escape or a control character, or until the end is near.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn usual_steps(json: &[u8], out: &mut Vec<u8>) -> usize {
    const ODD_BITS: u32 = 0xAAAA_AAAA;
    let splat = |byte: u8| _mm256_set1_epi8(byte as i8);
    let letters = _mm256_broadcastsi128_si256(bytemuck::cast(LETTERS));
    let meanings = _mm256_broadcastsi128_si256(bytemuck::cast(MEANINGS));
    let byte_of_bit: __m256i = bytemuck::cast([[0u8; 8], [1; 8], [2; 8], [3; 8]]);
    let bit_in_byte = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    out.reserve(json.len());
    let room = out.spare_capacity_mut().as_mut_ptr();
    let mut written = 0;
    let mut read = 0;
    // 1 if the last step ended in the middle of an escape.
    let mut carry = 0;
    for &bytes in json.as_chunks::<STEP>().0 {
        let bytes: __m256i = bytemuck::cast(bytes);
        let equal = |other| _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, other)) as u32;
        let backslashes = equal(splat(b'\\')) & !carry;
        // The borrow runs through a row of backslashes, and leaves every second one set.
        let parities = (backslashes << 1 | ODD_BITS).wrapping_sub(backslashes) ^ ODD_BITS;
        let starts = parities & backslashes;
        let escaped = starts << 1 | carry;

        let index =
            _mm256_and_si256(_mm256_xor_si256(bytes, _mm256_srli_epi16(bytes, 4)), splat(15));
        let spread = _mm256_shuffle_epi8(_mm256_set1_epi32(escaped as i32), byte_of_bit);
        let is_escaped = _mm256_cmpeq_epi8(_mm256_and_si256(spread, bit_in_byte), bit_in_byte);
        let meant = _mm256_blendv_epi8(bytes, _mm256_shuffle_epi8(meanings, index), is_escaped);
        // Where the processor may not pass a store, a load after the first would wait for it.
        let gathers = starts.to_le_bytes().map(|mask| GATHERS[mask as usize] as i64);
        for (place, eight) in bytemuck::cast::<_, [i64; 4]>(meant).into_iter().enumerate() {
            let gathered =
                _mm_shuffle_epi8(_mm_cvtsi64_si128(eight), _mm_cvtsi64_si128(gathers[place]));
            let end = written + kept_of(8 * place as u32, starts);
            // SAFETY: no more is written than was read, and there is room for all of `json`.
            unsafe { _mm_storel_epi64(room.add(end).cast(), gathered) };
        }

        let rare = (escaped & !equal(_mm256_shuffle_epi8(letters, index)))
            | (equal(splat(b'"')) & !escaped)
            | equal(_mm256_min_epu8(bytes, splat(0x1F)));
        if rare != 0 {
            let len = rare.trailing_zeros();
            written += kept_of(len, starts);
            read += len as usize;
            carry = escaped >> len & 1;
            break;
        }
        written += kept_of(STEP as u32, starts);
        read += STEP;
        carry = starts >> 31;
    }
    // SAFETY: the stores of a step leave no gap up to `written`.
    unsafe { out.set_len(out.len() + written) };
    read - carry as usize
}

/// How many of a step's first bytes are no start of an escape.
#[inline]
#[target_feature(enable = "bmi2,popcnt")]
fn kept_of(len: u32, starts: u32) -> usize {
    (len - _bzhi_u32(starts, len).count_ones()) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Isa;
    use crate::runtime::random::Random;

    fn plain(json: &[u8], out: &mut Vec<u8>) -> Option<usize> {
        let mut read = 0;
        while *json.get(read)? != b'"' {
            read += one_element(&json[read..], out)?;
        }
        Some(read + 1)
    }

    #[test]
    fn the_kernel_and_its_twin_read_what_serde_reads() {
        let usual = ["a", " ", "n", "日", "\\n", "\\t", "\\r", "\\\"", "\\\\", "\\/", "\\b"];
        let rare =
            ["\\f", "\\u00E9", "\\ud83d\\ude00", "\\ud83d", "\\udc00", "\\u12", "\\", "\"", "\n"];
        let mut random = Random::new(5);
        let mut valid = 0;
        for _ in 0..20_000 {
            let odds = random.pick(&[3, 200]);
            let piece = |random: &mut Random| match random.below(odds) {
                0 => random.pick(&rare),
                _ => random.pick(&usual),
            };
            let text: String = (0..random.below(120)).map(|_| piece(&mut random)).collect();
            let json = format!("\"{text}\"{}", " ".repeat(random.below(40) as usize));
            let mut strings = serde_json::Deserializer::from_str(&json).into_iter::<String>();
            let expected = strings.next().unwrap().ok();
            let expected = expected.map(|text| (strings.byte_offset() - 1, text.into_bytes()));
            valid += usize::from(expected.is_some());

            let json = &json.as_bytes()[1..];
            let mut out = Vec::new();
            assert_eq!(plain(json, &mut out).map(|len| (len, out)), expected, "{text}");
            if Isa::available().contains(&Isa::Avx2) {
                let mut out = Vec::new();
                // SAFETY: the processor has AVX2.
                let len = unsafe { unescape(json, &mut out) };
                assert_eq!(len.map(|len| (len, out)), expected, "{text}");
            }
        }
        assert!((5000..15_000).contains(&valid), "{valid}");
    }
}
