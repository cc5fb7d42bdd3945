import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import RootModel

from tests.cohorts import write
from tingxin.errors import UnreadableError
from tingxin.files import MAX_TEXT_BYTES, read_jsonl, write_csv
from tingxin.text.locate import character_errors, closest, occurrences
from tingxin.text.normalise import bare, simplified
from tingxin.text.spans import Span, clauses
from tingxin.text.speakers import LABEL
from tingxin.text.transcript import MAX_BYTES, MAX_CHARACTERS, read_transcript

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


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.txt", r"{\rtf1\ansi \'ce\'d2}", "rich text"),
        ("a.txt", "I am sad".encode("utf-16-le"), "not text in UTF-8"),
        ("a.txt", "a" * (MAX_CHARACTERS + 1), "the limit is 200,000"),
        ("a.json", '{"text": "我很难过"}', "not a JSON list"),
        ("a.json", '[{"start": 0.5, "end": 2.5, "text": "我很难过"}]', "times in seconds"),
    ],
    ids=["rtf", "nul", "long", "object", "seconds"],
)
def test_a_transcript_that_would_be_misread_is_named(tmp_path, name, content, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_transcript(write(tmp_path, {name: content}) / name)


@pytest.mark.parametrize(
    ("read", "limit"),
    [(read_transcript, MAX_BYTES), (lambda path: next(read_jsonl(path, None)), MAX_TEXT_BYTES)],
)
def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch, read, limit):
    with (path := tmp_path / "a.txt").open("wb") as file:
        file.truncate(limit + 1)
    monkeypatch.setattr(type(path), "read_bytes", None)
    with pytest.raises(UnreadableError, match="over the limit"):
        read(path)


def test_json_lines_joined_from_windows_files(tmp_path):
    joined = '\ufeff["a\u2028b"]\r\n\r\n\ufeff["c\td"]\r\n'
    found = read_jsonl(write(tmp_path, {"a.jsonl": joined}) / "a.jsonl", RootModel[list[str]])
    assert [line.root for line in found] == [["a\u2028b"], ["c\td"]]


@pytest.mark.parametrize(
    "label",
    [
        "访谈者：",
        "Q 12:",
        "[00:05] 访谈者：",
        "访谈者 00:01:05",
        "Interviewer 2 (1:05):",
        "【主试】",
    ],
)
def test_a_label_with_or_without_a_time(label):
    assert [match[0] for match in LABEL.finditer(f"{label}\n我 10:30 才睡")] == [label]


def test_a_time_that_the_subject_says_is_no_part_of_the_label():
    assert LABEL.match("学生：10:30 才睡")[0] == "学生："


@given(st.lists(st.sampled_from(["我想", "睡不著", "。", " ", "OK", "😀"]), max_size=12), st.data())
def test_whatever_is_located_has_the_quotes_words(pieces, data):
    text = "".join(pieces)
    start = data.draw(st.integers(0, len(text)))
    quote = simplified(text[start : data.draw(st.integers(start, len(text)))]).lower()
    found = list(occurrences(quote, text))
    assert all(bare(span.of(text)) == bare(quote) for span in found)
    if bare(quote) and "OK" not in text:
        assert any(span.overlaps(Span(start, start + len(quote))) for span in found)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "a.csv", ["id", "lead"], [["=1+1", -0.5]])
    assert (tmp_path / "a.csv").read_text(encoding="utf-8").split() == [
        '"id","lead"',
        '"\'=1+1",-0.5',
    ]
