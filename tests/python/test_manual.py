"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest
from manual import ELSEWHERE, examples, prepare, run_page
from support import ROOT, pack

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# test_tutorials.py runs these.
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))


@pytest.mark.parametrize(
    "page", [own for own in PAGES if examples(own) and own.name not in ELSEWHERE], ids=lambda own: own.name
)
def test_examples(page, tokenizer_files, tmp_path):
    prepare(tmp_path, tokenizer_files["gpt2"].read_bytes())
    if page.name == "README.md":
        subprocess.run([sys.executable, ROOT / "examples/make_pages.py", tmp_path / "pages"], check=True)
    if page.name == "load.md":
        pack(tmp_path / "corpus", tmp_path / "shards")
    # That page shows two ways to write the same output.
    run_page(page, tmp_path, [("srun", "rm -r shards; srun")])


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_links():
    for page in PAGES + TUTORIALS:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [anchor_of(own) for own in headings], (page, anchor)


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in ROOT.glob("docs/**/*.md") if f"]({page.relative_to(ROOT)})" not in readme] == []
