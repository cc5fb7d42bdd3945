"""Paraformer, the challenge organisers' recogniser, through sherpa-onnx."""

import os
import subprocess
import sys
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

import torch

from tingxin.audio.decode import SAMPLE_RATE, Samples
from tingxin.audio.speech import FRAME, Speech
from tingxin.audio.windows import Window, windows
from tingxin.errors import MissingExtraError, TingxinError
from tingxin.features.whisper_decoder import Decoded, Line
from tingxin.runtime.checkpoints import Checkpoint, paraformer_files
from tingxin.text.normalise import has_han

_LANGUAGES = ("zh", "en")
_STEP = 8 * FRAME
_PAUSE_STEPS = 2  # half a second
_TRIAL = """
import sys, sherpa_onnx
recogniser = sherpa_onnx.OfflineRecognizer.from_paraformer(*sys.argv[1:])
stream = recogniser.create_stream()
stream.accept_waveform(16000, [0.1, -0.1] * 8000)
recogniser.decode_stream(stream)
"""


class Paraformer:
    def __init__(self, checkpoint: Checkpoint, languages: Sequence[str]) -> None:
        if unknown := [language for language in languages if language not in _LANGUAGES]:
            raise TingxinError(
                f"Paraformer does not know the protocol's language {unknown[0]!r}. "
                f"Expected {' or '.join(_LANGUAGES)}; for others, use Whisper."
            )
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads it as it loads
        try:
            from sherpa_onnx import OfflineRecognizer
        except ImportError:
            raise MissingExtraError("Paraformer needs sherpa-onnx", "paraformer") from None
        self._name = checkpoint.name
        files = [str(file) for file in paraformer_files(checkpoint.folder)]
        # sherpa-onnx ends its process on a malformed model, so another process tries it first.
        trial = subprocess.run([sys.executable, "-P", "-c", _TRIAL, *files], capture_output=True)
        if trial.returncode:
            said = trial.stderr.decode(errors="replace").strip().splitlines()
            raise self._unusable(said[-1] if said else f"status {trial.returncode}")
        self._recogniser = OfflineRecognizer.from_paraformer(*files, torch.get_num_threads())

    def encode(self, window: Samples) -> tuple[Any, None]:
        stream = self._recogniser.create_stream()
        stream.accept_waveform(SAMPLE_RATE, window)
        return stream, None

    def decode(self, streams: Sequence[Any], _seconds: Sequence[float]) -> list[Decoded]:
        """One by one, so that no result depends on what shares its batch."""
        return [self._decoded(stream) for stream in streams]

    def _decoded(self, stream: Any) -> Decoded:
        try:
            self._recogniser.decode_stream(stream)
        except IndexError:
            raise self._unusable("tokens.txt lacks some of its tokens") from None
        text = " ".join(stream.result.text.replace("<unk>", "").split())
        language = "en" if text and not has_han(text) else "zh"
        return Decoded(language, [Line(0, None, text)], finished=True)

    def _unusable(self, cause: str) -> TingxinError:
        return TingxinError(
            f"The asr checkpoint {self._name} could not be run ({cause}). Expected a "
            "non-streaming Paraformer model for sherpa-onnx. If it is damaged, get it again."
        )


def utterances(speech: Speech, whole: Window) -> list[Window]:
    """Cut in every pause. Paraformer gives neither times nor punctuation, so these stand in."""
    cuts = []
    steps = windows(whole.end, _STEP, _STEP)
    for is_silent, run in groupby(steps, lambda step: not speech.seconds_in(step)):
        if is_silent and len(pause := list(run)) >= _PAUSE_STEPS:
            cuts.append((pause[0].start + pause[-1].end) // 2)
    parts = (Window(*ends) for ends in pairwise([0, *cuts, whole.end]))
    return [chunk for part in parts for chunk in speech.chunks(part)]
