"""The fenced `sh` and `python` blocks of these pages run in order, in an empty folder.

They run as written, except that `SMALLER` scales them down, and that a block which begins with
`make` or `pip` is left out.
"""

import re
import shlex
from pathlib import Path

import pytest

from kernop.cli import main

ROOT = Path(__file__).parents[2]
SMALLER = {
    r"--(minutes|epochs) [\d.]+": "--epochs 1",
    r"\b(minutes|epochs)=[\d.]+": "epochs=1",
    r" --resolution \d+": "",
    r"--samples \d\d+": "--samples 9 --resolution 21",  # the fewest for a band of 0.9
    r"generate\(\d\d+": "generate(4",
}


def blocks(page):
    text = (ROOT / page).read_text()
    for pattern, replacement in SMALLER.items():
        text = re.sub(pattern, replacement, text)
    found = re.findall(r"^```(sh|python)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if not code.startswith(("make", "pip"))]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/migrating.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found, names = blocks(page), {}
    assert len(found) >= 2
    for language, code in found:
        if language == "python":
            exec(compile(code, page, "exec"), names)
            continue
        for line in filter(str.strip, code.replace("\\\n", "").splitlines()):
            program, *arguments = shlex.split(line, comments=True)
            assert (program, main(arguments)) == ("kernop", 0), line
            if "-o" in arguments:
                assert Path(arguments[arguments.index("-o") + 1]).exists(), line
