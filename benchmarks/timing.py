"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.1f} GB"


def python(*arguments: object) -> Cost:
    """Wall time and peak memory of a fresh interpreter, never below this one's. Needs Linux."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise RuntimeError(log.read().decode()[-3000:])
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e9)


def command(*arguments: object) -> Cost:
    return python("-m", "tingxin", *arguments)
