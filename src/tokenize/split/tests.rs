use super::*;
use crate::runtime::Isa;
use crate::runtime::random::Random;

const ATOMS: &[&str] = &[
    " ",
    " ",
    " ",
    "  ",
    "\n",
    "\r\n",
    "\t",
    "\x0b",
    "\0",
    "\u{85}",
    "\u{a0}",
    "\u{3000}",
    "\u{2028}",
    "a",
    "the",
    "Z",
    "AB",
    "s",
    "S",
    "ll",
    "re",
    "ſ",
    "é",
    "Ж",
    "ǅ",
    "ʰ",
    "日本",
    "𐐀",
    "\u{301}",
    "\u{93e}",
    "1",
    "2345",
    "٣",
    "²",
    "Ⅷ",
    "\u{11de0}",
    "'",
    "'",
    "/",
    "_",
    ".",
    "!?",
    "—",
    "😀",
    "\u{200d}",
];

fn texts(count: usize) -> impl Iterator<Item = String> {
    let mut random = Random::new(7);
    (0..count).map(move |i| {
        let atoms = 1 + random.below(if i % 20 == 0 { 3000 } else { 60 });
        (0..atoms).map(|_| random.pick(ATOMS)).collect()
    })
}

fn patterns() -> impl Iterator<Item = Pattern> {
    let with_digits = |grammar| {
        [Digits::None, Digits::Each, Digits::Runs].map(|digits| Pattern { grammar, digits })
    };
    Grammar::ALL.into_iter().flat_map(with_digits)
}

fn cut_all<'a>(cutter: &Cutter, text: &'a [u8]) -> Vec<&'a [u8]> {
    let mut cuts = [0; _];
    let mut words = Vec::new();
    let mut word_start = 0;
    for start in (0..text.len()).step_by(STRETCH) {
        let count = cutter.cut(text, start, &mut cuts);
        for &cut in &cuts[..count] {
            words.push(&text[word_start..start + cut as usize]);
            word_start = start + cut as usize;
        }
    }
    words
}

#[test]
fn patterns_match_as_a_regex_engine_does() {
    for grammar in Grammar::ALL {
        let regex = fancy_regex::Regex::new(&grammar.regex()).unwrap();
        let pattern = Pattern { grammar, digits: Digits::None };
        for text in texts(200) {
            let expected: Vec<_> =
                regex.find_iter(&text).map(|m| m.unwrap().as_str().as_bytes()).collect();
            assert_eq!(
                pattern.words(text.as_bytes()).collect::<Vec<_>>(),
                expected,
                "{grammar:?} {text:?}"
            );
        }
    }
}

#[test]
fn cuts_never_change_the_words() {
    for pattern in patterns() {
        let cutter = Cutter { rules: Rules::Pattern(pattern), isa: Isa::Scalar };
        for text in texts(1000) {
            let parts = cut_all(&cutter, text.as_bytes());
            let words: Vec<_> = parts.into_iter().flat_map(|part| pattern.words(part)).collect();
            assert_eq!(
                words,
                pattern.words(text.as_bytes()).collect::<Vec<_>>(),
                "{pattern:?} {text:?}"
            );
        }
    }
}

#[test]
fn plain_text_is_cut_into_single_words() {
    let pattern = Pattern { grammar: Grammar::Gpt2, digits: Digits::None };
    let cutter = Cutter { rules: Rules::Pattern(pattern), isa: Isa::Scalar };
    let expected = ["if", " (", "größe", " >", " 10", ")", "\n ", " return"].map(str::as_bytes);
    assert_eq!(cut_all(&cutter, "if (größe > 10)\n  return".as_bytes()), expected);
}

#[test]
fn joins_cut_where_no_piece_spans() {
    let joins = Joins::of([" ab", "1."].map(str::as_bytes).into_iter());
    let cutter = Cutter { rules: Rules::Joins(Box::new(joins)), isa: Isa::Scalar };
    let expected = ["xy", " z", "1", "2;", "日本", " ", " a"].map(str::as_bytes);
    assert_eq!(cut_all(&cutter, "xy z12;日本  a".as_bytes()), expected);
}

#[test]
fn every_instruction_set_cuts_as_the_scalar_twin() {
    let joins =
        Rules::Joins(Box::new(Joins::of([" ab", "1.", "..", "aé"].map(str::as_bytes).into_iter())));
    let all_ascii: String =
        (0..128u8).flat_map(|b| [b'a', b, b'1', b, b' ', b]).map(char::from).collect();
    for rules in patterns().map(Rules::Pattern).chain([joins]) {
        let scalar = Cutter { rules, isa: Isa::Scalar };
        for text in texts(100).chain([all_ascii.clone(), "a1".repeat(STRETCH)]) {
            let expected = cut_all(&scalar, text.as_bytes());
            for isa in Isa::available() {
                let cutter = Cutter { isa, ..scalar.clone() };
                assert_eq!(cut_all(&cutter, text.as_bytes()), expected, "{isa:?}");
            }
        }
    }
}
