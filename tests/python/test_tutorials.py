"""Follows each tutorial as a reader would, and compares what is printed with what the page shows.

The `sh` blocks of a page run in one shell. A `python` or `cpp` block is saved under the name in its first line. A
`text` block is all that the `sh` block before it prints; without one, that block must print nothing.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass

import pytest
from manual import blocks, language_model, link_clone
from support import BUILD, PEERS_PYTHON, ROOT, write

# The build and the packages are already there, and so is the one file that a page downloads.
SHELL = """
make() { test "$*" = build; }
pip() { test "$1" = install; }
curl() { cp "$LANGUAGE_MODEL" "$(basename "${!#}")"; }
python() { "$PYTHON" "$@"; }
c++() { command c++ -Wall -Wextra -Werror -pedantic "$@"; }
"""
LOSS = re.compile(r"(?<=loss )\d+\.\d+")
TIME = re.compile(r"(?<= of text in ).*/s")
INSTRUCTION_SET = re.compile(r"(?<=BPE \()[^)]+")


@dataclass
class Commands:
    code: str
    shown: str = ""


def commands_of(page):
    commands = []
    for language, text in blocks(page):
        if language == "sh":
            commands.append(Commands(text))
        elif language == "text":
            commands[-1].shown += text
        else:
            named = re.match(r"(?:#|//) (\w+\.(?:py|cpp))\n", text)
            assert named, f"this block is no command, output or file:\n{text}"
            commands.append(Commands(f"cat > {named[1]} <<'END_OF_FILE'\n{text}END_OF_FILE\n"))
    return commands


def follow(commands, folder, python):
    """What each of the commands prints, on both streams."""
    clone = folder / "clone"
    clone.mkdir()
    link_clone(clone)
    logs = [write(folder / f"{number}.log", "") for number in range(len(commands))]
    script = "".join(f"{{\n{own.code}}} > '{log}' 2>&1\n" for own, log in zip(commands, logs, strict=True))
    env = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}
    env |= {"PYTHON": str(python), "LANGUAGE_MODEL": str(language_model())}
    done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", SHELL + script], cwd=clone, env=env, timeout=300)
    printed = [log.read_text() for log in logs]
    assert done.returncode == 0, "".join(printed)[-3000:]
    return printed


def masked(text):
    """Without what depends on the machine."""
    for pattern in (LOSS, TIME, INSTRUCTION_SET):
        text = pattern.sub("…", text)
    return text


def losses(text):
    return [float(loss) for loss in LOSS.findall(text)]


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/tutorials/*.md")), ids=lambda page: page.name)
def test_the_output_shown_is_what_is_printed(page, tmp_path):
    commands = commands_of(page)
    assert any(own.shown for own in commands)
    python = PEERS_PYTHON if any("from transformers" in own.code for own in commands) else sys.executable
    for own, printed in zip(commands, follow(commands, tmp_path, python), strict=True):
        assert masked(printed) == masked(own.shown), own.code
        # A loss may round differently on another processor.
        assert losses(printed) == pytest.approx(losses(own.shown), abs=0.05), own.code
