"""What a recording must pass to be shared, beyond the checks of `validate`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tingxin.cohort.subjects import Cohort, Problem, Recording
from tingxin.errors import TingxinError
from tingxin.features.extractor import Extractor
from tingxin.features.measurements import CUT_OFF, NO_SPEECH, copies
from tingxin.indicators.interviewer import as_answer
from tingxin.privacy.linkage import Linkage, VoiceCheck, Voices, link
from tingxin.privacy.speakers import SpeakerModel
from tingxin.privacy.validation import Validator
from tingxin.privacy.verdict import MOST_ERRORS, Spoken
from tingxin.text.locate import character_errors
from tingxin.text.transcript import Transcript
from tingxin.workflows.hearing import Hearing
from tingxin.workflows.options import Options
from tingxin.workflows.output import add_to_list, read_list
from tingxin.workflows.validate import (
    HEARING,
    StageResult,
    checks_of,
    objections,
    transcript_checks,
)

INTELLIGIBILITY = "intelligibility"

Checks = dict[Recording, list[StageResult]]


def before_conversion(
    hearing: Hearing,
    recognised: Mapping[Recording, Transcript],
    validator: Validator,
    failures: Sequence[Problem],
) -> Checks:
    checks = transcript_checks(hearing, validator, failures)
    protocol = hearing.cohort.protocol
    # A user's transcript may leave out a name that the audio still holds.
    also_heard = {
        r: Spoken(
            r.subject,
            protocol.task(r.task),
            transcript.text,
            as_answer(r.subject, transcript, protocol.questions).interviewer,
        )
        for r, transcript in recognised.items()
        if r.transcript
    }
    for recording, results in checks_of(also_heard, validator).items():
        stopped_at = {result.stage for result in objections(checks[recording])}
        checks[recording] += (
            replace(result, reason=f"in the audio: {result.reason}")
            for result in objections(results)
            if result.stage not in stopped_at
        )
    twins = {recording for pair in copies(hearing.measurements) for recording in pair}
    for recording, (heard, *_) in checks.items():
        doubt = _doubt(recording, hearing, recognised.get(recording))
        if recording in twins:
            doubt = "the same audio is filed under another subject, so nobody knows whose it is"
        if doubt and heard.outcome == "passed":
            checks[recording][0] = StageResult(HEARING, "unknown", doubt)
    return checks


def _doubt(recording: Recording, hearing: Hearing, recognised: Transcript | None) -> str | None:
    if not recording.audio:
        return "there is no audio, and transcripts are never shared"
    if recognised is None:
        return NO_SPEECH
    if hearing.measurements[recording].cut_off:
        return CUT_OFF
    return recognised.gap or hearing.unread(recognised)


def steward_checks(cohort: Cohort, named: Sequence[str], kept: Path) -> Checks:
    """The steward's own exclusions. They are kept, so that a later run cannot undo them."""
    meaning: dict[str, list[Recording]] = defaultdict(list)
    for recording in cohort.recordings:
        meaning[recording.subject].append(recording)
        meaning[f"{recording.subject}/{recording.task}"].append(recording)
    if unknown := [name for name in named if name not in meaning]:
        raise TingxinError(
            f"Cannot withhold {unknown[0]!r}: the cohort has no such recording. Expected ID or "
            f"ID/TASK, such as {list(meaning)[1]}."
        )
    for name in named:
        add_to_list(kept, name)
    result = StageResult("steward", "failed", "withheld by the steward")
    # If a task has been renamed since, nobody knows which recording was meant, so all are held.
    names = (name if name in meaning else name.rpartition("/")[0] for name in read_list(kept))
    return {recording: [result] for name in names for recording in meaning.get(name, [])}


@dataclass(frozen=True)
class Comparison:
    """The words and the voice of each recording, before and after conversion."""

    converted: Mapping[Recording, Path]
    failures: Mapping[Recording, str]  # why conversion gave no file
    words_before: Mapping[Recording, Transcript]
    words_after: Mapping[Recording, Transcript]
    voices_before: Voices
    voices_after: Voices
    usual_threshold: float | None

    @cached_property
    def originals(self) -> Linkage:
        return link(self.voices_before, self.voices_before)

    @cached_property
    def traced(self) -> Linkage:
        return link(self.voices_after, self.voices_before)

    @cached_property
    def voice_check(self) -> VoiceCheck:
        return VoiceCheck(self.originals, self.traced, self.usual_threshold)

    def errors(self, recording: Recording) -> tuple[int, int]:
        before, after = self.words_before.get(recording), self.words_after.get(recording)
        return character_errors(before.text, after.text) if before and after else (0, 0)

    def checks(self, recording: Recording) -> list[StageResult]:
        if recording not in self.converted:
            why = self.failures.get(recording, "there is no speech to convert")
            return [StageResult("conversion", "unknown", why)]
        voice = self.voice_check.verdict(recording)
        return [self._intelligibility(recording), StageResult.of(voice)]

    def _intelligibility(self, recording: Recording) -> StageResult:
        errors, length = self.errors(recording)
        if not length:
            return StageResult(INTELLIGIBILITY, "unknown", "no words were recognised to compare")
        if errors <= MOST_ERRORS * length:
            return StageResult(INTELLIGIBILITY, "passed")
        reason = f"{errors / length:.1%} character errors after conversion, over {MOST_ERRORS:.0%}"
        return StageResult(INTELLIGIBILITY, "failed", reason)


def compare(
    hearing: Hearing,
    recognised: Mapping[Recording, Transcript],
    converted: Mapping[Recording, Path],
    speakers: SpeakerModel,
    extractor: Extractor,
    options: Options,
) -> Comparison:
    options, protocol = replace(options, denoise="none"), hearing.cohort.protocol
    original_of = {Recording(r.subject, r.task, converted[r]): r for r in converted}
    # In the original's language, or a doubtful accent would count as wholly garbled.
    by_language: dict[tuple[str, ...], list[Recording]] = defaultdict(list)
    for copy, original in original_of.items():
        language = recognised.get(original, Transcript()).language
        by_language[(language,) if language else protocol.languages].append(copy)
    words_after: dict[Recording, Transcript] = {}
    for languages, group in by_language.items():
        own = protocol.model_copy(update={"languages": languages})
        heard = options.extractor(extractor.checkpoints, extractor.cache, own).transcripts(group)
        words_after |= {original_of[copy]: transcript for copy, transcript in heard.items()}

    # The interviewer's voice would make different subjects sound alike.
    omitting = {r: hearing.interviewer_audio(r) for r in recognised}
    omitting |= {copy: hearing.interviewer_audio(r) for copy, r in original_of.items()}
    listener = options.extractor({}, extractor.cache, protocol)
    maker = "speaker", speakers.checkpoint.revision
    voices = dict(listener.derive("Comparing voices", speakers, maker, omitting))
    return Comparison(
        converted=converted,
        failures=extractor.unreadable,
        words_before=recognised,
        words_after=words_after,
        voices_before={r: voices[r] for r in recognised if r in voices},
        voices_after={r: voices[copy] for copy, r in original_of.items() if copy in voices},
        usual_threshold=speakers.threshold,
    )
