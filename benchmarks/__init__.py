"""Benchmarks on real Kafka and Redis. Run them with `./dev bench`."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))  # for the simulated crowd, and the released code
