"""Every Python block of the README and the docs runs, top to bottom within its page."""

import pathlib
import re
import subprocess
import sys
import textwrap

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^ *```python\b.*?\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


def program(markdown):
    """A page's Python blocks, each on the lines that it has there, so that a traceback points into the page."""
    source = ""
    for block in BLOCK.finditer(markdown):
        source += "\n" * (markdown.count("\n", 0, block.start(1)) - source.count("\n")) + textwrap.dedent(block[1])
    return source


def test_blocks_keep_their_lines():
    page = "Text\n```python\na = 1\n```\n```sh\nls\n```\n- Item\n  ```python\n  b = a\n  ```\n"
    assert program(page).splitlines() == ["", "", "a = 1", "", "", "", "", "", "", "b = a"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path):
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text(program(page.read_text()))
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
