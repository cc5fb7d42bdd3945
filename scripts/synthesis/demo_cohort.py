"""Synthesise the bundled demo cohort from the fictional answers in demo_cohort.toml."""

import argparse
import csv
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from kokoro import PACKAGE, SAMPLE_RATE, Synthesiser, join, write_opus

COHORT = Path(__file__).with_suffix(".toml")
BUNDLE = PACKAGE / "demo_cohort"
TURN_PAUSE_SECONDS = 0.7
PROTOCOL = "# Fictional subjects with synthesised voices: no real person is in this cohort.\n"


def write_tables(folder: Path, subjects: list[dict[str, Any]]) -> None:
    """Write the table of subjects, and the protocol that marks them as synthetic."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "subjects.csv").open("w", encoding="utf-8", newline="") as file:
        columns = ["id", "gender", "age", "label"]
        table = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        table.writerows(subjects)
    (folder / "protocol.toml").write_text(PROTOCOL + "synthetic = true\n", encoding="utf-8")


def main() -> None:
    """Write the cohort, printing each recording's length."""
    cohort = tomllib.loads(COHORT.read_text(encoding="utf-8"))
    ids = [subject["id"] for subject in cohort["subjects"]]
    parser = argparse.ArgumentParser(description="Synthesise the bundled demo cohort.")
    parser.add_argument("voices", type=Path, help="the voices folder of kokoro-js")
    parser.add_argument("--out", type=Path, default=BUNDLE, help="default: the package's copy")
    parser.add_argument("--only", nargs="+", choices=ids, default=ids, metavar="ID")
    args = parser.parse_args()

    synthesiser = Synthesiser(args.voices)
    write_tables(args.out, cohort["subjects"])
    reading = [{"speaker": "child", "text": cohort["passage"]}]
    for subject in cohort["subjects"]:
        if subject["id"] not in args.only:
            continue
        voices = {"child": subject["voice"], "interviewer": cohort["interviewer"]}
        for task, turns in {"ER": subject["ER"], "PR": reading, "ED": subject["ED"]}.items():
            spoken = [synthesiser.say(turn["text"], voices[turn["speaker"]]) for turn in turns]
            samples = np.pad(join(spoken, TURN_PAUSE_SECONDS), SAMPLE_RATE // 5)
            write_opus(args.out / subject["id"] / f"{task}.opus", samples)
            print(f"{subject['id']} {task} {len(samples) / SAMPLE_RATE:.1f} s", flush=True)


if __name__ == "__main__":
    main()
