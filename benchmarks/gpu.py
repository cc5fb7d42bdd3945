"""The `paper` set's audio encoders on a GPU, with random weights: for time, not for fidelity."""

import tempfile
import time
from pathlib import Path

import click
import numpy as np
import torch
import transformers as hub

from tingxin.audio.decode import SAMPLE_RATE
from tingxin.features.encoders import AudioEncoder, WhisperEncoder
from tingxin.runtime.checkpoints import fetch

LARGE = {
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "feat_extract_norm": "layer",
    "do_stable_layer_norm": True,
    "conv_bias": True,
}
LARGE_V3 = hub.WhisperConfig(
    num_mel_bins=128,
    d_model=1280,
    encoder_layers=32,
    encoder_attention_heads=20,
    encoder_ffn_dim=5120,
    decoder_attention_heads=20,
)
SECONDS, RECORDINGS = 60, 10


def times_real_time(encoder: AudioEncoder) -> float:
    samples = np.random.default_rng(0).normal(0, 0.1, SECONDS * SAMPLE_RATE).astype("f")
    encoder.embed(samples)
    start = time.perf_counter()
    for _ in range(RECORDINGS):
        encoder.embed(samples)
    return SECONDS * RECORDINGS / (time.perf_counter() - start)


@click.command()
def main() -> None:
    click.echo(torch.cuda.get_device_name())
    for role, config, inputs, kind in (
        ("whisper", LARGE_V3, hub.WhisperFeatureExtractor(feature_size=128), WhisperEncoder),
        ("wav2vec2", hub.Wav2Vec2Config(**LARGE), hub.Wav2Vec2FeatureExtractor(), AudioEncoder),
        ("hubert", hub.HubertConfig(**LARGE), hub.Wav2Vec2FeatureExtractor(), AudioEncoder),
    ):
        with tempfile.TemporaryDirectory() as name:
            hub.AutoModel.from_config(config).save_pretrained(Path(name))
            inputs.save_pretrained(name)
            encoder = kind(fetch(role, name), torch.device("cuda"))
            plain, ours = times_real_time(encoder), times_real_time(encoder.quicken())
            click.echo(f"{role}: {plain:.0f}x real time in float32, {ours:.0f}x as Tingxin runs it")


if __name__ == "__main__":
    main()
