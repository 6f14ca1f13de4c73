"""The families of `tokenizer.json` on stook's own paths, and files that only resemble them."""

import functools
import json
import random
import re
from pathlib import Path

import capi
import pytest
import sentencepiece
import stook
import texts
import tokenizers
from huggingface_hub import hf_hub_download
from support import ROOT, write
from test_tokenizer_steps import ADDED, BYTE_CHAINS, bpe, byte_level, chain, digits, made, metaspace, split
from test_tokenizers import CONTRACTIONS, LEAD, SYMBOLS, WHITE, assert_equal_ids, code_path, reference

DOCUMENTS = [
    *texts.mixtures(21, 400),
    *texts.asian_mixtures(22, 800),
    *["a <w> b", "x<w>y <w>", " <n> A<n>", " lead", "▁lead", "one  two   three ", "ÀB àb", "x" * 101, "é" * 100],
]
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
FAMILY_PATTERNS = {
    **{name: [step["pattern"]["Regex"] for step in BYTE_CHAINS[name]] for name in ["deepseek-v3", "qwen3.5"]},
    "kimi": [
        rf"[\p{{Han}}]+|{LEAD}{UPPER}*{LOWER}+{CONTRACTIONS}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTIONS}?"
        rf"|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n]*|{WHITE}"
    ],
}
PREPEND = {"type": "Prepend", "prepend": "▁"}
MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
WHITESPACE = {"type": "WhitespaceSplit"}
# The reference knows these as marks, and Unicode 17 does not.
NEWEST_MARKS = "\u05c8\u05c9\u0b53\u0b54\u1ade\u1adf\u1aec\u1aed\u1aee\u1aef\u1af0"
SMALL = ROOT / "tests/baseline/tokenizers"


def normalizers(*members):
    return {"type": "Sequence", "normalizers": list(members)}


def literal_split(text, behavior):
    return {"type": "Split", "pattern": {"String": text}, "behavior": behavior, "invert": False}


@functools.cache
def from_hub(repo):
    return json.loads(Path(hf_hub_download(repo, "tokenizer.json")).read_text())


def without(characters, documents):
    dropped = dict.fromkeys(map(ord, characters))
    return [text.translate(dropped) for text in documents]


def saved(folder, file):
    return write(folder / "made.json", json.dumps(file))


def assert_path_and_ids(path, expected_path, documents=DOCUMENTS):
    """Also as the reference saves the file, which is in its own newer format."""
    again = write(path.with_name("again.json"), tokenizers.Tokenizer.from_file(str(path)).to_str())
    for file, own in [(path, documents), (again, documents[: len(DOCUMENTS) : 4])]:
        assert code_path(file, path.parent).startswith(expected_path)
        assert_equal_ids(file, own, as_text=False)


@pytest.fixture(scope="module")
def byte_model(tokenizer_files):
    vocabulary = json.loads(tokenizer_files["gpt2"].read_text())["model"]["vocab"]
    return bpe([token for token, id in vocabulary.items() if id < 256])


@pytest.mark.parametrize("name", FAMILY_PATTERNS)
def test_split_patterns(name, byte_model, sources, tmp_path):
    normalizer = {"type": "NFC"} if name == "qwen3.5" else normalizers()
    path = made(tmp_path, byte_model, chain(*map(split, FAMILY_PATTERNS[name]), byte_level()), normalizer)
    assert "general" not in code_path(path, tmp_path)
    documents = [*DOCUMENTS, *sources[:20], *texts.most_characters()]
    if name == "deepseek-v3":
        # The reference's own code for this chain takes three unassigned kana for signs. Its regex engine does not.
        steps = [split(f"(?:{pattern})") for pattern in FAMILY_PATTERNS[name]]
        grouped = made(tmp_path / "grouped", byte_model, chain(*steps, byte_level()))
        assert capi.Tokenizer(path).encode(DOCUMENTS) == reference(grouped, DOCUMENTS)
        documents = without("\u3040\u3097\u3098", documents)
    assert_path_and_ids(path, "byte-level BPE", documents)


def test_a_suffix_on_each_word_as_in_clip(byte_model, tmp_path):
    vocab = dict(byte_model["vocab"])
    merges = [[left, right + "</w>"] for left, right in byte_model["merges"][::3]] + byte_model["merges"]
    for token in [*(letter + "</w>" for letter in list(vocab)[:256]), *map("".join, merges)]:
        vocab.setdefault(token, len(vocab))
    model = byte_model | {"vocab": vocab, "merges": merges, "end_of_word_suffix": "</w>"}
    words = split(r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]+", "Removed", invert=True)
    assert_path_and_ids(made(tmp_path, model, chain(words, byte_level(regex=True))), "byte-level BPE")


@pytest.mark.parametrize(
    "steps",
    [
        [split(FAMILY_PATTERNS["deepseek-v3"][2])],
        [*map(split, FAMILY_PATTERNS["deepseek-v3"][:2]), split(FAMILY_PATTERNS["deepseek-v3"][2], "Removed", True)],
        [digits(True), split(FAMILY_PATTERNS["kimi"][0])],
        [split(FAMILY_PATTERNS["kimi"][0].removeprefix(r"[\p{Han}]+|"))],
        [split(FAMILY_PATTERNS["qwen3.5"][0].replace(r"|\p{N}|", r"|\p{N}{1,2}|"))],
        [split(r"\p{L}*|\s+(?!\S)|\s+")],
        [split(r" {2}|\t.|\s+(?!\S)|\s+")],
    ],
)
def test_other_patterns_get_the_general_splitter(steps, byte_model, tmp_path):
    assert_path_and_ids(made(tmp_path, byte_model, chain(*steps, byte_level())), "byte-level BPE (general")


def test_llama(tokenizer_files, sources, tmp_path):
    """Mistral's vocabulary, with the merges that transformers gives it."""
    model = sentencepiece.SentencePieceProcessor(model_file=str(tokenizer_files["mistral"]))
    vocab = {model.id_to_piece(id): id for id in range(len(model))}
    by_score = sorted(vocab, key=lambda piece: -model.get_score(vocab[piece]))
    halves = ([piece[:at], piece[at:]] for piece in by_score for at in range(1, len(piece)))
    merges = [pair for pair in halves if pair[0] in vocab and pair[1] in vocab]
    unknown = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True}
    path = made(
        tmp_path, {"type": "BPE", "vocab": vocab, "merges": merges, **unknown}, None, normalizers(PREPEND, MARK), []
    )
    documents = [*DOCUMENTS, *sources[:40], *texts.long_runs()]
    assert code_path(path, tmp_path).startswith("SentencePiece-style BPE")
    assert_equal_ids(path, documents)
    assert capi.Tokenizer(path).encode(sources[:5]) == model.encode(sources[:5])


def piece_model(**settings):
    """Marks merge on either side, so that a wrong cut changes the ids."""
    letters = sorted(set("▁ \n\tabtheLsx1.'/日本é"))
    model = bpe(letters, **{"unk_token": "<unk>", "fuse_unk": True} | settings)
    for byte in range(256):
        model["vocab"][f"<0x{byte:02X}>"] = len(model["vocab"])
    return model


@pytest.mark.parametrize("added", [ADDED, ADDED[:1]], ids=["normalized tokens", "raw tokens"])
@pytest.mark.parametrize(
    ("normalizer", "pre_tokenizer", "settings"),
    [
        (normalizers(PREPEND, MARK), None, {"byte_fallback": True}),
        (MARK, literal_split(" ", "MergedWithPrevious"), {"byte_fallback": True}),
        (MARK, literal_split("▁", "MergedWithNext"), {"fuse_unk": False}),
        (None, metaspace("first", cuts=False), {"byte_fallback": True}),
        (None, metaspace("never", cuts=False), {}),
        ({"type": "NFKC"}, metaspace(), {}),
        (MARK, chain(WHITESPACE, metaspace()), {}),
    ],
)
def test_forms_of_bpe_pieces(normalizer, pre_tokenizer, settings, added, tmp_path):
    path = made(tmp_path, piece_model(**settings), pre_tokenizer, normalizer, added)
    assert_path_and_ids(path, "SentencePiece-style BPE")


def test_many_added_tokens_of_whitespace_as_in_gemma(tmp_path):
    contents = ["\n\n\n", "\t\t\t", "▁▁▁", "<table>", "[x]", *(f"<unused{n}>" for n in range(200))]
    path = made(tmp_path, piece_model(byte_fallback=True), None, MARK, [{"content": text} for text in contents])
    assert_path_and_ids(path, "SentencePiece-style BPE", [*DOCUMENTS, "a<unused12><unused1[x]\n\n\n\n<table"])


def with_merge(model, left, right):
    return model | {
        "merges": [[left, right], *model["merges"]],
        "vocab": model["vocab"] | {left + right: len(model["vocab"])},
    }


@pytest.mark.parametrize(
    ("model", "pre_tokenizer"),
    [
        (piece_model(ignore_merges=True), metaspace()),
        (piece_model(unk_token=None), metaspace()),
        (piece_model(end_of_word_suffix="a", fuse_unk=False), metaspace()),
        (with_merge(piece_model(byte_fallback=True), "<0xC3>", "<0x9F>"), metaspace()),
        (with_merge(piece_model(), "<unk>", "a"), metaspace()),
        (piece_model(), metaspace() | {"replacement": "a"}),
        (piece_model(), chain(metaspace(), digits(True))),
        (piece_model(), literal_split(" ", "MergedWithPrevious")),
    ],
    ids=range(8),
)
def test_what_only_resembles_bpe_pieces_falls_back(model, pre_tokenizer, tmp_path):
    assert_path_and_ids(made(tmp_path, model, pre_tokenizer), "tokenizers crate", DOCUMENTS[::2])


def test_t5(sources, tmp_path):
    ties = [f"{word}{sign * n}{word}" for word in ["", "a", "(x1"] for sign in ".-0_*" for n in range(1, 40)]
    documents = [*DOCUMENTS, *ties, *sources[:40], *texts.most_characters(), "x" + "0,000." * 3000]
    assert_path_and_ids(
        saved(tmp_path, from_hub("google-t5/t5-small")), "SentencePiece-style Unigram", without(NEWEST_MARKS, documents)
    )


def test_flan_t5(sources, tmp_path):
    path = saved(tmp_path, from_hub("google/flan-t5-small"))
    assert_path_and_ids(path, "SentencePiece-style Unigram", without(NEWEST_MARKS, DOCUMENTS) + sources[:10])


def unigram(**settings):
    """Scores that no float holds exactly, and many splits whose sums tie but for rounding."""
    rng, letters = random.Random(3), "ab1.日"
    pieces = ["▁", "a▁b", "a b", *(mark + letter * n for mark in ["", "▁"] for letter in letters for n in (1, 2, 3))]
    vocab = [["<unk>", 0.0], *([piece, -rng.uniform(1, 1.3) - len(piece) / 10] for piece in pieces)]
    return {"type": "Unigram", "unk_id": 0, "vocab": vocab, **settings}


@pytest.mark.parametrize(
    ("model", "pre_tokenizer", "expected_path"),
    [
        (unigram(), metaspace(), "SentencePiece-style Unigram"),
        (unigram(), metaspace("never"), "SentencePiece-style Unigram"),
        (unigram(), chain(WHITESPACE, metaspace()), "SentencePiece-style Unigram"),
        (unigram(), metaspace(cuts=False), "tokenizers crate"),
        (unigram(byte_fallback=True), metaspace(), "tokenizers crate"),
    ],
    ids=range(5),
)
def test_unigram_ties_depend_on_the_words_start(model, pre_tokenizer, expected_path, tmp_path):
    rng = random.Random(4)
    runs = ["".join(rng.choice("ab1.日 ?") * rng.randint(1, 9) for _ in range(12)) for _ in range(1000)]
    assert_path_and_ids(made(tmp_path, model, pre_tokenizer), expected_path, [*runs, *DOCUMENTS[::4]])


@pytest.mark.parametrize("name", ["uncased", "cased", "multilingual-cased"])
def test_bert(name, sources, tmp_path):
    path = saved(tmp_path, from_hub(f"google-bert/bert-base-{name}"))
    characters = [] if name == "cased" else texts.most_characters()
    assert_path_and_ids(path, "WordPiece", [*DOCUMENTS, *sources[:20], *texts.long_runs(), *characters])


def bert(**settings):
    flags = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    return {"type": "BertNormalizer", **flags, **settings}


def word_pieces(prefix="##", longest=100):
    letters = sorted(set("".join(DOCUMENTS[::3]).lower()) - set("zZ\0"))
    tokens = dict.fromkeys(["[UNK]", *letters, *(prefix + letter for letter in letters), "the", "日本", prefix + "he"])
    settings = {"unk_token": "[UNK]", "continuing_subword_prefix": prefix, "max_input_chars_per_word": longest}
    return {"type": "WordPiece", "vocab": {token: id for id, token in enumerate(tokens)}, **settings}


@pytest.mark.parametrize(
    ("normalizer", "model", "added"),
    [
        (bert(), word_pieces(), ADDED),
        (bert(), word_pieces("", 5), []),
        (bert(clean_text=False, handle_chinese_chars=False), word_pieces("@"), ADDED[:1]),
        (bert(strip_accents=False), word_pieces(), []),
        (bert(strip_accents=True, lowercase=False), word_pieces(), []),
        (normalizers({"type": "NFKD"}, {"type": "Lowercase"}), word_pieces(), []),
        (None, word_pieces(), []),
    ],
    ids=range(7),
)
def test_forms_of_word_pieces(normalizer, model, added, tmp_path):
    assert_path_and_ids(made(tmp_path, model, {"type": "BertPreTokenizer"}, normalizer, added), "WordPiece")


def test_word_pieces_behind_other_steps_fall_back(tmp_path):
    steps = chain({"type": "BertPreTokenizer"}, digits(True))
    assert_path_and_ids(made(tmp_path, word_pieces(), steps, bert()), "tokenizers crate")


def test_any_small_vocabulary_falls_back_in_silence(tmp_path, capfd):
    """The crate's perfect hash is hardest to find for few keys. ptr_hash 2.1.3 finds none for `hard`."""
    rng = random.Random(3)
    hard = [f"<0x{byte:02X}>" for byte in [*range(23), 253, 254, 255]]
    hard += ["<unk>", "<s>", "</s>", "<0C>", *"▁thearofws日", "th", "the", "▁the", "▁a", "ro", "▁▁", "of"]
    drawn = [list(map(chr, rng.sample(range(0x4E00, 0x9FA6), rng.randint(1, 100)))) for _ in range(500)]
    for tokens in [hard, *drawn]:
        vocabulary = {token: id for id, token in enumerate(tokens)}
        path = made(tmp_path, {"type": "BPE", "vocab": vocabulary, "merges": []}, digits(True))
        letters = [token for token in tokens if len(token) == 1]
        assert stook.Tokenizer(path).encode("".join(letters)) == [vocabulary[letter] for letter in letters]
    assert code_path(path, tmp_path).startswith("tokenizers crate")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["bpe", "unigram", "word_piece"])
def test_decode(name):
    path = SMALL / f"{name}_model.json"
    ids = capi.Tokenizer(path).encode(DOCUMENTS[:200], special_tokens=["all"])
    reference = tokenizers.Tokenizer.from_file(str(path)).compile()
    assert capi.Tokenizer(path).decode(ids) == [reference.decode(own, skip_special_tokens=False) for own in ids]


@pytest.mark.parametrize(
    "name", ["bpe_model.json", "unigram_model.json", "word_piece_model.json", "tekken.json", "ranks"]
)
def test_stored_files_keep_their_ids(name):
    golden = json.loads((SMALL / "ids.json").read_text())
    assert stook.Tokenizer(SMALL / name).encode(golden["text"]) == golden[name]


@pytest.mark.parametrize(
    "file", ["bpe_model.json", "unigram_model.json", "word_piece_model.json", "tekken.json", "ranks/small.tiktoken"]
)
def test_a_mutated_file_is_read_or_refused(file, tmp_path):
    rng, whole = random.Random(5), (SMALL / file).read_bytes()
    # Strings, numbers and signs, with the settings as likely as the long list of tokens.
    places = [found.span() for found in re.finditer(rb'"[^"]*"|[\w.=-]+|\S', whole)]
    places += (places[:120] + places[-120:]) * (len(places) // 240)
    words = [b"", b'""', b"0", b"-1", b"4294967295", b"1e400", b"null", b"true", b"[]", b"\xff", b"\n", '"▁"'.encode()]
    write(tmp_path / "tokenizer_config.json", '{"pat_str": "\\\\S+|\\\\s"}')
    outcomes = set()
    for _ in range(250):
        (start, end), other = rng.choice(places), rng.choice(places)
        word = rng.choice([rng.choice(words), whole[slice(*other)]])
        path = write(tmp_path / "tokenizer.model", whole[:start] + word + whole[end:])
        try:
            tokenizer = stook.Tokenizer(path)
            ids = tokenizer.encode("the rows  of a é\u0301ﬁ 日本\0 <s>\n ")
            assert max(ids, default=0) < tokenizer.vocab_size
            tokenizer.decode(ids)
            outcomes.add("read")
        except stook.InvalidDataError as error:
            assert "malformed data" not in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
