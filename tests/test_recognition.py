"""What is done with Whisper's output, with a scripted decoder in its place."""

import numpy as np
import pytest
import torch

from tingxin.audio.speech import FRAME, Speech
from tingxin.features.recognition import recognise
from tingxin.features.whisper_decoder import Decoded, Line


def transcribe(seconds, replies, talking=None):
    """`talking` is when there is speech; by default, throughout."""
    times = np.arange(seconds * 16_000 // FRAME + 1) * FRAME / 16_000
    start, end = talking or (0, seconds)
    speech = Speech(((times >= start) & (times < end)).astype("f"), np.zeros(len(times), "f"))
    waiting = list(replies)

    def decode(_, lengths):
        return [Decoded("zh", [Line(*line) for line in waiting.pop(0)], True) for _ in lengths]

    samples = np.ones(seconds * 16_000, "f")
    [(transcript, _)] = recognise([(samples, speech)], 8, lambda _: (torch.zeros(1), None), decode)
    assert not waiting
    return transcript


def test_no_speech_never_reaches_the_decoder():
    assert transcribe(10, [], talking=(0, 0)).text == ""


def test_output_is_simplified_and_timed_from_the_recordings_start():
    [segment] = transcribe(60, [[(1, 5, " 我睡不著 ")]], talking=(40, 44)).segments
    assert segment.text == "我睡不着"
    assert (segment.start, segment.end) == pytest.approx((40, 44), abs=0.05)


def test_credits_and_words_in_silence_are_dropped():
    said = [(0, 3, "我很好"), (3, 3.5, "字幕由Amara.org社区提供"), (4.5, 5, "谢谢")]
    assert transcribe(5, [said], talking=(0, 3)).text == "我很好"


def test_a_credits_words_inside_a_real_sentence_are_kept():
    said = "我看了带中文字幕的电影以后就不想活了"
    assert transcribe(5, [[(0, 5, said)]]).text == said


def test_speech_that_the_decoder_skipped_is_heard_again():
    transcript = transcribe(20, [[(0, 5, "一"), (12, 15, "三")], [(0, 7, "二")], [(0, 5, "四")]])
    assert (transcript.text, transcript.gap) == ("一 二 三 四", None)


def test_a_loop_is_heard_again_in_shorter_pieces():
    replies = [[(0, 10, "我不知道" * 20)], [(0, 7, "我不知道")], [(0, 7, "怎么办")]]
    assert transcribe(10, replies).text == "我不知道 怎么办"


def test_a_loop_that_stays_is_collapsed_and_marked():
    transcript = transcribe(3, [[(0, 3, "好累" * 20)]])
    assert transcript.text == "好累"
    assert "lost its way" in transcript.gap


def test_saying_a_thing_three_times_is_not_a_loop():
    assert transcribe(3, [[(0, 3, "真的真的真的很累")]]).text == "真的真的真的很累"


def test_speech_that_yields_no_words_is_marked():
    assert "not recognised" in transcribe(5, [[]]).gap
