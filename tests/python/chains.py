"""A crawl with all that the steps need beside it, and calls on it as words or as Python."""

import json
import random
import shutil
import subprocess

import pyarrow as pa
import stook
from support import ROOT, command, write, write_lines, write_parquet
from vectors import blobs, table_of

BASELINE = ROOT / "tests/baseline"
COMMON_WORDS = ["the", "be", "to", "of", "and", "that", "have", "with"]


def page(rng, words):
    """It passes FineWeb's rules."""
    line = lambda: " ".join([*rng.choices(words, k=9), rng.choice(COMMON_WORDS)]).capitalize() + "."  # noqa: E731
    return "\n".join([*(line() for _ in range(8)), f"Write to {rng.choice(words)}@firm.org about any of this."])


def texts(count):
    """A tenth each are junk, copies, near-copies, and pages with a line in common."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 8))) for _ in range(5000)]
    found = [page(rng, words) for _ in range(count)]
    for n in range(0, count, 10):
        found[n + 1] = "Click here."
        found[n + 2] = found[n]
        found[n + 3] = found[n] + "\nAnd that is all of it."
        found[n + 4] += "\nAll rights are reserved by the owner."
    return found


def make_inputs(folder, count):
    pages = texts(count)
    urls = [f"https://{'bad' if n % 7 == 0 else 'good'}.example/{n}" for n in range(count)]
    table = table_of(blobs(count, 4), text=pages, url=urls, n=range(count))
    write_parquet(folder / "in/a.parquet", table, row_group_size=count // 10)
    turns = [[{"role": "user", "content": text[:60]}, {"role": "assistant", "content": text[60:200]}] for text in pages]
    write_parquet(folder / "chats/a.parquet", pa.table({"messages": turns}), row_group_size=count // 10)
    write_lines(folder / "old.jsonl", pa.table({"text": pages[::20]}))
    write(folder / "quiz.jsonl", "".join(json.dumps({"question": text[:200]}) + "\n" for text in pages[5::20]))
    for name in ("classify/data/model.bin", "classify/data/model.ftz", "clean/data/domains.txt", "chat/chat.jinja"):
        shutil.copy(BASELINE / name, folder)
    shutil.copytree(BASELINE / "vectors/data/rotated", folder / "rotated")


def parts(call):
    """The input of a call such as `select in filter=n>3 then scan`, and each name with its options."""
    (name, source, *options), *others = [part.split() for part in call.split(" then ")]
    return source, [(name, dict(own.split("=", 1) for own in rest)) for name, *rest in [[name, *options], *others]]


def words(call, **more):
    """The command line. `more` goes to its last part."""
    flagged = (f"--{word}" if "=" in word else word for word in call.split())
    program, *flags = command(**more)
    return [program, *flagged, *flags]


def capped(call, folder):
    """The exit code, output and message of a call that gets little memory, time and disk."""
    caps = ["prlimit", f"--as={4 << 30}", "--cpu=10", "--core=0", f"--fsize={64 << 20}"]
    done = subprocess.run(caps + words(call), cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    return done.returncode, done.stdout, done.stderr.decode(errors="replace")


def opened(call):
    """The dataset after the call's steps, and a function that ends it with the call's job."""
    source, (*steps, (job, options)) = parts(call)
    dataset = stook.Dataset(source)
    for name, own in steps:
        dataset = dataset.then(name, **own)
    return dataset, lambda: getattr(stook, job)(dataset, **options)
