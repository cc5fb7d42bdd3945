"""Speech from Kokoro-82M (Apache-2.0), for the scripts beside this file."""

import json
import os
import re
from pathlib import Path
from typing import TypedDict

import av
import numpy as np
from numpy.typing import NDArray

PACKAGE = Path(__file__).resolve().parents[2] / "src" / "tingxin"
MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX"
SAMPLE_RATE = 24_000
BIT_RATE = 28_000
STYLE_WIDTH = 256
SENTENCE_PAUSE_SECONDS = 0.3

Samples = NDArray[np.float32]


class Voice(TypedDict):
    """Weights of Kokoro's voices, summing to one, and a speaking rate."""

    blend: dict[str, float]
    speed: float


class Synthesiser:
    """Kokoro, reading a sentence at a time."""

    def __init__(self, voices: Path) -> None:
        if not any(voices.glob("z*.bin")):
            raise SystemExit(f"No Mandarin voices in {voices}. Expected the voices of kokoro-js.")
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
        self.to_phonemes = ZHG2P()
        self._voices = voices

    def say(self, text: str, voice: Voice) -> Samples:
        """Speak one turn of Mandarin."""
        sentences = re.findall(r"[^。？！]+[。？！]?", text)
        return self.pronounce([self.to_phonemes(sentence)[0] for sentence in sentences], voice)

    def pronounce(self, sentences: list[str], voice: Voice) -> Samples:
        """Speak sentences that are written as phonemes."""
        # A voice file holds a style vector for each length of input.
        styles = np.sum(
            [
                weight * np.fromfile(self._voices / f"{name}.bin", "<f4").reshape(-1, STYLE_WIDTH)
                for name, weight in voice["blend"].items()
            ],
            axis=0,
        )
        spoken = []
        for phonemes in sentences:
            tokens = [self._vocabulary[symbol] for symbol in phonemes]
            inputs = {
                "input_ids": np.array([[0, *tokens, 0]], np.int64),
                "style": styles[[len(tokens) - 1]],
                "speed": np.array([voice["speed"]], np.float32),
            }
            spoken.append(trim(self._model.run(None, inputs)[0].ravel()))
        speech = join(spoken, SENTENCE_PAUSE_SECONDS)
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
