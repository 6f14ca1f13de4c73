//! Splits the value of a list option into its items.

pub(super) fn split_list(text: &str) -> Vec<String> {
    let items = split_top_level(text.trim());
    // Only with a comma inside: `[CLS]` is a token, not a list.
    if let [only] = items[..]
        && let Some(inner) = only.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))
        && inner.contains(',')
    {
        let unquoted = |item: &str| item.trim_matches(['"', '\'']).to_owned();
        return split_top_level(inner).into_iter().map(unquoted).collect();
    }
    items.into_iter().map(str::to_owned).collect()
}

fn split_top_level(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut quote = None;
    for (at, character) in text.char_indices() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, ',') if depth == 0 => {
                items.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    items.push(text[start..].trim());
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_split_at_top_level_commas() {
        assert_eq!(split_list("a, f(b, c), 'd,e'"), ["a", "f(b, c)", "'d,e'"]);
        assert_eq!(split_list("[a,\"b\"]"), ["a", "b"]);
        assert_eq!(split_list("[CLS]"), ["[CLS]"]);
        assert_eq!(split_list("[CLS],[SEP]"), ["[CLS]", "[SEP]"]);
    }
}
