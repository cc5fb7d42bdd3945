"""`extract`: transcripts and the paper's embeddings, for use elsewhere."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from tingxin.cohort.load import load_cohort
from tingxin.cohort.subjects import Problem, Recording
from tingxin.files import PathLike, replacing, write_jsonl
from tingxin.folders import together
from tingxin.runtime.checkpoints import AUDIO_ROLES, TEXT_ROLES, Role
from tingxin.text.transcript import Transcript
from tingxin.workflows.options import DEFAULTS, Options, as_path, recognition_roles
from tingxin.workflows.output import output_folder, without_withdrawn


@dataclass(frozen=True)
class Extraction:
    folder: Path
    transcripts: dict[Recording, Transcript]
    features: dict[Role, Path]
    problems: list[Problem]


def extract(cohort: PathLike, out: PathLike, *, options: Options = DEFAULTS) -> Extraction:
    """Write transcripts.jsonl, and features/{role}.npz for every encoder of the model set."""
    data = without_withdrawn(load_cohort(Path(cohort), as_path(options.protocol)), out)
    recordings, names = data.recordings, options.model_names()
    has_audio = any(recording.audio for recording in recordings)
    encoders = [role for role in (*AUDIO_ROLES * has_audio, *TEXT_ROLES) if role in names]
    checkpoints = options.fetch([*recognition_roles(data), *encoders])
    features = {role: Path("features", f"{role}.npz") for role in (*AUDIO_ROLES, *TEXT_ROLES)}
    with (
        output_folder(out, data, options) as folder,
        # An earlier run's features of another role would pass for this one's.
        together(folder, [folder / path for path in features.values()]) as staged,
    ):
        extractor = options.extractor(checkpoints, options.open_cache(folder), data.protocol)
        transcripts = extractor.transcripts(recordings)
        write_jsonl(
            staged / "transcripts.jsonl",
            (
                {"id": r.subject, "task": r.task, **said.as_json()}
                for r, said in transcripts.items()
            ),
        )
        for role in encoders:
            if role in AUDIO_ROLES:
                embedded = extractor.audio_embeddings(role, dict.fromkeys(recordings, ()))
            else:
                embedded = extractor.text_embeddings(
                    role, {r: t.text for r, t in transcripts.items()}
                )
            vectors = {recording: layers[-1].copy() for recording, layers in embedded}
            rows = [recording for recording in recordings if recording in vectors]
            with replacing(staged / features[role]) as temporary, temporary.open("wb") as file:
                np.savez(
                    file,
                    id=np.array([recording.subject for recording in rows], str),
                    task=np.array([recording.task for recording in rows], str),
                    embedding=np.array([vectors[recording] for recording in rows], np.float32),
                )
        gaps = [Problem(r.subject, r.task, said.gap) for r, said in transcripts.items() if said.gap]
        faults = [
            Problem(recording.subject, recording.task, fault)
            for recording, measured in extractor.measurements(recordings).items()
            for fault in measured.faults
        ]
        problems = [*data.problems, *extractor.problems, *gaps, *faults]
        write_jsonl(staged / "problems.jsonl", map(asdict, problems))
    written = {role: folder / features[role] for role in encoders}
    return Extraction(folder, transcripts, written, problems)
