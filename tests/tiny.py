"""Checkpoints saved the way the paper's are, but a few thousand weights each."""

import torch
import transformers as hub
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.cohorts import CHARACTERS

SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}
WAVEFORM = SMALL | {
    "conv_dim": (8, 8, 8),
    "conv_stride": (10, 8, 8),
    "conv_kernel": (10, 8, 8),
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
    "feat_extract_norm": "layer",
    "do_stable_layer_norm": True,
    "conv_bias": True,
}
VOCABULARY = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *CHARACTERS]


def save_all(root):
    torch.manual_seed(0)
    makers = {
        "whisper": large_v3,
        "wav2vec2": xlsr,
        "hubert": hubert,
        "bert": bert,
        "roberta": roberta,
    }
    for role, make in makers.items():
        make(root / role)
    return {role: str(root / role) for role in makers} | {"asr": str(root / "whisper")}


def tokenizer():
    inner = Tokenizer(models.WordLevel({t: i for i, t in enumerate(VOCABULARY)}, "[UNK]"))
    inner.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    names = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
    return hub.PreTrainedTokenizerFast(tokenizer_object=inner, **names)


def xlsr(folder):
    """A pretraining checkpoint with layer norms, as a .bin file and with no tokenizer."""
    network = hub.Wav2Vec2ForPreTraining(hub.Wav2Vec2Config(**WAVEFORM))
    network.config.save_pretrained(folder)
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    hub.Wav2Vec2FeatureExtractor(return_attention_mask=True).save_pretrained(folder)


def x_vectors(folder):
    """As microsoft/wavlm-base-plus-sv."""
    torch.manual_seed(0)
    head = {"tdnn_dim": (8, 8), "tdnn_kernel": (3, 1), "tdnn_dilation": (1, 1)}
    config = hub.WavLMConfig(**WAVEFORM, **head, xvector_output_dim=8, use_weighted_layer_sum=True)
    hub.WavLMForXVector(config).save_pretrained(folder)
    hub.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(folder)
    return str(folder)


def hubert(folder):
    """A CTC checkpoint."""
    hub.HubertForCTC(hub.HubertConfig(**WAVEFORM)).save_pretrained(folder)
    hub.Wav2Vec2FeatureExtractor(return_attention_mask=True).save_pretrained(folder)


def large_v3(folder):
    """128 mel bins, stored in half precision."""
    end = len(VOCABULARY)
    ids = {
        "eos_token_id": end,
        "pad_token_id": end,
        "bos_token_id": end,
        "decoder_start_token_id": end + 1,
    }
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
    config = hub.WhisperConfig(
        vocab_size=end + 6 + 1501,
        num_mel_bins=128,
        d_model=16,
        max_target_positions=16,
        begin_suppress_tokens=None,
        **{
            f"{side}_{name}": size
            for side in ("encoder", "decoder")
            for name, size in sizes.items()
        },
        **ids,
    )
    hub.WhisperForConditionalGeneration(config).half().save_pretrained(folder)
    hub.GenerationConfig(
        lang_to_id={"<|zh|>": end + 2, "<|en|>": end + 3},
        task_to_id={"transcribe": end + 4},
        no_timestamps_token_id=end + 5,
        max_initial_timestamp_index=50,
        **ids,
    ).save_pretrained(folder)
    hub.WhisperFeatureExtractor(feature_size=128).save_pretrained(folder)
    tokenizer().save_pretrained(folder)


def bert(folder):
    config = hub.BertConfig(vocab_size=len(VOCABULARY), pad_token_id=1, **SMALL)
    hub.BertForMaskedLM(config).save_pretrained(folder)
    tokenizer().save_pretrained(folder)


def roberta(folder):
    config = hub.XLMRobertaConfig(vocab_size=len(VOCABULARY), max_position_embeddings=514, **SMALL)
    hub.XLMRobertaForMaskedLM(config).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
