"""Seeds the corpora and runs the targets, two at a time: fuzz.py SECONDS [TARGET...]

An input that fails is left in fuzz/corpus, beside its target's folder.
"""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sentencepiece

ROOT = Path(__file__).resolve().parents[1]
BASELINE = ROOT / "tests/baseline"
BUILD = ROOT / "target/fuzz"
EXTREMES = [0, 2**31, 2**63 - 1, 2**64 - 1]
FILES = {
    "shard_header": ["data/l*/*.bin"],
    "shard_index": ["data/*/*.i*d*x"],
    "shard_body": ["masks/data/litdata/[it]*", "masks/data/raw/*.loss"],
    "parquet": ["data/codes/*.parquet", "masks/data/parquet/*.parquet"],
    "npy": ["data/model/*.npy", "vectors/data/rotated/*.npy"],
    "manifest": ["data/[rcm][aod]*/*.json", "masks/data/[rpl]*/m*.json", "vectors/data/rotated/*.json"],
    "journal": ["masks/data/unfinished/_*/*.json"],
    "state": ["data/state*.json"],
    "plan": ["data/plan.json"],
    "json_rows": ["chat/rows.jsonl", "masks/data/ids.jsonl"],
    "fasttext": ["classify/data/model.*"],
    "ranks": ["tokenizers/*/*.tiktoken"],
    "tekken": ["tokenizers/tekken.json"],
    "tokenizer_json": ["tokenizers/*_model.json"],
}
PAGES = [
    "The rows of a table, and the rest of it. Dr. Who isn't e.g. (U.S.) “here”… 3.5km/h :-)\n" * 6,
    "- a [1] b[edit]\r\n\n• lorem ipsum {x} JavaScript...\n# <?xml version=\u2028İ e\u0301 ﬁ 日本。\xa0\t\n",
    "Write to a.b+c@d-e.org or x@[1.2.3.4], at 8.8.8.8, 10.0.0.256, 2001:db8::1 and http://a.example/?q=1.",
]
TEXTS = {
    "expression": [
        "id BETWEEN 1 AND 5 OR NOT text LIKE '%1_' AND lang IN ('a', NULL)",
        "a=CASE WHEN id % 2 = 0 THEN upper(substr(text, 2, 3)) ELSE CAST(vector[1] / 2.5 AS TEXT) || 'x' END",
        "year(DATE '2024-02-29' + INTERVAL 1 MONTH) > round(abs(-id), 1), regexp_matches(text, 'r+'), coalesce(id, 1)",
        r"regexp_replace(text, '(r)(o*)', '\2$\1', 'gi') AS a, regexp_extract(text, '(\d+)|x', 1, 's') AS b",
        "string_split(text, ' ')[-1], vector[:id], text[2:-2], list_extract(split(text, ''), id)",
        "hash(id, text, vector, 0.5) % 100 < 5 OR url_host('http://u@[::1]:80/' || text) = 'a.b'",
        '* EXCLUDE (id, "vector") REPLACE (upper(text) AS text), id = 1 AS "a b"',
        "id int16, text string, vector float32[2], more struct(a decimal(9, 2), b timestamp[])",
    ],
    "chat_template": [
        "{% for m in messages %}<s>{{ m.role }}:{{ m.content | trim }}{% endfor %}{{ '<s>' if add_generation_prompt }}",
        "{% set ns = namespace(a=[]) %}{% set ns.a = messages[1:] %}"
        "{% generation %}{{ ns.a | tojson }}{% endgeneration %}"
        '\0{"messages":[{"from":"function_call","value":"[{}]"}],"tools":"[1e9]"}',
    ],
    "snappy": ["the rows of the rows of a table " * 20, "a" * 300],
    "json_escape": ['if (a) {\n\tputs("\\n");\r\n}\x00\x1f é日本 ' * 3],
    "json_strings": [r"if (a) {\n\tputs(\"\\n\");\r\n}\b\f\/\u0000\u00e9\ud83d\ude00 é日本 " * 3],
    "csv": ['a,1\r\n"b ""c""\nd",\n \n,""', 'Title\n\nid; text\n1,5; "a\\"b"\n'],
    "options": [
        "memory=1.5GiB\nthreads=2\nseed=1e3",
        "task=1/2\nshard_tokens=1B\nholdout=0.1",
        "ratios=1,.5\nshuffle=true",
    ],
    "option_values": [
        "c4,code",
        "gopher_quality.min_words=1e3,c4.max_word_length=off,code.min_alphanum_fraction=.5,c4.filter_policy=on",
        "4=[3,1],1k=[0,1e-9]",
        "0,.5",
        "input_ids=-1,labels",
        'title="T",a=[1,{"b":null}],date=2025-01-31,c=True',
        "id % 7 AS day,vector[1]",
    ],
    "text_rules": PAGES,
    "text_words": PAGES,
    "blocklist": ["\ufeff# junk\r\nbad.example\n*.b.org.\n0.0.0.0 c.net\nbücher.de\0http://u@WWW.b.org.:80/a"],
    "json_rows": [
        '{"messages":[{"role":"user","content":[{"type":"text","text":"a"}]},'
        '{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":"{}"}}],"weight":1}],"tools":[]}',
        '{"conversations":[{"from":"human","value":"a"},{"from":"gpt","value":"b"}]}',
        '{"prompt":"a","completion":"b"}\n{"prompt":null,"completion":[1,{"a":NaN}]}',
        '{"input_ids":[1,2,3],"attention_mask":[1,1,0],"completion_mask":[0,1,1]}',
        '{"data":[{"a":1},{"a":"\\ud800"}]}',
    ],
    "tokenizer_config": [
        r'{"pat_str":"\\S+|\\s","eos_token":{"content":"</s>","lstrip":true},"extra_ids":2,"model_max_length":NaN,'
        '"added_tokens_decoder":{"300":{"content":"<s>","special":true}},"additional_special_tokens":["<a>"]}',
        '{"<s>":300,"eos_token_id":1}',
    ],
    "folder_notes": [
        '{"protocol":{"minReaderVersion":3,"readerFeatures":["timestampNtz"]}}\n{"add":{"path":"k%3D1/a.jsonl"}}\n'
        '{"metaData":{"schemaString":"{}","partitionColumns":["k"],"configuration":{}}}\n{"remove":{"path":"b"}}',
        '{"splits":["train"],"_data_files":[{"filename":"a.jsonl"}],"_indices_data_files":[]}',
    ],
}


def model(kind: str) -> bytes:
    with tempfile.NamedTemporaryFile("w") as rules:
        print("FB01\t66 69\n65 301\tE9", file=rules, flush=True)
        sentencepiece.SentencePieceTrainer.train(
            input=ROOT / "LICENSE-MIT",
            model_writer=(written := io.BytesIO()),
            model_type=kind,
            vocab_size=80,
            normalization_rule_tsv=rules.name,
            user_defined_symbols="of",
            minloglevel=2,
        )
    return written.getvalue()


def with_extremes(text: bytes) -> list[bytes]:
    """Each number of a small JSON object in turn as one that mutating digits would hardly reach."""
    places = re.finditer(rb"(?<=: )(\d+|null)\b", text if text.startswith(b"{") and len(text) < 4096 else b"")
    return [text, *(b"%b%d%b" % (text[: at.start()], number, text[at.end() :]) for at in places for number in EXTREMES)]


def chains() -> list[bytes]:
    found = []
    for beside in sorted(BASELINE.glob("**/*.selection")):
        plan = json.loads(beside.with_suffix(".json").read_text())
        plan["chain"]["checksum"] = "SUM"
        text = json.dumps(plan)
        for own in beside.parent.iterdir():
            text = text.replace(f'"{own.name}"', f'"all/{own.relative_to(BASELINE)}"')
        found += [changed + b"\0" + beside.read_bytes() for changed in with_extremes(text.encode())]
    return found


def index_files() -> list[bytes]:
    signed = {"stook_index": 1, "ngram": 2, "range": {"start": 0, "end": 20}, "rows": 20, "uncompared_rows": 0}
    numbers = b"".join((5 * row).to_bytes(8, "little") for row in range(21))
    contents = [
        with_extremes(json.dumps(signed).encode()),
        with_extremes(b'{"pairs": 1}'),
        [b"".join((row % 3 << 120 | row).to_bytes(16, "little") for row in range(20))],
        [b"".join((row << 40 | row // 2).to_bytes(16, "little") for row in range(20))],
        [numbers],
        [numbers[8:]],
        [numbers],
        ["row é".encode() * 20],
    ]
    return [bytes([choice]) + content for choice, own in enumerate(contents) for content in own]


def loader_states() -> list[bytes]:
    states = [json.loads(path.read_text())["state"]["loader"] for path in BASELINE.glob("loader/data/*.json")]
    return [changed for state in states for changed in with_extremes(state.encode())]


MADE = {
    "sentencepiece": lambda: [model("unigram"), model("bpe")],
    "chain": chains,
    "dedup_index": index_files,
    "state": loader_states,
}


def seeds(target: str) -> list[bytes]:
    files = [path.read_bytes() for pattern in FILES.get(target, []) for path in BASELINE.glob(pattern)]
    texts = [text.encode() for text in TEXTS.get(target, [])]
    found = [changed for file in files for changed in with_extremes(file)] + texts + MADE.get(target, list)()
    if not found:
        sys.exit(f"{target} has no seeds")
    return found


def passes(target: str, seconds: str) -> bool:
    (corpus := ROOT / "fuzz/corpus" / target).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed{number}").write_bytes(seed)
    limits = [
        f"-max_total_time={seconds}",
        "-timeout=30",
        "-len_control=0",
        "-malloc_limit_mb=2048",
        "-rss_limit_mb=4096",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        command = [*map(str, BUILD.glob(f"*/release/{target}")), *limits, f"-artifact_prefix={corpus}-", str(corpus)]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=os.environ | {"TMPDIR": scratch}
        )
    print(f"{target}:", *done.stderr.splitlines()[-40 if done.returncode else -2 :], sep="\n", flush=True)
    return done.returncode == 0


def main(seconds: str, *named: str) -> None:
    subprocess.run(["cargo", "fuzz", "build", "--sanitizer=none", f"--target-dir={BUILD}"], check=True)
    targets = named or sorted(path.stem for path in ROOT.glob("fuzz/targets/*.rs"))
    with ThreadPoolExecutor(2) as pool:
        sys.exit(not all(list(pool.map(lambda target: passes(target, seconds), targets))))


if __name__ == "__main__":
    main(*sys.argv[1:])
