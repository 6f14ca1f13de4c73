//! A JSON string's text, a piece at a time, so that a huge one is never held a third time.

const PIECE_BYTES: usize = 1 << 20;

/// `json` is a string with its quotes.
pub(super) fn unescape(json: &str, mut take: impl FnMut(&str)) -> serde_json::Result<()> {
    unescape_by(PIECE_BYTES, &json[1..json.len() - 1], &mut take)
}

fn unescape_by(
    piece_bytes: usize,
    mut rest: &str,
    take: &mut impl FnMut(&str),
) -> serde_json::Result<()> {
    while !rest.is_empty() {
        let (piece, later) = rest.split_at(cut_after(piece_bytes, rest));
        match piece.contains('\\') {
            true => take(&serde_json::from_str::<String>(&format!("\"{piece}\""))?),
            false => take(piece),
        }
        rest = later;
    }
    Ok(())
}

/// The first place from `least` on that is inside no character, escape or surrogate pair.
fn cut_after(least: usize, text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut end = 0;
    while end < least.min(text.len()) {
        let plain = memchr::memchr(b'\\', &bytes[end..least.min(text.len())]);
        let Some(plain) = plain else { return text.ceil_char_boundary(least) };
        end += plain;
        end += match &bytes[end + 1..] {
            [b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _, b'\\', b'u', ..] => {
                12
            }
            [b'u', ..] => 6,
            _ => 2,
        };
    }
    text.ceil_char_boundary(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_size_give_the_same_text() {
        let json = r#"a\\\\u\"é\ud83d\ude00\u00e9\n日本\\"#;
        for size in 1..json.len() + 2 {
            let mut text = String::new();
            unescape_by(size, json, &mut |piece| text += piece).unwrap();
            assert_eq!(text, "a\\\\u\"é😀é\n日本\\");
        }
    }
}
