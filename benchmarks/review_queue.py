"""How long the review's queue takes to open with 5,000 subjects. Needs `chromium` on PATH."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from tests.review.test_browser import QUIET
from tingxin.files import write_jsonl
from tingxin.indicators.definitions import BUILT_IN
from tingxin.review.cases import Case
from tingxin.review.changes import Submission, decide
from tingxin.review.folder import Folder
from tingxin.review.store import Decision

SUBJECTS = 5000
LOADS = 5
SENTENCE = "上个学期我跟最好的朋友吵架了，她好几天都不理我。"


def subject(number: int) -> dict[str, Any]:
    """Three tasks of eight sentences, and one indicator found."""
    segments = [{"start": 5 * n, "end": 5 * n + 4, "text": SENTENCE} for n in range(8)]
    recording = {"text": " ".join([SENTENCE] * 8), "segments": segments}
    quote = {"task": "ER", "text": SENTENCE[:9], "start": 0, "end": 9, "sentence": SENTENCE}
    found = BUILT_IN[number % len(BUILT_IN)]
    return {
        "id": f"{number:04}",
        "needs_review": found.kind == "disclosure",
        "score": None,
        "indicators": {
            i.name: {"present": i is found, "quotes": [quote] * (i is found)} for i in BUILT_IN
        },
        "recordings": dict.fromkeys(("ER", "PR", "ED"), recording),
    }


def every_decision(case: Case) -> list[Decision]:
    changes = [{"kind": "verdict", "indicator": i.name, "value": "absent"} for i in BUILT_IN]
    changes += [{"kind": "note", "value": SENTENCE}, {"kind": "status", "value": "reviewed"}]
    sender = {"subject": case.id, "fingerprint": case.fingerprint, "reviewer": "Li"}
    return [
        row for change in changes for row in decide(Submission(**sender, change=change), case, [])
    ]


def measure(path: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "tingxin", "review", path, "--no-browser"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET
        ).new_page()
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline().strip()
                times = [time.perf_counter()]
                for _ in range(LOADS):
                    page.goto(address)
                    times.append(time.perf_counter())
            finally:
                server.terminate()
    loads = [after - before for before, after in pairwise(times)]
    seconds = {"start": times[0] - started, "first": loads[0], "median": statistics.median(loads)}
    return {name: round(value, 2) for name, value in seconds.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        path = Path(name)
        write_jsonl(path / "screening.jsonl", map(subject, range(SUBJECTS)))
        print("undecided", json.dumps(measure(path)))
        folder = Folder(path)
        rows = [
            row
            for case in folder.screening.current().cases.values()
            for row in every_decision(case)
        ]
        folder.store.append("", lambda _history: rows)
        print(f"{len(rows)} decisions", json.dumps(measure(path)))


if __name__ == "__main__":
    main()
