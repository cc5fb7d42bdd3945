"""The built-in converter on real speakers: who is still matched, and what is kept.

VOICES is a cohort with two recordings or more a subject. MANDARIN is a folder of Mandarin
recordings with reference.csv (file, text). Pitch is tracked by pYIN, which the converter does not
use.
"""

import csv
import tempfile
from pathlib import Path

import click
import librosa
import numpy as np

import tingxin
from benchmarks.timing import command
from tingxin.audio.decode import SAMPLE_RATE, decode
from tingxin.audio.wav import wav_bytes
from tingxin.cohort.load import load_cohort
from tingxin.cohort.subjects import Recording
from tingxin.evaluate.intervals import proportion, ratio
from tingxin.privacy.linkage import link
from tingxin.privacy.speakers import RESEMBLYZER, SpeakerModel
from tingxin.report.figures_as_text import interval
from tingxin.text.locate import character_errors


def converted(files: list[Path], out: Path) -> list[Path]:
    cost = command("anonymise", *files, "--out", out)
    results = [out / f"{file.stem}.wav" for file in files]
    before, after = ([len(decode(file).samples) for file in own] for own in (files, results))
    seconds = sum(before) / SAMPLE_RATE
    click.echo(
        f"{len(files)} files, {seconds:.0f} s of audio: {cost}; same length: {before == after}"
    )
    return results


def pitch_correlation(first: Path, second: Path) -> float:
    contours = np.log(
        [
            librosa.pyin(
                decode(path).samples, fmin=60, fmax=600, sr=SAMPLE_RATE, frame_length=1024
            )[0]
            for path in (first, second)
        ]
    )
    return float(np.corrcoef(contours[:, np.isfinite(contours).all(axis=0)])[0, 1])


def mandarin_figures(folder: Path, work: Path, recogniser: str | None) -> None:
    with (folder / "reference.csv").open(encoding="utf-8-sig") as table:
        said = {folder / row["file"]: row["text"] for row in csv.DictReader(table)}
    files = list(said)
    copies = converted(files, work / "mandarin")
    correlations = list(map(pitch_correlation, files, copies))
    click.echo(
        f"Pitch correlation: mean {np.mean(correlations):.3f}, median "
        f"{np.median(correlations):.3f}, lowest {min(correlations):.3f}"
    )
    options = tingxin.Options(checkpoints={"asr": recogniser} if recogniser else {})
    before, after = (
        [result.transcript.text for result in tingxin.transcribe(own, options=options)]
        for own in (files, copies)
    )
    for title, pair in {
        "reference to original": (said.values(), before),
        "reference to converted": (said.values(), after),
        "original to converted": (before, after),
    }.items():
        rate = ratio(list(map(character_errors, *pair)))
        click.echo(f"Character errors, {title}: {interval(rate, '.1%')}")


def matching_figures(cohort: Path, work: Path, speaker_model: str) -> None:
    """Each speaker's last recording, against every speaker's first."""
    model, subjects = SpeakerModel.named(speaker_model, "cpu"), load_cohort(cohort).subjects
    files = {"first": {}, "last": {}}
    for subject in subjects:
        first, *_, last = subject.recordings.values()
        for task, recording in (("first", first), ("last", last)):
            path = files[task][subject.id] = work / f"{subject.id}-{task}.wav"
            path.write_bytes(wav_bytes(decode(recording.audio).samples))
    known = {Recording(name, "first"): model(decode(p)) for name, p in files["first"].items()}
    copies = converted(list(files["last"].values()), work / "voices")
    for title, paths in (("original", files["last"].values()), ("converted", copies)):
        voices = {s.id: model(decode(path)) for s, path in zip(subjects, paths, strict=True)}
        linkage = link({Recording(name, "first"): voice for name, voice in voices.items()}, known)
        count = len(subjects)
        rates = (linkage.match_rate(), linkage.equal_error()[0])
        matched, errors = (interval(proportion(rate * count, count), ".0%") for rate in rates)
        click.echo(f"{title}: matched among {linkage.lineup} {matched}, equal errors {errors}")


@click.command()
@click.argument("voices", type=click.Path(exists=True, path_type=Path))
@click.argument("mandarin", type=click.Path(exists=True, path_type=Path))
@click.option("--speaker-model", default=RESEMBLYZER)
@click.option("--recogniser", help="Another than the one whose encoder the converter uses.")
def main(voices: Path, mandarin: Path, speaker_model: str, recogniser: str | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        mandarin_figures(mandarin, Path(name), recogniser)
        matching_figures(voices, Path(name), speaker_model)


if __name__ == "__main__":
    main()
