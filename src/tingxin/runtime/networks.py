"""Loading a checkpoint's network onto a device."""

from typing import Any

import torch
import transformers

from tingxin.errors import TingxinError
from tingxin.runtime.checkpoints import Checkpoint

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

# Weights that a checkpoint may lack, because no embedding passes through them.
_UNUSED = ("pooler.", "masked_spec_embed")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise TingxinError("--device cuda was asked for, but PyTorch finds no GPU. Use auto.")
    return torch.device(name)


def windows_at_once(device: torch.device) -> int:
    """For decoding. Each takes a quarter of a gigabyte with the largest Whisper."""
    if device.type != "cuda":
        return 8
    gigabytes = int(torch.cuda.get_device_properties(device).total_memory) // 2**30
    return min(max(gigabytes, 8), 64)


def load_part(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """A tokenizer, feature extractor or network. No code from the checkpoint is ever run."""
    try:
        return loader.from_pretrained(
            checkpoint.folder, local_files_only=True, trust_remote_code=False, **options
        )
    except Exception as error:  # each file format fails in its own way
        raise TingxinError(
            f"The checkpoint {checkpoint.name} could not be loaded: {error}\n"
            f"If it is damaged, delete {checkpoint.folder} and get it again."
        ) from error


def load_network(loader: Any, checkpoint: Checkpoint, device: torch.device) -> Any:
    # Left to itself, transformers downloads and runs kernels: on a GPU, or if a config names one.
    network, loading = load_part(
        loader,
        checkpoint,
        dtype=torch.float32,
        attn_implementation=None,  # PyTorch's own, whatever the config names
        use_kernels=False,
        output_loading_info=True,
    )
    if missing := sorted(k for k in loading["missing_keys"] if not any(u in k for u in _UNUSED)):
        raise TingxinError(
            f"The checkpoint {checkpoint.name} lacks {len(missing)} of its weights, such as "
            f"{missing[0]}. They would be random."
        )
    return network.to(device).eval().requires_grad_(False)
