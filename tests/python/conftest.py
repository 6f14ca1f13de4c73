"""Fixtures: the reference tokenizers' files, and a small corpus."""

import random
import signal
from importlib.metadata import distribution
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from support import ROOT

# A shell starts background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tokenizer_files():
    mistral = distribution("mistral-common").locate_file("mistral_common/data/tokenizer.model.v1")
    return {
        "gpt2": Path(hf_hub_download("openai-community/gpt2", "tokenizer.json")),
        "smollm2": Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")),
        "t5": Path(hf_hub_download("google-t5/t5-small", "spiece.model")),
        "mistral": Path(mistral),
    }


@pytest.fixture(scope="session")
def sources():
    """Real text: this repository's code and documents."""
    paths = [*ROOT.glob("src/**/*.rs"), *ROOT.glob("include/**/*.h*"), *ROOT.glob("docs/*.md")]
    return [path.read_text() for path in sorted(paths)]


@pytest.fixture(scope="session")
def documents():
    """Numbered texts of many lengths, with some nulls and empty ones."""
    rng = random.Random(1)
    odd = {17: None, 40: ""}
    length = lambda: int(rng.paretovariate(0.9) * 8) % 3000  # noqa: E731
    return [odd.get(n % 97, f"{n}:" + "".join(rng.choices("abc é\n", k=length()))) for n in range(3000)]


def pytest_make_parametrize_id(val, argname):
    """gzip writes the time into its bytes, and xdist's workers must agree on the tests' names."""
    return f"gzip {argname}" if isinstance(val, bytes) and val.startswith(b"\x1f\x8b") else None
