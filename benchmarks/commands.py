"""Each command and the Python API, on small and large inputs: time and peak memory."""

import json
import random
import shutil
import tempfile
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.timing import Cost, call, command
from tingxin.audio.decode import SAMPLE_RATE, decode
from tingxin.workflows.demo import COHORT
from training.examples import read_corpus

RECORDING = COHORT / "01" / "ER.opus"
NO_MODEL = "import sys; assert 'transformers' not in sys.modules, 'a model was loaded'"


def show(title: str, cost: Cost) -> None:
    click.echo(f"| {title} | {cost.seconds:.2f} | {cost.gigabytes:.1f} |")


def answers(count: int) -> list[str]:
    """All different, of 50 to 130 characters."""
    halves = [example.text for example in read_corpus() if 25 <= len(example.text) <= 65]
    rng = random.Random(0)
    return ["".join(rng.sample(halves, 2)) for _ in range(count)]


def text_cohort(folder: Path, count: int) -> Path:
    folder.mkdir(exist_ok=True)
    rows = ["id,label"]
    for number, answer in enumerate(answers(count)):
        (folder / f"{number}-ER.txt").write_text(answer, encoding="utf-8")
        rows.append(f"{number},{int('妈' in answer)}")
    (folder / "subjects.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder


def audio_cohort(folder: Path, subjects: int, tasks: tuple[str, ...] = ("ER", "PR", "ED")) -> Path:
    folder.mkdir(exist_ok=True)
    for number in range(subjects):
        for task in tasks:
            audio = (COHORT / f"{number % 18 + 1:02}" / f"{task}.opus").read_bytes()
            (folder / f"{number}-{task}.opus").write_bytes(audio + bytes(number))  # none identical
    rows = ["id,label", *(f"{number},{number % 2}" for number in range(subjects))]
    (folder / "subjects.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder


def small(work: Path) -> None:
    show("`--help`", command("--help"))
    show("`check`, 18 subjects", command("check", COHORT))
    show("`check`, 600", command("check", audio_cohort(work / "audio", 600)))
    show("`tingxin.check`, 600", call("check", work / "audio"))
    show("`transcribe`, one recording", command("transcribe", RECORDING))
    show("`tingxin.transcribe`", call("transcribe", RECORDING))
    show("`screen`, one recording", command("screen", RECORDING, "--out", work / "one"))
    show("`tingxin.screen`", call("screen", RECORDING, work / "other"))
    for count in (1, 1000):
        lines = ({"id": 0, "text": text, "disclosure": "死" in text} for text in answers(count))
        (texts := work / "texts.jsonl").write_text("\n".join(map(json.dumps, lines)), "utf-8")
        show(f"`indicators`, {count}", command("indicators", texts))
    show("`tingxin.read_indicators`, 1000", call("read_indicators", texts))
    show("`score-indicators`, 1000", command("score-indicators", texts))


def warm(work: Path) -> None:
    cohort, out = audio_cohort(work / "cohort", 16, ("ER",)), work / "out"
    show("`study`, 16 recordings", command("study", cohort, "--out", out))
    show("`study` again", command("study", cohort, "--out", out))
    show("`tingxin.study` again, loading no model", call("study", cohort, out, then=NO_MODEL))
    before = {path: path.stat().st_mtime_ns for path in out.glob("cache/entries/*.npz")}
    cost = command("study", audio_cohort(cohort, 17, ("ER",)), "--out", out)
    made = [p for p in out.glob("cache/entries/*.npz") if before.get(p) != p.stat().st_mtime_ns]
    owners = {owner.parent for path in made for owner in out.glob(f"cache/subjects/*/{path.stem}")}
    show(f"`study` with one subject more, extracting for {len(owners)}", cost)


def large(work: Path) -> None:
    for count in (600, 6000):
        cohort, out = text_cohort(work / f"texts{count}", count), work / f"out{count}"
        show(f"`check`, {count} transcripts", command("check", cohort))
        show(f"`study`, {count}", command("study", cohort, "--out", out))
        cached = ("--out", out / "screening", "--cache", out / "cache")
        show(
            f"`screen --model`, {count}, cached", command("screen", cohort, *cached, "--model", out)
        )
        show(f"`forget`, one of {count}", command("forget", 7, out, "--yes"))


def sharing(work: Path) -> None:
    command("anonymise", RECORDING, "--out", work / "first")  # the voice's one-off preparation
    show("`anonymise`, one recording", command("anonymise", RECORDING, "--out", work / "one"))
    show("`tingxin.anonymise`", call("anonymise", RECORDING, work / "other"))
    release = ("release", audio_cohort(work / "audio", 3), "--out", work / "release")
    show("`release`, 3 subjects", command(*release, "--speaker-model", "resemblyzer"))
    show("`release` again", command(*release, "--speaker-model", "resemblyzer"))
    show("`tingxin.forget`, one of them", call("forget", 1, work / "release"))
    texts = text_cohort(work / "texts", 600)
    show("`validate`, 600 transcripts", command("validate", texts, "--out", work / "checks"))


def tenfold(work: Path) -> None:
    for count in (8, 80):
        cohort = audio_cohort(work / f"audio{count}", count, ("ED",))
        show(f"`extract`, {count} recordings", command("extract", cohort, "--out", work / "out"))
        shutil.rmtree(work / "out")


def hour(work: Path) -> None:
    speech = np.concatenate([decode(path).samples for path in sorted(COHORT.glob("*/*.opus"))])
    (cohort := work / "cohort").mkdir()
    soundfile.write(cohort / "1-ER.flac", np.resize(speech, 3600 * SAMPLE_RATE), SAMPLE_RATE)
    show("`extract`, one hour", command("extract", cohort, "--out", work / "out"))


PARTS = {part.__name__: part for part in (small, warm, large, sharing, tenfold, hour)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as name:
            PARTS[part](Path(name))


if __name__ == "__main__":
    main()
