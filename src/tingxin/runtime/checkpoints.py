"""Model sets, and getting their checkpoints from the hub or a folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import RootModel, StringConstraints

from tingxin.errors import TingxinError
from tingxin.files import digest, file_digest, parse, read_json, read_toml
from tingxin.runtime.hub import CONFIG, cached_snapshot, download_snapshot

Role = Literal["asr", "whisper", "wav2vec2", "hubert", "bert", "roberta"]
Kind = Literal["recogniser", "whisper", "waveform", "text"]
ROLES: tuple[Role, ...] = get_args(Role)
AUDIO_ROLES: tuple[Role, ...] = ("whisper", "wav2vec2", "hubert")
TEXT_ROLES: tuple[Role, ...] = ("bert", "roberta")

_TEXT: dict[Role, str] = {
    "bert": "google-bert/bert-base-chinese",
    "roberta": "FacebookAI/xlm-roberta-base",
}
MODEL_SETS: dict[str, dict[Role, str]] = {
    "compact": {
        "asr": "openai/whisper-small",
        "whisper": "openai/whisper-small",
        "wav2vec2": "facebook/wav2vec2-base-960h",
        **_TEXT,
    },
    "paper": {
        "asr": "openai/whisper-large-v3",
        "whisper": "openai/whisper-large-v3",
        "wav2vec2": "facebook/wav2vec2-large-xlsr-53",
        "hubert": "facebook/hubert-large-ls960-ft",
        **_TEXT,
    },
}

_SETTINGS = ["*.json", "*.txt", "*.model"]
# In order of preference. Transformers reads .bin files as tensors only, never as code.
_WEIGHTS = [["model.safetensors", "model-*.safetensors"], ["pytorch_model*.bin"]]
_ANY_WEIGHTS = [pattern for kind in _WEIGHTS for pattern in kind]
_AUDIO_INPUT = ["preprocessor_config.json", "processor_config.json"]
_TEXT_INPUT = ["tokenizer.json", "vocab.*", "*.model"]
_FILES: dict[Kind, list[list[str]]] = {  # one of each list, besides the config and the weights
    "recogniser": [_AUDIO_INPUT, _TEXT_INPUT, ["generation_config.json"]],
    "whisper": [_AUDIO_INPUT],
    "waveform": [_AUDIO_INPUT],
    "text": [_TEXT_INPUT],
}
_SERVES: dict[str, tuple[Kind, ...]] = {
    "whisper": ("recogniser", "whisper"),
    "paraformer": ("recogniser",),
}
_KINDS: dict[Role, Kind] = {
    "asr": "recogniser",
    "whisper": "whisper",
    "wav2vec2": "waveform",
    "hubert": "waveform",
    "bert": "text",
    "roberta": "text",
}
_PARAFORMER = [["model.onnx", "model.int8.onnx"], ["tokens.txt"]]  # the first found of each


@dataclass(frozen=True)
class Checkpoint:
    name: str  # a hub name or an absolute path
    revision: str  # the hub's commit, or a hash of a local folder's files
    folder: Path

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_absolute()

    def as_json(self) -> dict[str, str]:
        return {"name": self.name, "revision": self.revision}


@dataclass(frozen=True)
class Purpose:
    """What a checkpoint is wanted for."""

    name: str  # as messages give it
    kind: Kind
    option: str | None = None  # that names a folder to use instead, if there is one


class Need(NamedTuple):
    purpose: Purpose
    name: str
    revision: str | None = None


def purpose_of(role: Role) -> Purpose:
    return Purpose(role, _KINDS[role], f"--checkpoint {role}=FOLDER")


def model_set(models: str, changes: Mapping[str, str] | None = None) -> dict[Role, str]:
    """A named set, or a TOML file of changes to `compact`. The name "none" drops a role."""
    bindings = RootModel[
        dict[Role, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]]
    ]
    if models in MODEL_SETS:
        names = dict(MODEL_SETS[models])
    elif (path := Path(models)).is_file():
        names = MODEL_SETS["compact"] | {
            role: str(path.parent / name) if (path.parent / name).is_dir() else name
            for role, name in read_toml(path, bindings).root.items()
        }
    else:
        raise TingxinError(f"Unknown model set {models!r}. Expected compact, paper or a TOML file.")
    names |= parse(bindings, dict(changes or {}), "--checkpoint").root
    return {role: name for role, name in names.items() if name != "none"}


def fetch(use: Role | Purpose, name: str, revision: str | None = None) -> Checkpoint:
    """Make a checkpoint available without loading it. One on disk causes no traffic."""
    purpose = use if isinstance(use, Purpose) else purpose_of(use)
    title = f"The {purpose.name} checkpoint {name}"
    if (local := Path(name).expanduser()).is_dir():
        folder = local.resolve()
        content = digest([(file.name, file_digest(file)) for file in _files_used(folder)])[:40]
        checkpoint = Checkpoint(str(folder), content, folder)
    else:
        folder = _from_hub(purpose, name, revision)
        if is_paraformer(folder):
            raise TingxinError(f"Download {name} yourself, and pass --checkpoint asr=FOLDER.")
        checkpoint = Checkpoint(name, folder.name, folder)
    if lacking := _lacking(folder, purpose.kind):
        raise TingxinError(f"{title} has no {lacking}.")
    if revision and checkpoint.revision != revision:
        raise TingxinError(
            f"{title} is not the one that the model was trained with "
            f"(found {checkpoint.revision[:12]}, expected {revision[:12]}). Restore it, or retrain."
        )
    architecture = _architecture(folder)
    if purpose.kind not in _SERVES.get(architecture, ("waveform", "text")):
        raise TingxinError(
            f"{name} is a {architecture} checkpoint, which cannot serve as {purpose.name}."
        )
    return checkpoint


def is_paraformer(folder: Path) -> bool:
    """Whether it is laid out for sherpa-onnx, and not for transformers."""
    return any(_has(folder, names) for names in _PARAFORMER) and not _has(folder, _ANY_WEIGHTS)


def paraformer_files(folder: Path) -> list[Path]:
    """The network and its tokens."""
    present = ([folder / name for name in names if _has(folder, [name])] for names in _PARAFORMER)
    return [file for files in present for file in files[:1]]


def _files_used(folder: Path) -> list[Path]:
    if is_paraformer(folder):
        return paraformer_files(folder)
    return sorted({file for pattern in _SETTINGS + _ANY_WEIGHTS for file in folder.glob(pattern)})


def _architecture(folder: Path) -> str:
    if is_paraformer(folder):
        return "paraformer"
    return str(read_json(folder / CONFIG).get("model_type"))


def _lacking(folder: Path, kind: Kind) -> str | None:
    needs = _PARAFORMER if is_paraformer(folder) else [[CONFIG], _ANY_WEIGHTS, *_FILES[kind]]
    return next((patterns[0] for patterns in needs if not _has(folder, patterns)), None)


def _has(folder: Path, patterns: list[str]) -> bool:
    return any(file.exists() for pattern in patterns for file in folder.glob(pattern))


def _from_hub(purpose: Purpose, name: str, revision: str | None) -> Path:
    try:
        if (folder := cached_snapshot(name, revision)) and not _lacking(folder, purpose.kind):
            return folder
        return download_snapshot(name, revision, _SETTINGS, _WEIGHTS)
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own
        cause = getattr(error, "strerror", None) or type(error).__name__
        instead = f", or pass {purpose.option}" if purpose.option else ""
        raise TingxinError(
            f"The {purpose.name} checkpoint {name} is not a folder here and could not be "
            f"downloaded ({cause}). Check the name and the connection (HF_ENDPOINT sets a mirror). "
            f"Or run `tingxin fetch --out DIR` elsewhere and set HF_HUB_CACHE to DIR{instead}."
        ) from error
