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
    let mut depth = 0usize;
    let mut quote = None;
    let is_separator = |c: char| {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) => return c == ',' && depth == 0,
        }
        false
    };
    text.split(is_separator).map(str::trim).collect()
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
