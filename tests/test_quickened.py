"""Each faster route against the library's own."""

from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers as hub

from tests.cohorts import speech
from tests.tiny import WAVEFORM
from tingxin.audio.decode import decode
from tingxin.audio.detector import load_detector
from tingxin.audio.speech import FRAME, audible, detect_speech
from tingxin.features.encoders import AudioEncoder, WhisperEncoder
from tingxin.features.whisper_decoder import _keep_rows
from tingxin.runtime.checkpoints import MODEL_SETS, fetch
from tingxin.runtime.waveform import tile_convolutions

CPU = torch.device("cpu")
LACKING = {
    "as it is": (),
    "no bfloat16": ("avx512_bf16",),
    "no int8": ("avx512_bf16", "avx512_vnni", "avx_vnni"),
    "not x86": ("avx2",),
}
ONE_TILE = 63 * 320 + 400  # samples


@pytest.fixture(params=LACKING)
def processor(request, monkeypatch):
    able = dict(torch.cpu.get_capabilities()) | dict.fromkeys(LACKING[request.param], False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: able)


@pytest.mark.parametrize("length", [400, ONE_TILE, ONE_TILE + 319, ONE_TILE + 320, 70_001])
@pytest.mark.parametrize("norm", ["group", "layer"])
@pytest.mark.parametrize("config", [hub.Wav2Vec2Config, hub.HubertConfig])
def test_tiles_give_every_frame_of_the_whole_window(config, norm, length):
    torch.manual_seed(0)
    real_shape = {
        "conv_dim": (8,) * 7,
        "conv_kernel": (10, 3, 3, 3, 3, 2, 2),
        "conv_stride": (5, 2, 2, 2, 2, 2, 2),
    }
    settings = WAVEFORM | real_shape | {"feat_extract_norm": norm, "conv_bias": norm == "layer"}
    network = hub.AutoModel.from_config(config(**settings)).eval().requires_grad_(False)
    for parameter in network.feature_extractor.conv_layers[0].layer_norm.parameters():
        parameter.uniform_(0.5, 1.5)
    loud_then_offset = torch.randn(2, length) * torch.linspace(2, 0, length) + 0.3
    whole = network(loud_then_offset).last_hidden_state
    tile_convolutions(network)
    tiled = network(loud_then_offset).last_hidden_state
    torch.testing.assert_close(tiled, whole, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("role", "encoder"),
    [("wav2vec2", AudioEncoder), ("hubert", AudioEncoder), ("whisper", WhisperEncoder)],
)
def test_every_processor_gets_the_same_embedding(checkpoints, processor, role, encoder):
    plain = encoder(fetch(role, checkpoints[role]), CPU)
    exact = plain.embed(speech())
    assert plain.quicken().embed(speech()) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("rows", [[], [0, 1, 2], [1, 2, 3], [1, 3]])
def test_windows_that_end_leave_the_others_their_own_memory(rows):
    torch.manual_seed(0)
    ours = hub.EncoderDecoderCache(hub.DynamicCache(), hub.DynamicCache())
    for part, length in ((ours.self_attention_cache, 3), (ours.cross_attention_cache, 7)):
        for layer in range(2):
            part.update(torch.randn(4, 2, length, 8), torch.randn(4, 2, length, 8), layer)
    theirs = deepcopy(ours)
    theirs.batch_select_indices(torch.tensor(rows, dtype=torch.long))
    _keep_rows(ours, rows)
    torch.testing.assert_close(tensors_of(ours), tensors_of(theirs), atol=0, rtol=0)


def tensors_of(cache):
    parts = (cache.self_attention_cache, cache.cross_attention_cache)
    return [(layer.keys, layer.values) for part in parts for layer in part.layers]


@pytest.mark.parametrize("frames", [1, 2, 512, 513, 1100])
def test_speech_is_detected_as_silero_does_it(frames):
    samples = np.resize(speech("05", "ER"), frames * FRAME + 20 * FRAME)[20 * FRAME :]
    expected = load_detector().audio_forward(torch.from_numpy(audible(samples))[None], 16_000)
    assert detect_speech(samples).probability == pytest.approx(expected[0].numpy(), abs=1e-3)


@pytest.mark.weights
@pytest.mark.parametrize(
    ("role", "encoder"), [("wav2vec2", AudioEncoder), ("whisper", WhisperEncoder)]
)
def test_real_weights_keep_what_tells_recordings_apart(shared, role, encoder):
    recordings = [decode(path).samples for path in sorted(shared.glob("voices/*/first.flac"))[::4]]
    plain = encoder(fetch(role, MODEL_SETS["compact"][role]), CPU)
    exact = np.array(list(map(plain.embed, recordings)))
    quick = np.array(list(map(plain.quicken().embed, recordings)))
    exact, quick = (torch.from_numpy(layers - layers.mean(axis=0)) for layers in (exact, quick))
    by_layer = torch.cosine_similarity(exact, quick, dim=-1).mean(dim=0)
    assert by_layer.min() >= 0.99
