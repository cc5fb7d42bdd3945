"""The paper's extraction written the obvious way: float32, one recording at a time.

Usage: python -m benchmarks.baseline COHORT OUT [CTRANSLATE2_FOLDER]
With the last argument, faster-whisper (int8, greedy) does the recognition.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import (
    AutoFeatureExtractor,
    AutoModel,
    AutoTokenizer,
    WhisperForConditionalGeneration,
    WhisperProcessor,
)

from tingxin.audio.windows import windows
from tingxin.runtime.checkpoints import MODEL_SETS, fetch


def plain_recogniser(
    whisper: WhisperForConditionalGeneration, folder: Path
) -> Callable[[np.ndarray], str]:
    processor = WhisperProcessor.from_pretrained(folder)

    def recognise(samples: np.ndarray) -> str:
        is_long = len(samples) > 30 * 16_000
        inputs = processor(
            samples,
            sampling_rate=16_000,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if is_long else "max_length",
        )
        tokens = whisper.generate(**inputs, task="transcribe", return_timestamps=True)
        return processor.batch_decode(tokens, skip_special_tokens=True)[0]

    return recognise


def fast_recogniser(converted: str) -> Callable[[np.ndarray], str]:
    from faster_whisper import WhisperModel

    model = WhisperModel(converted, compute_type="int8", cpu_threads=os.cpu_count())

    def recognise(samples: np.ndarray) -> str:
        segments, _ = model.transcribe(samples, beam_size=1, temperature=0)
        return "".join(segment.text for segment in segments)

    return recognise


@torch.inference_mode()
def main(cohort: Path, out: Path, converted: str | None = None) -> None:
    folders = {role: fetch(role, name).folder for role, name in MODEL_SETS["compact"].items()}
    whisper = WhisperForConditionalGeneration.from_pretrained(folders["whisper"])
    recognise = (
        fast_recogniser(converted) if converted else plain_recogniser(whisper, folders["asr"])
    )
    networks = {
        role: AutoModel.from_pretrained(folders[role]) for role in ("wav2vec2", "bert", "roberta")
    }
    networks["whisper"] = whisper.get_encoder()
    extractors = {
        role: AutoFeatureExtractor.from_pretrained(folders[role])
        for role in ("whisper", "wav2vec2")
    }
    tokenizers = {
        role: AutoTokenizer.from_pretrained(folders[role]) for role in ("bert", "roberta")
    }
    embeddings: dict[str, list[np.ndarray]] = {role: [] for role in networks}
    texts = []
    for path in sorted(cohort.glob("*/*.flac")):
        samples = soundfile.read(path, dtype="float32")[0]
        texts.append(recognise(samples))
        for role, extractor in extractors.items():
            means = []
            for window in windows(len(samples)):
                inputs = extractor(window.of(samples), sampling_rate=16_000, return_tensors="pt")
                frames = networks[role](**inputs).last_hidden_state[0]
                means.append(frames[: -(-window.length // 320)].mean(0).numpy())
            embeddings[role].append(np.mean(means, axis=0))
        for role, tokenizer in tokenizers.items():
            inputs = tokenizer(texts[-1], truncation=True, return_tensors="pt")
            embeddings[role].append(networks[role](**inputs).last_hidden_state[0].mean(0).numpy())
    (out / "features").mkdir(parents=True)
    (out / "transcripts.jsonl").write_text(
        "".join(json.dumps({"text": t}) + "\n" for t in texts), "utf-8"
    )
    for role, rows in embeddings.items():
        np.savez(out / "features" / f"{role}.npz", embedding=rows)


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # faster-whisper can load ONNX Runtime
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
