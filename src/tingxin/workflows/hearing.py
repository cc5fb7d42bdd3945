"""Everything that is known of a cohort before any head is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from tingxin.audio.decode import SAMPLE_RATE
from tingxin.audio.windows import Window
from tingxin.cohort.subjects import Cohort, Problem, Recording
from tingxin.features.extractor import Extractor
from tingxin.features.measurements import CUT_OFF, NO_SPEECH, Measurements
from tingxin.indicators.builtin import LANGUAGES
from tingxin.indicators.interviewer import as_answer
from tingxin.indicators.reading import Answer, Reader, Reading
from tingxin.text.spans import without
from tingxin.text.transcript import Transcript

NO_WORDS = "none of the subject's words were found"


@dataclass(frozen=True)
class Hearing:
    cohort: Cohort
    transcripts: Mapping[Recording, Transcript]
    measurements: Mapping[Recording, Measurements]
    built_in: Mapping[Recording, Reading]
    llm: Mapping[Recording, Reading]  # empty without an LLM
    audio_digests: Mapping[Recording, str]  # empty for a recording with no readable audio

    @cached_property
    def subjects_words(self) -> Mapping[Recording, str]:
        return {
            recording: without(transcript.text, self.built_in[recording].interviewer)
            for recording, transcript in self.transcripts.items()
        }

    def has_speech(self, recording: Recording) -> bool:
        return recording in self.measurements and self.measurements[recording].has_speech

    def interviewer_audio(self, recording: Recording) -> list[Window]:
        if recording not in self.transcripts:
            return []
        return [
            Window(max(round(start * SAMPLE_RATE), 0), max(round(end * SAMPLE_RATE), 0))
            for span in self.built_in[recording].interviewer
            for start, end in self.transcripts[recording].estimated_times(span)
        ]

    def lapse(self, recording: Recording) -> str | None:
        """Why words that were said may be missing from the transcript."""
        measured = self.measurements.get(recording)
        if measured and measured.cut_off and not recording.transcript:
            return CUT_OFF
        return self.transcripts[recording].gap

    def unread(self, transcript: Transcript) -> str | None:
        """Why no reader can be trusted with it."""
        if transcript.language in (None, *LANGUAGES) or self.llm:
            return None
        return f"spoken in a language that is not read ({transcript.language})"

    def emptiness(self, recording: Recording) -> str | None:
        if self.subjects_words[recording]:
            return None
        silent = recording in self.measurements and not self.has_speech(recording)
        return NO_SPEECH if silent else NO_WORDS

    def problems(self) -> list[Problem]:
        found: list[Problem] = []
        for recording in self.transcripts:
            reasons = [self.lapse(recording), self.emptiness(recording)]
            if recording in self.measurements and not self.has_speech(recording):
                reasons.append(NO_SPEECH)
            for reading in (self.built_in.get(recording), self.llm.get(recording)):
                if reading and not self.emptiness(recording):
                    reasons += (f.reason for f in reading.findings.values() if f.present is None)
            found += (Problem(recording.subject, recording.task, why) for why in reasons if why)
        return found


def hear(cohort: Cohort, extractor: Extractor, built_in: Reader, llm: Reader | None) -> Hearing:
    """Transcribe and read every recording. A child may say something during a reading task too."""
    transcripts = extractor.transcripts(cohort.recordings)
    measurements = extractor.measurements(cohort.recordings)
    questions = cohort.protocol.questions
    answers = [as_answer(r.subject, transcript, questions) for r, transcript in transcripts.items()]
    readings = dict(zip(transcripts, built_in.read(answers), strict=True))
    by_llm = {}
    if llm:
        asked = {
            r: Answer(r.subject, transcripts[r].text, reading.interviewer)
            for r, reading in readings.items()
            if cohort.protocol.task(r.task).kind != "reading"
        }
        by_llm = dict(zip(asked, llm.read(list(asked.values())), strict=True))
    digests = {recording: extractor.content(recording) for recording in cohort.recordings}
    return Hearing(cohort, transcripts, measurements, readings, by_llm, digests)
