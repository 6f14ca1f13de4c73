"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from manual import ELSEWHERE, examples, prepare, run_page
from support import ROOT, pack

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [own for own in PAGES if examples(own) and own.name not in ELSEWHERE], ids=lambda own: own.name
)
def test_examples(page, tokenizer_files, tmp_path):
    prepare(tmp_path, tokenizer_files["gpt2"].read_bytes())
    if page.name == "load.md":
        pack(tmp_path / "corpus", tmp_path / "shards")
    # That page shows two ways to write the same output.
    run_page(page, tmp_path, [("srun", "rm -r shards; srun")])


def test_links():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [own.lower().replace(" ", "-").replace("'", "") for own in headings], (page, anchor)
