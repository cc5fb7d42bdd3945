"""Transcripts of recordings of any length, with nothing invented and nothing lost at the cuts."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tingxin.audio.decode import SAMPLE_RATE, Samples
from tingxin.audio.speech import Speech, audible
from tingxin.audio.windows import Window
from tingxin.features.encoders import Layers
from tingxin.features.whisper_decoder import Decoded
from tingxin.runtime.memory import release_freed_memory
from tingxin.text.normalise import bare, simplified
from tingxin.text.transcript import Segment, Transcript

_SKIPPED_SECONDS = 1.5  # this much speech outside every line is listened to again
_SHORTEST_RETRY = 4 * SAMPLE_RATE
# Whisper learnt these from subtitles, and writes them when it hears no words. Each must open a line
# or follow a pause, since a child may well mention subtitles.
_CREDIT = re.compile(
    r"(?:^|(?<=[\s。，,.]))[(（]?(?:"
    r"(?:(?:中文)?字幕(?:由|\s*by|志愿者|提供|制作|[:：])|subtitles by|请不吝点赞|优优独播).*"
    r"|\S*amara\.org.*"
    r"|(?:(?:谢谢|感谢)(?:大家)?(?:观看|收看)|thanks? (?:you )?for watching|please subscribe)\W*"
    r")$",
    re.IGNORECASE,
)
# Eight of anything in a row. People say a thing three or four times.
_LOOP = re.compile(r"(\D.{0,39}?)\1{7,}", re.DOTALL)

Encoded = TypeVar("Encoded")  # one chunk, in the recogniser's own form


@dataclass
class _Job:
    samples: Samples
    speech: Speech
    segments: list[Segment] = field(default_factory=list)
    languages: dict[str, int] = field(default_factory=dict)  # samples heard in each
    gap: str | None = None
    embedding: Layers | None = None


def recognise(
    recordings: Sequence[tuple[Samples, Speech]],
    at_once: int,
    encode: Callable[[Samples], tuple[Encoded, Layers | None]],
    decode: Callable[[list[Encoded], Sequence[float]], list[Decoded]],
    chunks: Callable[[Speech, Window], list[Window]] = Speech.chunks,
) -> list[tuple[Transcript, Layers | None]]:
    """Each transcript, with the recording's embedding where the same encoder pass gave it."""
    jobs = [_Job(audible(samples), speech) for samples, speech in recordings]
    first = [(job, chunk, 0) for job in jobs for chunk in chunks(job.speech, _whole(job))]
    # A batch is decoded until its wordiest chunk ends, so like goes with like.
    queue = deque(sorted(first, key=lambda one: one[0].speech.seconds_in(one[1]), reverse=True))
    while queue:
        batch = [queue.popleft() for _ in range(min(at_once, len(queue)))]
        frames = []
        for job, chunk, _ in batch:
            encoded, layers = encode(chunk.of(job.samples))
            frames.append(encoded)
            if chunk == _whole(job):
                job.embedding = layers
        results = decode(frames, [chunk.length / SAMPLE_RATE for _, chunk, _ in batch])
        release_freed_memory()
        for (job, chunk, tries), result in zip(batch, results, strict=True):
            queue += ((job, again, tries + 1) for again in _take(job, chunk, result, tries < 2))
    return [
        (_transcript(job), job.embedding if job.samples is samples else None)
        for job, (samples, _) in zip(jobs, recordings, strict=True)
    ]


def _whole(job: _Job) -> Window:
    return Window(0, len(job.samples))


def _take(job: _Job, chunk: Window, result: Decoded, may_retry: bool) -> list[Window]:
    """Keep what is sound in `result`, and return the stretches to listen to again."""
    if not result.finished or _LOOP.search(bare("".join(line.text for line in result.lines))):
        if may_retry and chunk.length > _SHORTEST_RETRY:
            return job.speech.chunks(chunk, longest=chunk.length * 2 // 3)
        job.gap = f"the recogniser lost its way at {chunk.start / SAMPLE_RATE:.0f} s"
    job.languages[result.language] = job.languages.get(result.language, 0) + chunk.length
    skipped, covered, previous = [], chunk.start, None
    for line in result.lines:
        start = min(chunk.start + round(line.start * SAMPLE_RATE), chunk.end)
        end = chunk.end if line.end is None else chunk.start + round(line.end * SAMPLE_RATE)
        end = min(end, chunk.end)
        text = simplified(line.text).replace("\ufffd", "").strip()
        text = _CREDIT.sub("", _LOOP.sub(r"\1", text)).strip()
        near = Window(max(start - SAMPLE_RATE // 2, chunk.start), end)
        looping = text == previous and job.gap is not None
        if not bare(text) or looping or not job.speech.heard_in(near):
            continue
        job.segments.append(Segment(_seconds(start), _seconds(end), text))
        skipped.append(Window(covered, start))
        covered, previous = end, text
    skipped.append(Window(covered, chunk.end))
    missed = [gap for gap in skipped if job.speech.seconds_in(gap) >= _SKIPPED_SECONDS]
    if may_retry and missed != [chunk]:
        return [again for gap in missed for again in job.speech.chunks(gap)]
    if missed:
        job.gap = f"speech at {missed[0].start / SAMPLE_RATE:.0f} s was not recognised"
    return []


def _seconds(sample: int) -> float:
    return sample * 100 // SAMPLE_RATE / 100


def _transcript(job: _Job) -> Transcript:
    segments = tuple(sorted(job.segments, key=lambda segment: segment.start or 0))
    language = max(job.languages, key=job.languages.__getitem__) if segments else None
    return Transcript(segments, language, job.gap)
