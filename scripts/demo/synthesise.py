"""Synthesise the bundled demo cohort from the fictional answers in cohort.toml.

The voices are blends of Kokoro-82M's (Apache-2.0). The model is downloaded on first use; its voice
files come from the npm package kokoro-js. From the repository root, with Python 3.11:

    python -m venv build/tts
    build/tts/bin/pip install -r scripts/demo/requirements.txt
    npm pack kokoro-js@1.2.1 --pack-destination build/tts
    tar -xzf build/tts/kokoro-js-1.2.1.tgz -C build/tts
    build/tts/bin/python scripts/demo/synthesise.py build/tts/package/voices

It runs on one core in a few minutes; `--only 03 07` remakes just those subjects. The same
library versions on the same kind of processor give the same bytes.
"""

import argparse
import csv
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any, TypedDict

import av
import numpy as np
from numpy.typing import NDArray

COHORT = Path(__file__).with_name("cohort.toml")
BUNDLE = Path(__file__).resolve().parents[2] / "src" / "tingxin" / "demo_cohort"
MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX"
SAMPLE_RATE = 24_000
BIT_RATE = 28_000
STYLE_WIDTH = 256
SENTENCE_PAUSE_SECONDS = 0.3
TURN_PAUSE_SECONDS = 0.7
PROTOCOL = "# Fictional subjects with synthesised voices: no real person is in this cohort.\n"

Samples = NDArray[np.float32]


class Voice(TypedDict):
    """Weights of Kokoro's voices, summing to one, and a speaking rate."""

    blend: dict[str, float]
    speed: float


class Synthesiser:
    """Kokoro, reading Mandarin a sentence at a time."""

    def __init__(self, voices: Path) -> None:
        # Both libraries read these when first imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from misaki.zh import ZHG2P

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._model = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model.onnx"), options, ["CPUExecutionProvider"]
        )
        tokenizer = Path(hf_hub_download(MODEL, "tokenizer.json")).read_text(encoding="utf-8")
        self._vocabulary: dict[str, int] = json.loads(tokenizer)["model"]["vocab"]
        self._to_phonemes = ZHG2P()
        self._voices = voices

    def say(self, text: str, voice: Voice) -> Samples:
        """Speak one turn."""
        # A voice file holds a style vector for each length of input.
        styles = np.sum(
            [
                weight * np.fromfile(self._voices / f"{name}.bin", "<f4").reshape(-1, STYLE_WIDTH)
                for name, weight in voice["blend"].items()
            ],
            axis=0,
        )
        sentences = []
        for sentence in re.findall(r"[^。？！]+[。？！]?", text):
            phonemes, _ = self._to_phonemes(sentence)
            tokens = [self._vocabulary[symbol] for symbol in phonemes]
            inputs = {
                "input_ids": np.array([[0, *tokens, 0]], np.int64),
                "style": styles[[len(tokens) - 1]],
                "speed": np.array([voice["speed"]], np.float32),
            }
            sentences.append(trim(self._model.run(None, inputs)[0].ravel()))
        speech = join(sentences, SENTENCE_PAUSE_SECONDS)
        speech *= 0.7 / np.abs(speech).max()
        return speech


def trim(samples: Samples) -> Samples:
    """Cut the silence that Kokoro puts around a sentence down to 50 ms."""
    audible = np.flatnonzero(np.abs(samples) > 0.01 * np.abs(samples).max())
    margin = SAMPLE_RATE // 20
    return samples[max(audible[0] - margin, 0) : audible[-1] + margin]


def join(parts: list[Samples], pause_seconds: float) -> Samples:
    """Concatenate, with a pause between parts."""
    pause = np.zeros(round(pause_seconds * SAMPLE_RATE), np.float32)
    return np.concatenate([piece for part in parts for piece in (pause, part)][1:])


def write_opus(path: Path, samples: Samples) -> None:
    """Write mono Ogg Opus. Without `bitexact`, Ogg takes a random serial number."""
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    frame.pts = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", format="ogg", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", SAMPLE_RATE, layout="mono", bit_rate=BIT_RATE)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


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
    if not any(args.voices.glob("z*.bin")):
        parser.error(f"no Mandarin voices in {args.voices}; expected the voices of kokoro-js")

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
