"""The product as a user gets it."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.system
def test_the_wheel_holds_every_data_file(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
    files = (path for path in (ROOT / "src" / "tingxin").rglob("*.*") if path.suffix != ".pyc")
    assert {path.relative_to(ROOT / "src").as_posix() for path in files} <= packed


def test_bundled_data_stays_small():
    def megabytes(folder):
        return sum(p.stat().st_size for p in (ROOT / "src" / "tingxin" / folder).rglob("*.*")) / 1e6

    assert 0 < megabytes("demo_cohort") <= 4
    assert 0 < megabytes("indicators/weights") <= 25
