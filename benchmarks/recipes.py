"""The default recipe against the paper's, on stand-in tasks. None is suicide risk in speech.

VOICES is a cohort with three tasks, `first`, `second` and `third`, a label and gender.
TEXTS is JSON Lines with `text` and `disclosure`.
"""

import csv
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

import tingxin
from tingxin.report.figures_as_text import interval

PROTOCOL = '[tasks]\nER.aliases = ["first"]\nPR.aliases = ["second"]\nED.aliases = ["third"]\n'
FLIPPED = 0.25  # of labels, to weaken a signal


def weakened(labels: dict[str, int], rng: random.Random) -> dict[str, int]:
    return {name: label ^ (rng.random() < FLIPPED) for name, label in labels.items()}


def tasks(voices: Path, texts: Path, work: Path) -> Iterator[tuple[str, Path, dict[str, int]]]:
    rng = random.Random(1)
    with (voices / "subjects.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    (spoken := work / "voices").mkdir()
    (spoken / "audio").symlink_to(voices.resolve())
    (spoken / "protocol.toml").write_text(PROTOCOL, encoding="utf-8")
    children = {row["id"]: int(row["label"]) for row in rows}
    yield "Child or adult", spoken, children
    yield "The same, a quarter of labels flipped", spoken, weakened(children, rng)
    yield "Gender", spoken, {row["id"]: int(row["gender"] == "F") for row in rows}

    (written := work / "texts").mkdir()
    labels = {}
    for number, line in enumerate(texts.read_text(encoding="utf-8").splitlines()):
        (written / f"{number}-ER.txt").write_text(json.loads(line)["text"], encoding="utf-8")
        labels[str(number)] = json.loads(line)["disclosure"]
    yield "Texts", written, labels
    chosen = [
        name
        for label, count in ((1, 30), (0, 131))
        for name in rng.sample([name for name in labels if labels[name] == label], count)
    ]
    yield "Few texts, 19% positive", written, {name: labels[name] for name in chosen}
    some = {name: labels[name] for name in rng.sample(list(labels), 300)}
    yield "Texts, a quarter of labels flipped", written, weakened(some, rng)


@click.command(help=__doc__)
@click.argument("voices", type=Path)
@click.argument("texts", type=Path)
@click.option("--cache", type=Path)
def main(voices: Path, texts: Path, cache: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        options = tingxin.Options(cache=cache or work / "cache", denoise="none")
        for title, folder, labels in tasks(voices, texts, work):
            rows = (f"{subject},{label}" for subject, label in labels.items())
            (table := folder / "subjects.csv").write_text("\n".join(["id,label", *rows]), "utf-8")
            figures = []
            for recipe in ("default", "paper"):
                studied = tingxin.study(table, work / "out", recipe=recipe, options=options)
                figures += (interval(studied.results["cv"]["ensemble"][m]) for m in ("auc", "f1"))
            click.echo(f"| {title} | {len(labels)} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
