"""The FineWeb recipe as one chain, from raw pages to shuffled shards: beside datatrove, and as the work grows."""

import json
from collections.abc import Iterable
from pathlib import Path

import pyarrow.parquet as pq
from clean import printed_rows
from cores import compare_cores
from harness import LANGUAGE_MODEL, PEERS_PYTHON, STOOK, Command, Table, peer, race

TIMES = 200
MOST_DIFFERENCE = 0.01
OTHER_SEEDS = range(1, 6)
MOST_GROWTH = 11
MEMORY_MIB = 512
# Folders, the manifest and the journal.
SPARE_BYTES = 1 << 20
ID_BYTES = 2


def filters(source: Path) -> Command:
    english = ["classify", source, "--model", LANGUAGE_MODEL, "--labels=en", "--threshold=0.65"]
    return [STOOK, *english, "then", "clean", "--rules=fineweb"]


def chain(source: Path, output: Path) -> Command:
    pack = ["pack", "--tokenizer", source.parent / "tokenizers/gpt2.json", "--shuffle", "--output", output, "--json"]
    return [*filters(source), "then", "dedup", "--method=minhash", "then", "clean", "--redact=email,ip", "then", *pack]


def bytes_in(folder: Path, pattern: str = "*") -> int:
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def their_urls(folder: Path) -> set[str]:
    return set(pq.read_table(folder)["metadata"].combine_chunks().field("url").to_pylist())


def speed(corpora: Path, work: Path, table: Table) -> None:
    source, theirs = corpora / "pages", work / "datatrove"
    arguments = source, LANGUAGE_MODEL, corpora / "tokenizers/gpt2.json", theirs
    commands = {
        "stook": chain(source, work / "stook"),
        "datatrove": peer("fineweb_recipe.py", *arguments, python=PEERS_PYTHON),
    }
    runs = race(commands, work)
    ours, their_seconds = runs["stook"], float(runs["datatrove"].printed)
    ratio = their_seconds / ours.seconds
    figures = f"{ours.seconds:.2f} s", f"datatrove {their_seconds:.0f} s", f"{ratio:.0f}×"
    table.add("the FineWeb recipe on `pages`", *figures, f"{TIMES}×", ratio >= TIMES)

    compare_pages(source, theirs, table)
    tokens, their_tokens = json.loads(ours.printed)["tokens"], bytes_in(theirs / "shards", "*.ds") // ID_BYTES
    compare_counts("their tokens", tokens, their_tokens, table)
    shards = bytes_in(work / "stook")
    written = f"{ours.written_bytes / 1e6:.1f} MB", f"datatrove {runs['datatrove'].written_bytes / 1e6:.0f} MB"
    is_met = ours.written_bytes <= shards + SPARE_BYTES
    table.add("bytes written", *written, f"its shards have {shards / 1e6:.1f} MB", "only those", is_met)


def compare_counts(work: str, ours: int, theirs: int, table: Table) -> None:
    figures = f"{ours:,}", f"datatrove {theirs:,}", f"{ours / theirs - 1:+.2%}"
    table.add(work, *figures, f"±{MOST_DIFFERENCE:.0%}", abs(ours / theirs - 1) <= MOST_DIFFERENCE)


def groups_of(source: Path, seed: int) -> dict[str, int]:
    """Each page that passes the filters, in order, with its group of near-copies."""
    scored = ["then", "dedup", "--method=minhash", "--scores", "then", "select", "--columns=url,group_id"]
    return {row["url"]: row["group_id"] for row in printed_rows([*filters(source), *scored, f"--seed={seed}"])}


def share_of_groups(groups: dict[str, int], kept: Iterable[str]) -> float:
    """Each side keeps one page of a group of near-copies, though not the same one. So groups are compared."""
    return len({groups[url] for url in kept if url in groups}) / len(set(groups.values()))


def compare_pages(source: Path, theirs: Path, table: Table) -> None:
    groups, filtered = groups_of(source, 0), their_urls(theirs / "filtered")
    different = len(filtered ^ groups.keys())
    figures = f"{len(groups):,}", f"datatrove {len(filtered):,}", f"{different} differ"
    is_met = different <= MOST_DIFFERENCE * len(filtered)
    table.add("pages that pass language and rules", *figures, f"{MOST_DIFFERENCE:.0%}", is_met)

    kept = filtered - their_urls(theirs / "removed")
    compare_counts("pages that stay after MinHash", len(set(groups.values())), len(kept), table)
    share = share_of_groups(groups, kept)
    # Whether a pair near the threshold is joined is a matter of chance, so two seeds differ too.
    firsts = ({group: url for url, group in reversed(groups_of(source, seed).items())} for seed in OTHER_SEEDS)
    by_chance = sorted(share_of_groups(groups, own.values()) for own in firsts)
    figures = f"with other seeds {by_chance[0]:.1%} to {by_chance[-1]:.1%}", "", f"datatrove {share:.1%}"
    target = f"{1 - MOST_DIFFERENCE:.0%}"
    table.add("of those pages, kept too or as a near-copy", *figures, target, 1 - share <= MOST_DIFFERENCE)


def growth(corpora: Path, work: Path, table: Table) -> None:
    bounds = [f"--memory={MEMORY_MIB}MiB", f"--temp-dir={work}"]
    runs = race({name: [*chain(corpora / name, work / name), *bounds] for name in ("pages", "more_pages")}, work)
    once, tenfold = runs.values()
    ratio = tenfold.seconds / once.seconds
    figures = f"{tenfold.seconds:.2f} s", f"`pages` {once.seconds:.2f} s", f"{ratio:.1f}× the time"
    title = f"the recipe on `more_pages`, `memory={MEMORY_MIB}MiB`"
    table.add(title, *figures, f"≤ {MOST_GROWTH}×", ratio <= MOST_GROWTH)
    peaks = f"{tenfold.peak_mib:.0f} MiB", f"`pages` {once.peak_mib:.0f} MiB", ""
    table.add("its peak memory", *peaks, f"≤ {MEMORY_MIB} MiB", tenfold.peak_mib <= MEMORY_MIB)
    shards = bytes_in(work / "more_pages")
    written = f"{tenfold.written_bytes / 1e6:.0f} MB", "", f"its shards have {shards / 1e6:.0f} MB"
    # The shuffle spills each id once.
    table.add("its bytes written", *written, "≤ 2.1× those", tenfold.written_bytes <= 2.1 * shards)


def scaling(corpora: Path, work: Path, table: Table) -> None:
    compare_cores("the recipe on `more_pages`", lambda output: chain(corpora / "more_pages", output), table)
