"""Each command and the Python API, on small and large inputs: time and peak memory."""

import json
import random
import shutil
import tempfile
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.timing import Cost, command, python
from tingxin.audio.decode import SAMPLE_RATE, decode
from tingxin.workflows.demo import COHORT
from training.examples import read_corpus


def show(title: str, cost: Cost) -> None:
    click.echo(f"| {title} | {cost.seconds:.2f} | {cost.gigabytes:.1f} |")


def text_cohort(folder: Path, answers: list[str]) -> Path:
    folder.mkdir(exist_ok=True)
    for number, answer in enumerate(answers):
        (folder / f"{number}-ER.txt").write_text(answer, encoding="utf-8")
    rows = (f"{number},{int('妈' in answer)}" for number, answer in enumerate(answers))
    (folder / "subjects.csv").write_text("\n".join(["id,label", *rows]), encoding="utf-8")
    return folder


def audio_cohort(folder: Path, subjects: int) -> Path:
    for number in range(subjects):
        shutil.copytree(COHORT / f"{number % 18 + 1:02}", own := folder / str(number))
        for path in own.iterdir():
            path.write_bytes(path.read_bytes() + bytes(number))  # so that no two are identical
    return folder


@click.command()
@click.option("--hour", is_flag=True, help="Also extract one recording of an hour.")
def main(hour: bool) -> None:
    answers = [example.text for example in read_corpus() if 50 <= len(example.text) <= 130]
    random.Random(0).shuffle(answers)
    recording = COHORT / "01" / "ER.opus"
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        show("`--help`", command("--help"))
        show("`check`, 18 subjects", command("check", COHORT))
        show("`check`, 600 subjects", command("check", audio_cohort(work / "audio", 600)))
        show("`transcribe`, one recording", command("transcribe", recording))
        call = f"import tingxin; tingxin.transcribe({str(recording)!r})"
        show("`tingxin.transcribe`, the same", python("-c", call))
        show("`screen`, the same", command("screen", recording, "--out", work / "one"))
        for count in (1, 1000):
            lines = (json.dumps({"id": 0, "text": answer}) for answer in answers[:count])
            (texts := work / "texts.jsonl").write_text("\n".join(lines), encoding="utf-8")
            show(f"`indicators`, {count} of 50 to 130 characters", command("indicators", texts))
        for count in (60, 600):
            cohort, out = text_cohort(work / f"texts{count}", answers[:count]), work / f"out{count}"
            show(f"`study`, {count} transcripts", command("study", cohort, "--out", out))
        show("`study` again", command("study", cohort, "--out", out))
        call = f"import tingxin; tingxin.study({str(cohort)!r}, {str(out)!r})"
        show("`tingxin.study` again", python("-c", call))
        text_cohort(cohort, answers[:601])
        show("`study` with one subject more", command("study", cohort, "--out", out))
        scoring = command("screen", cohort, "--out", work / "screening", "--model", out)
        show("`screen` of those, with the model", scoring)
        if hour:
            speech = np.concatenate(
                [decode(path).samples for path in sorted(COHORT.glob("*/*.opus"))]
            )
            (work / "hour").mkdir()
            soundfile.write(
                work / "hour" / "1-ER.flac", np.resize(speech, 3600 * SAMPLE_RATE), SAMPLE_RATE
            )
            show("`extract`, one hour", command("extract", work / "hour", "--out", work / "long"))


if __name__ == "__main__":
    main()
