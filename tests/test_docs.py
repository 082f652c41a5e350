"""Runs the `console` and `python` blocks of each page of the docs, and checks what they print."""

import doctest
import os
import re
import runpy
import shlex
import shutil
import subprocess

import pytest

from support.deployment import ROOT, first_few, run_command

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def steps(block):
    """Each `$` command, with its continuation lines or here-document, and the output under it."""
    command = r"\$ (.*<<'EOF'\n(?:.*\n)*?EOF|(?:.*\\\n)*.*)\n"
    return re.findall(rf"^{command}((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def run(command, monkeypatch):
    program, *words = shlex.split(command.replace("\\\n", "").splitlines()[0])
    if program == "ladderlog":
        ran = run_command(*words)
        assert ran.code == 0, ran.err
        return ran.out
    if program == "./dev" and "LADDERLOG_KAFKA" in os.environ:
        return None  # it is the same on servers
    if words[:1] == ["demo"]:
        command += " --seconds=2"
    if program == "cd":
        return monkeypatch.chdir(words[0])
    command = re.sub(r"^\./dev", shlex.quote(str(ROOT / "dev")), command)
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name)
@pytest.mark.parametrize("servers", first_few(1, ["", "kafka redis"]))
def test_a_pages_examples_run(page, servers, new_site, monkeypatch):
    site = new_site(*servers.split())
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".ladderlog"))
    for setting in site.given.keys() - {"config", "data"}:
        monkeypatch.setenv(f"LADDERLOG_{setting.upper()}", site.given[setting])
    names, flags = {}, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(block, names)
            continue
        assert steps(block)
        for command, shown in steps(block):
            printed = run(
                command.replace("prefix spare", f"prefix {site.given['prefix']}-2"), monkeypatch
            )
            if shown.strip() and printed is not None:
                assert doctest.OutputChecker().check_output(shown, printed, flags), printed


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]


@pytest.mark.parametrize("file", ["rules.md", "commands.md", "routes.md"])
def test_a_generated_page_is_up_to_date(file):
    pages = runpy.run_path(str(ROOT / "docs/reference/generate.py"))["PAGES"]
    assert (ROOT / "docs/reference" / file).read_text("utf-8") == pages[file](), "run ./dev docs"
