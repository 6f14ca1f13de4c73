"""Any pattern and any chain of steps in a `tokenizer.json` gives the ids of Python's `tokenizers`."""

import json
import random

import capi
import pytest
import texts
import tokenizers
from huggingface_hub import hf_hub_download
from support import pack_fails, write
from test_tokenizers import CONTRACTIONS, LEAD, SYMBOLS, WHITE, assert_equal_ids, reference

DOCUMENTS = [
    *texts.mixtures(11, 300),
    "1234567 and 12,345 or 1234a\n\n  Über 日本語 한국어, (x) it's\r\nA\na\n",
    "\u0895\u088f \u1ad6\u1aee A\u0295b 6² 2222\u200d",
    *["a <w> b", "x<w>y <w>", " <n> A<n>", "<n>", " lead", "one  two   three ", "ÀB àb"],
]
ADDED = [
    {"content": "<w>", "single_word": True},
    {"content": "<n>", "normalized": True, "lstrip": True},
    {"content": "ÀB", "normalized": True},
    {"content": "</s>", "special": True, "rstrip": True},
]


def byte_level(prefix=False, regex=False):
    return {"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": True, "use_regex": regex}


def split(pattern, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}


def replace(pattern, content):
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def metaspace(scheme="always", cuts=True):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": cuts}


def digits(each):
    return {"type": "Digits", "individual_digits": each}


def chain(*steps):
    return {"type": "Sequence", "pretokenizers": list(steps)}


def bpe(letters, **settings):
    """Half of all neighbours merge, so that a wrong cut changes the ids."""
    pairs = [[a, b] for a in letters for b in letters]
    merges = random.Random(1).sample(pairs, min(len(pairs) // 2, 20_000))
    tokens = [*letters, *(a + b for a, b in merges), "<unk>"]
    return {"type": "BPE", "vocab": {token: id for id, token in enumerate(tokens)}, "merges": merges, **settings}


@pytest.fixture(scope="module")
def byte_model(tokenizer_files):
    vocabulary = json.loads(tokenizer_files["gpt2"].read_text())["model"]["vocab"]
    return bpe([token for token, id in vocabulary.items() if id < 256])


@pytest.fixture(scope="module")
def letter_model():
    return bpe(sorted(set("".join(texts.PARTS) + "▁abxy")), unk_token="<unk>", fuse_unk=True)


def made(folder, model, pre_tokenizer=None, normalizer=None, added=ADDED):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    file = {
        "version": "1.0",
        "added_tokens": [{"id": len(model["vocab"]) + at, **flags, **own} for at, own in enumerate(added)],
        "normalizer": normalizer,
        "pre_tokenizer": pre_tokenizer,
        "model": model,
    }
    return write(folder / "made.json", json.dumps(file))


def assert_equal_in_both_versions(path):
    assert_equal_ids(path, DOCUMENTS)
    saved = write(path.with_name("saved.json"), tokenizers.Tokenizer.from_file(str(path)).to_str())
    assert_equal_ids(saved, DOCUMENTS, as_text=False)


TAIL = rf"{SYMBOLS}[\r\n]*|{WHITE}"
BYTE_CHAINS = {
    "qwen3.5": [split(rf"{CONTRACTIONS}|{LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{WHITE}")],
    "bloom": [split(" ?[^(\\s|[.,!?…。\uff0c、।\u06d4،])]+")],
    "deepseek-v2": [
        *map(
            split,
            ["[\r\n]", r"\s?[A-Za-zµÀ-ÖØ-öø-ƺ]+", "\\s?[!-/:-~\uff01-\uff0f\u3000-。]+", r"\s+$", "[一-龥가-\ud7ff]+"],
        ),
        digits(True),
    ],
    "deepseek-v3": [
        split(r"\p{N}{1,3}"),
        split("[一-龥\u3040-ゟ\u30a0-ヿ]+"),
        split(
            "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+"
            "| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+"
        ),
    ],
    "aya": [split(r"\d{1,3}(?=(?:\d{3})*\b)"), split(rf"{LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{TAIL}")],
    "ling": [
        split(
            r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
        )
    ],
    "dialect": [split(r"\p{N}{1,3}+|^.|.$|\<|\h\h")],
    "words": [split(r"[\]\w]\W|\B[^\W\d]{2}|[\b]\\w")],
    "empty matches": [split(r"\b", "MergedWithNext"), split("s*", "Contiguous")],
    "kept matches": [split(r"\w+", "Removed", invert=True), split(r"\d", "MergedWithPrevious")],
    "nested": [chain(digits(False), {"type": "WhitespaceSplit"}), {"type": "Punctuation", "behavior": "Contiguous"}],
}


@pytest.mark.parametrize("name", BYTE_CHAINS)
def test_splits_before_bytes(name, byte_model, tmp_path):
    assert_equal_in_both_versions(made(tmp_path, byte_model, chain(*BYTE_CHAINS[name], byte_level())))


@pytest.mark.parametrize(
    "pre_tokenizer",
    [
        byte_level(regex=True),
        byte_level(prefix=True, regex=True),
        byte_level(prefix=True),
    ],
    ids=["plain", "prefix", "prefix alone"],
)
def test_byte_level_steps(pre_tokenizer, byte_model, tmp_path):
    path = made(tmp_path, byte_model, pre_tokenizer, {"type": "NFC"})
    assert_equal_in_both_versions(path)
    tokenizer = capi.Tokenizer(path)
    assert tokenizer.decode(tokenizer.encode([" é 日本 12345"])) == [" é 日本 12345"]


@pytest.mark.parametrize(
    "pre_tokenizer",
    [
        None,
        metaspace(),
        metaspace("first", cuts=False),
        metaspace("never"),
        chain(metaspace("first"), digits(True)),
        chain({"type": "WhitespaceSplit"}, metaspace(), split(r"\p{Lu}", "MergedWithNext")),
        chain({"type": "UnicodeScripts"}, {"type": "FixedLength", "length": 3}),
        chain({"type": "CharDelimiterSplit", "delimiter": "e"}, {"type": "Whitespace"}),
        chain(),
    ],
)
def test_other_pre_tokenizers(pre_tokenizer, letter_model, tmp_path):
    assert_equal_in_both_versions(made(tmp_path, letter_model, pre_tokenizer, {"type": "Lowercase"}))


@pytest.mark.parametrize(
    "normalizers",
    [
        [replace(" {2,}", " "), {"type": "NFKC"}, replace(r"^\s|\s$", "▁")],
        [replace(r"(?<=\d)(?=\d)", "$0"), replace(r"\p{L}{2}+", "a")],
        [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}],
    ],
)
def test_normalizers(normalizers, letter_model, tmp_path):
    normalizer = {"type": "Sequence", "normalizers": normalizers}
    assert_equal_in_both_versions(made(tmp_path, letter_model, normalizer=normalizer))


def test_steps_after_bytes_as_in_falcon(byte_model, tmp_path):
    """The reference reads this only if no token spans a letter, such as `²`, that is a digit."""
    letters = [token for token, id in byte_model["vocab"].items() if id < 256]
    model = bpe([letter for letter in letters if letter not in "²³¹¼½¾"])
    model["vocab"] |= {letter: len(model["vocab"]) + at for at, letter in enumerate("²³¹¼½¾")}
    punctuation = {"type": "Punctuation", "behavior": "Contiguous"}
    steps = chain(punctuation, byte_level(regex=True), digits(False), split("[0-9][0-9][0-9]"))
    path = made(tmp_path, model, steps)
    assert_equal_in_both_versions(path)
    tokenizer = capi.Tokenizer(path)
    assert tokenizer.decode(tokenizer.encode([" é 日本 12345"])) == [" é 日本 12345"]


@pytest.mark.parametrize("number", [r"\p{N}{1,2}", r"\p{N}+"])
def test_other_limits_on_digits(number, byte_model, tmp_path):
    """The reference mistakes these for Llama 3's pattern, unless they are spelled otherwise."""
    pattern = rf"{CONTRACTIONS}|{LEAD}\p{{L}}+|{number}|{TAIL}"
    path = made(tmp_path / "a", byte_model, chain(split(pattern), byte_level()))
    grouped = made(tmp_path / "b", byte_model, chain(split(f"(?:{pattern})"), byte_level()))
    assert capi.Tokenizer(path).encode(DOCUMENTS) == reference(grouped, DOCUMENTS)


def test_a_pattern_in_fancy_regex_dialect(byte_model, tmp_path):
    pattern = {"pattern": r"\p{N}{1,3}+|^.|.$|\<", "syntax": "fancy_regex"}
    file = json.loads(tokenizers.Tokenizer.from_file(str(made(tmp_path, byte_model, byte_level()))).to_str())
    assert_equal_ids(write(tmp_path / "new.json", json.dumps(file | {"pre_tokenizer": split(pattern)})), DOCUMENTS)


@pytest.mark.parametrize("repo", ["google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_files_that_the_reference_has_saved(repo, tmp_path):
    saved = tokenizers.Tokenizer.from_file(hf_hub_download(repo, "tokenizer.json")).to_str()
    assert_equal_ids(write(tmp_path / "saved.json", saved), DOCUMENTS, as_text=False)


def test_chains_that_only_older_references_read(tmp_path):
    """Each piece is rewritten on its own."""
    tokens = ["?", "Ġa", "Ġ1", "Ġ2", "▁a", "▁1", "1", "Ã", "©"]
    model = {"type": "WordLevel", "vocab": {token: id for id, token in enumerate(tokens)}, "unk_token": "?"}
    for steps, text, expected in [
        ([digits(True), byte_level(prefix=True)], "a12", ["Ġa", "Ġ1", "Ġ2"]),
        ([digits(True), metaspace()], "a1", ["▁a", "▁1"]),
        ([digits(True), metaspace("first")], "a1", ["▁a", "1"]),
        ([byte_level(), split(".")], "é", ["Ã", "©"]),
    ]:
        [ids] = capi.Tokenizer(made(tmp_path, model, chain(*steps))).encode([text])
        assert [tokens[id] for id in ids] == expected


def test_a_search_goes_on_through_a_long_text(letter_model, tmp_path):
    path = made(tmp_path, letter_model, split(r"\d(?=\d)"), replace(r"s(?=\d)", "T"))
    assert_equal_ids(path, ["日" * 1_100_000 + "s12"])


def test_what_the_engine_cannot_do_is_an_error(letter_model, tmp_path):
    source = write(tmp_path / "in.txt", " " * 1_100_000 + "a")
    message = pack_fails(source, tmp_path / "out", tokenizer=made(tmp_path, letter_model, split("(a")))
    assert "made.json" in message and "(a" in message
    path = made(tmp_path, letter_model, normalizer=replace(r"\s+(?!\S)", ""))
    assert "cannot search this text" in pack_fails(source, tmp_path / "out", tokenizer=path)
