import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cohorts import write
from tingxin.errors import UnreadableError
from tingxin.files import write_csv
from tingxin.text.locate import character_errors, closest, occurrences
from tingxin.text.normalise import bare, simplified
from tingxin.text.spans import Span, clauses
from tingxin.text.transcript import read_transcript

TEXT = st.text("我你想睡不著着麼么，。 aB１\n😀", max_size=30)


def test_simplifying_leaves_simplified_text_alone():
    assert simplified("我睡不著，為什麼") == "我睡不着，为什么"
    assert simplified("效果显著，么么哒") == "效果显著，么么哒"


@given(TEXT)
def test_clauses_tile_the_text_and_simplifying_keeps_offsets(text):
    assert "".join(clause.of(text) for clause in clauses(text)) == text
    assert len(simplified(text)) == len(text)


@given(TEXT, st.text("天地，山 ", min_size=1).filter(bare), TEXT)
def test_a_quote_is_found_as_the_transcripts_own_span(before, quote, after):
    text = before + quote + after
    found = next(occurrences(bare(quote), text))
    assert found.of(text) == quote.strip("， ")


def test_a_quote_is_not_found_inside_another_word():
    assert list(occurrences("die", "I studied")) == []


def test_a_phrase_is_found_despite_recognition_errors():
    text = "好。你有没有经力过情绪极度痛苦的时刻？有的"
    assert closest("你有没有经历过情绪极度痛苦的时刻", text, 0.8) == Span(2, 18)
    assert closest("你有没有经历过情绪极度痛苦的时刻", "有", 0.8) is None


def test_character_errors_ignore_script_and_punctuation():
    assert character_errors("我们走吧", "我們，走啦。") == (1, 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_a_transcript_in_any_common_encoding(tmp_path, encoding):
    write(tmp_path, {"a.txt": "我很难过\r\n不想说\r\n".encode(encoding)})
    assert read_transcript(tmp_path / "a.txt").text == "我很难过\n不想说"


def test_accents_in_utf_8_are_not_taken_for_gbk(tmp_path):
    assert read_transcript(write(tmp_path, {"a.txt": "Zoë élève"}) / "a.txt").text == "Zoë élève"


def test_sw1_transcripts_are_in_milliseconds(tmp_path):
    said = [
        {"start": 0, "end": 1500, "text": "你好吗", "speaker": "Interviewer"},
        {"start": 2000, "end": 4000, "text": "不太好啊", "speaker": "SPEAKER_01"},
    ]
    transcript = read_transcript(write(tmp_path, {"a.json": json.dumps(said)}) / "a.json")
    assert [segment.speaker for segment in transcript.segments] == ["interviewer", None]
    assert transcript.time_of(Span(5, 6)) == (2, 4)
    assert list(transcript.estimated_times(Span(6, 8))) == [(3, 4)]


def test_an_error_about_a_transcript_repeats_none_of_its_words(tmp_path):
    write(tmp_path, {"a.json": '[{"start": "秘密", "end": 1, "text": "秘密"}]'})
    with pytest.raises(UnreadableError, match=r"0\.start") as error:
        read_transcript(tmp_path / "a.json")
    assert "秘密" not in str(error.value)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "a.csv", ["id", "lead"], [["=1+1", -0.5]])
    assert (tmp_path / "a.csv").read_text(encoding="utf-8").split() == [
        '"id","lead"',
        '"\'=1+1",-0.5',
    ]
