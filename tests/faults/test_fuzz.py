"""Damaged input gives `Invalid` or a value, within a cap on time and memory."""

import subprocess
import sys

import pytest

from support.deployment import ROOT


@pytest.mark.parametrize("inputs", [20_000, pytest.param(500_000, marks=pytest.mark.chaos)])
@pytest.mark.parametrize("parser", ["framing", "token", "cursor"])
def test_a_parser_withstands_damage(parser, inputs):
    ran = subprocess.run(
        [sys.executable, "-m", "support.fuzz", parser, str(inputs)],
        cwd=ROOT / "tests",
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert int(ran.stdout) > inputs / 2  # were refused
