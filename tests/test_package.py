"""The package as a whole: its layers, what it loads, and how it installs."""

import ast
import shlex
import shutil
import subprocess
import sys
from importlib.util import resolve_name

import pytest
from typer.main import get_group

from ladderlog.cli.app import app
from ladderlog.cli.help import FILES, JOBS, commands_for, example_in, summary_of
from support.deployment import ROOT, first_few, run_command

LAYERS = [
    "cli",
    "api",
    "ops",
    "supervision",
    "flows",
    "runtime",
    "sinks",
    "importers",
    "log",
    "schemas",
    "core",
]
NOT_IN_THE_CORE = {"bytewax", "confluent_kafka", "redis", "sqlite3", "os", "pathlib", "time", "io"}
EXAMPLE = ROOT / "examples" / "league"


def imports(path):
    package = ".".join(["ladderlog", *path.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{name.name}" for name in node.names)


def call(*command, **options):
    ran = subprocess.run(command, capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stderr
    return ran


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    used = {
        tuple(name.split(".")) for path in (ROOT / layer).rglob("*.py") for name in imports(path)
    }
    allowed = set(LAYERS[LAYERS.index(layer) :])
    assert {name[1] for name in used if name[0] == "ladderlog"} <= allowed
    assert layer != "core" or not {name[0] for name in used} & NOT_IN_THE_CORE


@pytest.mark.parametrize("words", [["--help"], ["top", "league:2026:global"]])
def test_help_and_reads_load_nothing_heavy(site, words):
    shutil.copy(EXAMPLE / "ladderlog.toml", site.folder)
    site.run("import", "league", EXAMPLE / "results.csv")
    ran = call(sys.executable, "-X", "importtime", "-m", "ladderlog", *site.flags, *words)
    loaded = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "polars", "bytewax", "confluent_kafka"}


def test_help_has_each_command_with_its_whole_summary_and_an_example_that_parses():
    printed, root = " ".join(run_command("--help").out.split()), get_group(app)
    held = {one.name: one.callback.__module__ for one in app.registered_commands}
    assert held.items() <= {name: f"ladderlog.cli.{file}" for name, file in FILES.items()}.items()
    assert {*held, *(one.name for one in app.registered_groups)} == set(FILES)
    for name, command in (one for job in JOBS for one in commands_for(job, root)):
        assert f"{name} {summary_of(command)} $ {example_in(command)}" in printed
        arguments = shlex.split(example_in(command).removeprefix(f"ladderlog {name}"))
        command.make_context(name, arguments)


def lend_kernels(installed):
    """Copies Numba's cache, which it uses only where the source is the same."""
    for cached in ROOT.glob("core/*/__pycache__/*.nb[ic]"):
        target = installed / cached.relative_to(ROOT)
        target.parent.mkdir(exist_ok=True)
        shutil.copy(cached, target)


@pytest.mark.parametrize("source", first_few(1, ["wheel", "git"]))
def test_it_installs_and_works_outside_the_checkout(tmp_path, source):
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    for name in call("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    if source == "wheel":
        call("uv", "build", "--wheel", "--out-dir", tmp_path, cwd=copy)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"
        for words in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            call(*git, *words, cwd=copy)
        package = f"git+{copy.as_uri()}"
    call("uv", "venv", "--python", sys.executable, venv)
    call("uv", "pip", "install", "--python", venv, package)
    shutil.rmtree(copy)
    if source == "wheel":  # the other compiles its own
        lend_kernels(*venv.glob("lib/*/site-packages/ladderlog"))

    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    call(venv / "bin" / "ladderlog", "import", "league", "results.csv")
    table = call(venv / "bin" / "ladderlog", "top", "league:2026:global").stdout
    assert table.splitlines()[2].split() == ["1", "Río", "Claro", "21"]


@pytest.mark.long
def test_the_example_prints_its_table():
    table = call(ROOT / "dev", "example").stdout.splitlines()
    assert table[0] == "league:2026:global:table: 6 ranked, at offset 32"
    assert table[2].split()[-1] == "21"


def test_every_benchmark_loads():
    suites = ", ".join(f"benchmarks.{path.stem}" for path in ROOT.glob("benchmarks/*.py"))
    call(sys.executable, "-c", f"import {suites}", cwd=ROOT)
