import importlib
import re
from pathlib import Path

import pytest

from kernop.cli import main
from kernop.cli.app import COMMANDS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    "package", ["", ".geometry", ".integral", ".io", ".learn", ".nn", ".plot", ".problems"]
)
def test_the_api_page_has_every_public_name(package):
    listed = set(re.findall(r"[`.](\w+)", (DOCS / "api.md").read_text()))
    assert set(importlib.import_module(f"kernop{package}").__all__) <= listed


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_page_has_every_flag(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert main([command, "--help"]) == 0
    common, *sections = (DOCS / "commands.md").read_text().split("\n## ")
    own = [text for text in sections if text.startswith((f"{command}\n", "Reading options"))]
    flags, listed = (
        set(re.findall(r"--[a-z][a-z-]+", text))
        for text in (capsys.readouterr().out, common + "".join(own))
    )
    assert len(own) == 2
    assert flags
    assert flags <= listed
