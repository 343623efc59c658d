"""The examples and the commands in the docs run as they are written."""

import re
import runpy
import shlex

import pytest

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.S)


def test_the_example(capsys):
    runpy.run_path(ROOT / "examples" / "repair_in_python.py")
    assert re.findall(r"\((\w+)\)", capsys.readouterr().out) == ["outside", "within"]


def test_the_readmes_commands_and_then_the_docs_python(cli, real_data, monkeypatch):
    monkeypatch.setenv("FAIRWRIGHT_DATA", str(real_data))
    monkeypatch.setenv("FAIRWRIGHT_CACHE", "cache")
    lines = "".join(blocks(PAGES[0], "sh")).replace("\\\n", " ").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("fairwright")]
    assert [cli(*command[1:]).status for command in commands] == [0] * 19
    for page in PAGES:
        exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
