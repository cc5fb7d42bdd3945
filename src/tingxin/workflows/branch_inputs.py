"""Each branch's feature for each subject. `study` and `screen` both make them here."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tingxin.cohort.subjects import Recording
from tingxin.errors import TingxinError
from tingxin.features.extractor import Extractor
from tingxin.features.ngrams import ngram_counts
from tingxin.learn.branch import Branch, Layer
from tingxin.learn.heads.finetune import Raw
from tingxin.learn.system import Inputs
from tingxin.runtime.checkpoints import AUDIO_ROLES, TEXT_ROLES, Role
from tingxin.workflows.hearing import Hearing

_DEPTH_DIVISORS = {"early": 4, "middle": 2, "last": 1}


def branch_inputs(
    branches: Sequence[Branch],
    hearing: Hearing,
    extractor: Extractor,
    excluded: Collection[Recording] = (),
) -> dict[str, Inputs]:
    """A subject whose feature is missing or unknown has no row, and the branch abstains."""
    inputs: dict[str, Inputs] = {}
    recordings = [recording for recording in hearing.cohort.recordings if recording not in excluded]
    # Branches that share a feature are served by one pass of its model.
    for _, alike in groupby(sorted(branches, key=_source), _source):
        sharing = list(alike)
        takers = {r: [b for b in sharing if _takes(b, r, hearing)] for r in recordings}
        values: dict[str, dict[str, Any]] = {branch.name: {} for branch in sharing}
        wanted = [recording for recording in recordings if takers[recording]]
        for recording, feature in _features(sharing[0], wanted, hearing, extractor):
            for branch in takers[recording]:
                if (value := _part_for(branch, feature)) is not None:
                    values[branch.name][recording.subject] = value
        inputs |= {name: Inputs.of(by_subject) for name, by_subject in values.items()}
    return inputs


def _source(branch: Branch) -> tuple[str, str]:
    return branch.feature, branch.speakers


def _takes(branch: Branch, recording: Recording, hearing: Hearing) -> bool:
    if recording.task != branch.task or (branch.needs_audio and not hearing.has_speech(recording)):
        return False
    if not branch.needs_text and (branch.speakers == "all" or recording not in hearing.transcripts):
        return True
    if recording not in hearing.transcripts:
        return False
    # Speech in which no words were recognised still has a sound; an interviewer alone has neither.
    unrecognised = not hearing.transcripts[recording].text
    return bool(hearing.subjects_words[recording]) or (unrecognised and not branch.needs_text)


def _features(
    branch: Branch, recordings: Sequence[Recording], hearing: Hearing, extractor: Extractor
) -> Iterator[tuple[Recording, Any]]:
    def text(recording: Recording) -> str:
        if recording not in hearing.transcripts:
            return ""
        everything = hearing.transcripts[recording].text
        return hearing.subjects_words[recording] if branch.speakers == "subject" else everything

    role = cast(Role, branch.feature)
    if role in AUDIO_ROLES:
        masked = branch.speakers == "subject"
        omitting = {r: hearing.interviewer_audio(r) if masked else [] for r in recordings}
        return extractor.audio_embeddings(role, omitting)
    if role in TEXT_ROLES:
        return extractor.text_embeddings(role, {r: text(r) for r in recordings})
    if branch.feature == "egemaps":
        return extractor.egemaps(recordings)
    if branch.feature == "ngrams":
        return ((r, ngram_counts(text(r))) for r in recordings)
    if branch.feature == "raw":
        denoise = extractor.denoise
        return ((r, Raw(r.audio, denoise, extractor.sound(r), text(r))) for r in recordings)
    readings = hearing.llm if branch.feature == "indicators" and hearing.llm else hearing.built_in
    return ((r, readings[r].findings) for r in recordings if r in readings)


def _part_for(branch: Branch, feature: Any) -> Any:
    if branch.feature in (*AUDIO_ROLES, *TEXT_ROLES):
        return _layer(feature, branch.layer, branch.name)
    if branch.indicators:
        findings = [feature[name] for name in branch.indicators]
        if any(finding.present is None for finding in findings):
            return None
        return [
            float(f.present if branch.feature == "indicators" else f.strength) for f in findings
        ]
    return feature


def _layer(layers: NDArray[np.float32], layer: Layer, branch: str) -> NDArray[np.float32]:
    if layer == "mean":
        # Layers differ in scale many times over, and each should have an equal say.
        scaled = layers[1:] / np.linalg.norm(layers[1:], axis=1, keepdims=True)
        return np.asarray(scaled.mean(axis=0) * np.float32(layers.shape[1] ** 0.5))
    depth = len(layers) - 1
    index = layer if isinstance(layer, int) else depth // _DEPTH_DIVISORS[layer]
    if index > depth:
        raise TingxinError(f"{branch} asks for layer {index}; its encoder has {depth}.")
    return np.array(layers[index])
