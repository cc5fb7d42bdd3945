"""What noise reduction does to recognition, on real speech with noise added.

FOLDER holds recordings and a reference.csv with the columns `file` and `text`.
"""

import csv
import tempfile
from pathlib import Path

import click
import numpy as np
import soundfile
from numpy.typing import NDArray

import tingxin
from tingxin.audio.decode import SAMPLE_RATE, Samples, decode
from tingxin.audio.denoise import Denoiser
from tingxin.text.locate import character_errors

RATIOS_DB = (np.inf, 15, 5, 0)
RESAMPLES = 10_000


def with_pink_noise(samples: Samples, ratio_db: float, seed: int) -> Samples:
    """The ratio is of powers over the whole recording."""
    white = np.fft.rfft(np.random.default_rng(seed).standard_normal(len(samples)))
    hertz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
    noise = np.fft.irfft(white / np.sqrt(np.maximum(hertz, 50)), len(samples))
    return samples + noise * samples.std() / noise.std() * 10 ** (-ratio_db / 20)


def percent(errors: NDArray, lengths: NDArray, sign: str = "") -> str:
    """With a 95% bootstrap interval over recordings."""
    draws = np.random.default_rng(0).integers(len(errors), size=(RESAMPLES, len(errors)))
    low, high = np.percentile(100 * errors[draws].sum(1) / lengths[draws].sum(1), [2.5, 97.5])
    return f"{100 * errors.sum() / lengths.sum():{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})"


def recognised(files: dict[Path, str], denoise: Denoiser) -> tuple[NDArray, NDArray, int]:
    """Each recording's errors and length, and how many are empty or have a gap."""
    results = tingxin.transcribe(list(files), options=tingxin.Options(denoise=denoise))
    transcripts = [result.transcript for result in results]
    errors, lengths = np.transpose(
        list(map(character_errors, files.values(), (said.text for said in transcripts)))
    )
    return errors, lengths, sum(bool(said.gap or not said.text) for said in transcripts)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    with (folder / "reference.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    click.echo("| Signal to noise | `none` | `rnnoise` | Difference | Flagged |")
    with tempfile.TemporaryDirectory() as work:
        files = {Path(work, f"{index}.wav"): row["text"] for index, row in enumerate(rows)}
        for ratio in RATIOS_DB:
            for seed, (path, row) in enumerate(zip(files, rows, strict=True)):
                noisy = with_pink_noise(decode(folder / row["file"]).samples, ratio, seed)
                soundfile.write(path, noisy, SAMPLE_RATE, "FLOAT")
            before, lengths, flagged_before = recognised(files, "none")
            after, _, flagged_after = recognised(files, "rnnoise")
            click.echo(
                f"| {'clean' if np.isinf(ratio) else f'{ratio} dB'} | {percent(before, lengths)} "
                f"| {percent(after, lengths)} | {percent(after - before, lengths, '+')} "
                f"| {flagged_before}, {flagged_after} |"
            )


if __name__ == "__main__":
    main()
