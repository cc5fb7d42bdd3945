"""`tingxin extract` beside both baselines: whole processes, cold cache, the same audio.

The audio is the demo's synthetic Mandarin, whose words are known.
"""

import json
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import soundfile
import torch

from benchmarks.timing import command, python
from tingxin.audio.decode import SAMPLE_RATE, Samples, decode
from tingxin.features.encoders import TextEncoder
from tingxin.runtime.checkpoints import AUDIO_ROLES, MODEL_SETS, TEXT_ROLES, fetch
from tingxin.text.locate import character_errors
from tingxin.workflows.demo import COHORT

SCRIPT = Path(__file__).parents[1] / "scripts" / "synthesis" / "demo_cohort.toml"
COMPACT = MODEL_SETS["compact"]
SECONDS = 300
OURS = ("tingxin", "tingxin without bfloat16")
# Neither baseline uses those instructions, so this stands for a processor that lacks them.
WITHOUT_BFLOAT16 = """
import torch, tingxin.cli
able = dict(torch.cpu.get_capabilities(), avx512_bf16=False)
torch.cpu.get_capabilities = lambda: able
tingxin.cli.main()
"""


def answers() -> Iterator[tuple[Samples, str]]:
    for subject in tomllib.loads(SCRIPT.read_text(encoding="utf-8"))["subjects"]:
        for task in ("ER", "ED"):
            said = "".join(turn["text"] for turn in subject[task])
            yield decode(COHORT / subject["id"] / f"{task}.opus").samples, said


def short_recordings() -> Iterator[tuple[Samples, str]]:
    """5 to 15 s. There are too few for five minutes, so they come round again more quietly."""
    for gain in (1, 0.7):
        yield from ((gain * a, said) for a, said in answers() if len(a) <= 15 * SAMPLE_RATE)


def long_recordings() -> Iterator[tuple[Samples, str]]:
    """30 to 120 s."""
    source = answers()
    for seconds in (32, 95, 45, 65, 38, 50):
        parts = [next(source)]
        while sum(len(samples) for samples, _ in parts) < seconds * SAMPLE_RATE:
            parts.append(next(source))
        yield np.concatenate([samples for samples, _ in parts]), "".join(said for _, said in parts)


def write_cohort(folder: Path, recordings: Iterator[tuple[Samples, str]]) -> list[str]:
    references, seconds = [], 0.0
    while seconds < SECONDS:
        samples, said = next(recordings)
        path = folder / f"{len(references):03}" / "ER.flac"
        path.parent.mkdir(parents=True)
        soundfile.write(path, samples, SAMPLE_RATE)
        references.append(said)
        seconds += len(samples) / SAMPLE_RATE
    click.echo(f"{folder.name}: {len(references)} recordings, {seconds:.0f} s")
    return references


def texts(out: Path) -> list[str]:
    lines = (out / "transcripts.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["text"] for line in lines]


def centred_cosine(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return float(np.mean((first * second).sum(axis=1) / lengths))


def fidelity(ours: Path, plain: Path) -> Iterator[str]:
    """Text embeddings are compared on the same text: ours, embedded again in float32."""
    for role in (role for role in (*AUDIO_ROLES, *TEXT_ROLES) if role in COMPACT):
        exact = np.load(plain / "features" / f"{role}.npz")["embedding"]
        if role in TEXT_ROLES:
            encoder = TextEncoder(fetch(role, COMPACT[role]), torch.device("cpu"))
            exact = np.array([layers[-1] for layers in encoder.embed(texts(ours))])
        found = np.load(ours / "features" / f"{role}.npz")["embedding"]
        yield f"{role} {centred_cosine(found, exact):.4f}"


def convert_for_faster_whisper(folder: Path) -> Path:
    from ctranslate2.converters import TransformersConverter

    start, source = time.perf_counter(), fetch("asr", COMPACT["asr"]).folder
    converter = TransformersConverter(str(source), copy_files=["tokenizer.json"])
    converter.convert(str(folder), quantization="int8")
    click.echo(
        f"faster-whisper's one-off conversion, not counted: {time.perf_counter() - start:.0f} s"
    )
    return folder


@click.command()
def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        converted = convert_for_faster_whisper(work / "converted")
        for kind, recordings in (("short", short_recordings()), ("long", long_recordings())):
            references = write_cohort(cohort := work / kind, recordings)
            out = {who: work / f"{kind}-{who}" for who in (*OURS, "plain", "faster-whisper")}
            costs = [
                command("extract", cohort, "--out", out[OURS[0]]),
                python("-c", WITHOUT_BFLOAT16, "extract", cohort, "--out", out[OURS[1]]),
                python("-m", "benchmarks.baseline", cohort, out["plain"]),
                python("-m", "benchmarks.baseline", cohort, out["faster-whisper"], converted),
            ]
            for who, cost in zip(out, costs, strict=True):
                errors, length = np.sum(list(map(character_errors, references, texts(out[who]))), 0)
                click.echo(f"  {who}: {cost}, character errors {errors / length:.1%}")
                if who in OURS:
                    plain, shelf = (other.seconds / cost.seconds for other in costs[-2:])
                    click.echo(f"    {plain:.2f}x plain, {shelf:.2f}x faster-whisper")
                    click.echo(f"    centred cosine: {', '.join(fidelity(out[who], out['plain']))}")


if __name__ == "__main__":
    main()
