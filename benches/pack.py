"""`pack` beside its peers, from Parquet to synced files. The ids must equal the reference's."""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

import families
from cores import compare_cores
from harness import PEERS_PYTHON, STOOK, Command, Run, Table, add_disk_time, peer, race, repeated, run

CORPORA = {"code": "content", "prose": "text"}
# The file, the target, and the peers. The first peer is the reference.
TOKENIZERS = {
    "GPT-2": ("gpt2.json", 4, ["tokenizers", "gigatoken", "snaptokens"]),
    "SmolLM2": ("smollm2.json", 1.5, ["tokenizers"]),
    "Mistral": ("mistral.model", 2, ["sentencepiece", "gigatoken"]),
    "T5": ("t5.model", 2, ["sentencepiece"]),
}
# The same, for the files that families.py makes.
FAMILIES = {
    "Llama's `tokenizer.json`": ("llama.json", 2, ["tokenizers", "gigatoken", "splintr"]),
    "T5's `tokenizer.json`": ("t5.json", 2, ["tokenizers", "splintr"]),
    "BERT": ("bert.json", 2, ["tokenizers", "nanotoken", "splintr"]),
    "DeepSeek-V3's pattern": ("deepseek.json", 2, ["tokenizers", "gigatoken", "snaptokens", "splintr"]),
    "Qwen3.5's pattern": ("qwen35.json", 2, ["tokenizers", "gigatoken", "snaptokens", "splintr"]),
    "Kimi's pattern": ("kimi.json", 2, ["tokenizers", "gigatoken", "snaptokens", "splintr"]),
    "`tekken.json`": ("tekken.json", 2, ["tiktoken", "gigatoken", "splintr"]),
    "an unknown pattern": ("unknown.json", 1, ["tokenizers", "splintr"]),
}
TEKKEN_SPECIALS = 1000
MOST_MIB = 400


def stook(source: Path, tokenizer: Path, output: Path) -> Command:
    return [STOOK, "pack", source, "--tokenizer", tokenizer, "--output", output, "--layout=raw", "--eos=false"]


def speed(corpora: Path, work: Path, table: Table) -> None:
    for name, (file, target, peers) in TOKENIZERS.items():
        for corpus, column in CORPORA.items():
            runs = race_peers(corpora / corpus, column, corpora / "tokenizers" / file, peers, work)
            table.compare(f"pack `{corpus}`, {name}", runs, target)


def without_disk(corpora: Path, work: Path, table: Table) -> None:
    """The ids of `code` are as large as its text, so a slow disk sets the time for stook, though not for its peers."""
    file, target, peers = TOKENIZERS["GPT-2"]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        runs = race_peers(corpora / "code", CORPORA["code"], corpora / "tokenizers" / file, peers, Path(memory))
        table.compare("pack `code` to memory, GPT-2", runs, target)
        add_disk_time(Path(memory, "stook").iterdir(), work, table)


def by_family(corpora: Path, work: Path, table: Table) -> None:
    folder = families.make(corpora / "tokenizers", work / "families")
    for name, (file, target, peers) in FAMILIES.items():
        table.compare(
            f"pack `pages`, {name}", race_peers(corpora / "pages", "text", folder / file, peers, work), target
        )


def race_peers(source: Path, column: str, tokenizer: Path, peers: list[str], work: Path) -> dict[str, Run]:
    commands = {"stook": stook(source, tokenizer, work / "stook")}
    for other in peers:
        python = PEERS_PYTHON if other == "tiktoken" else sys.executable
        commands[other] = peer("tokenize_files.py", other, source, column, tokenizer, work / other, python=python)
    runs = race(commands, work)
    first_id = [TEKKEN_SPECIALS] if tokenizer.stem == "tekken" else []
    run([sys.executable, Path(__file__).with_name("same_ids.py"), work / "stook", work / peers[0], *first_id])
    return runs


def scaling(corpora: Path, work: Path, table: Table) -> None:
    """On `code` alone, loading the tokenizer would be most of what is serial."""
    larger = repeated(corpora / "code", 4, work / "larger")
    compare_cores("pack 4 × `code`, GPT-2", partial(stook, larger, corpora / "tokenizers/gpt2.json"), table)


def growth(corpora: Path, work: Path, table: Table) -> None:
    larger = repeated(corpora / "code", 10, work / "larger")
    for name, (file, _, _) in TOKENIZERS.items():
        tokenizer = corpora / "tokenizers" / file
        peak = run(["taskset", "-c", "0,1", *stook(corpora / "code", tokenizer, work / "two"), "--overwrite"]).peak_mib
        larger_peak = run(["taskset", "-c", "0,1", *stook(larger, tokenizer, work / "two"), "--overwrite"]).peak_mib
        figures = f"{larger_peak:.0f} MiB", f"once {peak:.0f} MiB", f"{larger_peak / peak:.2f}×", f"< {MOST_MIB} MiB"
        table.add(f"peak memory, 10 × `code`, {name}", *figures, larger_peak < MOST_MIB)

        for kind, letters in {"words": b"etaoinshr ", "no spaces": b"etaoinshrd"}.items():
            sizes = {f"{size}": document(work / f"{size}.txt", letters, size) for size in (25, 100)}
            runs = race({size: stook(path, tokenizer, work / size) for size, path in sizes.items()}, work)
            small, large = runs["25"].seconds, runs["100"].seconds
            figures = f"{large:.2f} s", f"25 MB {small:.2f} s", f"{large / small:.2f}×", "about 4×"
            table.add(f"one 100 MB document, {kind}, {name}", *figures, large / small < 5)


def document(path: Path, letters: bytes, megabytes: int) -> Path:
    """Random letters, so that no cache helps."""
    rng, spelling = random.Random(1), (letters * 26)[:256]
    with path.open("wb") as file:
        file.writelines(rng.randbytes(1_000_000).translate(spelling) for _ in range(megabytes))
    return path
