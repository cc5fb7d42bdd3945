"""Timing whole processes, on Linux."""

import subprocess
import sys
from dataclasses import dataclass

# A process's peak memory starts at its parent's, so a small one stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.1f} GB"


def python(*arguments: object) -> Cost:
    """Wall time and peak memory of a fresh interpreter."""
    watched = [sys.executable, "-c", _WATCHER, sys.executable, *map(str, arguments)]
    ended = subprocess.run(watched, capture_output=True, encoding="utf-8")
    if ended.returncode:
        raise RuntimeError(ended.stderr[-3000:])
    seconds, kibibytes = map(float, ended.stdout.split())
    return Cost(seconds, kibibytes * 1024 / 1e9)


def command(*arguments: object) -> Cost:
    return python("-m", "tingxin", *arguments)


def call(function: str, *arguments: object, then: str = "") -> Cost:
    """The Python API, with each argument as a string."""
    return python("-c", f"import tingxin; tingxin.{function}(*{list(map(str, arguments))}); {then}")
