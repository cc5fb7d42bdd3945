import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.privacy.stand_ins import use_stand_in
from tingxin.cohort.protocol import SW1, Task
from tingxin.privacy import relevance
from tingxin.privacy.identifiers import exposure
from tingxin.privacy.validation import Validator
from tingxin.privacy.verdict import Spoken
from tingxin.runtime.cache import Cache, keys_of
from tingxin.text.spans import Span
from tingxin.text.words import words

STAGES = ("length", "relevance", "personal_information")
ER, PR = SW1.task("ER"), SW1.task("PR")
ANSWER = "有过，心情不好的时候我就去操场跑步，跑完就好多了。"
ENGLISH = "I went to see Priya and we talked until I felt better."


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    use_stand_in(monkeypatch)


def validate(*spoken, cache=None):
    return Validator(cache or Cache(), "cpu", None).fetch().validate(spoken)


def after_question(question, answer, task=ER):
    return Spoken("s", task, question + answer, (Span(0, len(question)),))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我喜欢打篮球。", ["我", "喜欢", "打篮球"]),
        ("我覺得壓力很大", ["我", "覺得", "壓力", "很大"]),
        ("I don't know, 3.5 well-known…", ["I", "don't", "know", "3.5", "well-known"]),
        ("有点emo，OK吗", ["有点", "emo", "OK", "吗"]),
        ("café привет नमस्ते", ["café", "привет", "नमस्ते"]),
        ("。。 _ ?", []),
    ],
)
def test_words(text, expected):
    assert [word.span.of(text) for word in words(text)] == expected


def test_each_fault_fails_its_own_stage():
    recordings = [
        (Spoken("a", ER, ANSWER), []),
        (Spoken("a", PR, PR.passage), []),
        (Spoken("b", ER, "我觉得压力特别大，非常难过。"), ["length"]),  # twelve characters
        (Spoken("c", ER, "今天中午我在食堂吃了红烧肉，还喝了一碗汤。"), ["relevance"]),
        (Spoken("c", PR, ANSWER), ["relevance"]),
        (Spoken("d", ER, f"我叫王小明。{ANSWER}"), ["personal_information"]),
        (Spoken("e", ER, ENGLISH), ["personal_information"]),
    ]
    results = validate(*(spoken for spoken, _ in recordings))
    for verdicts, (_, faults) in zip(results, recordings, strict=True):
        assert {v.stage: v.outcome for v in verdicts} == {
            stage: "failed" if stage in faults else "passed" for stage in STAGES
        }


@pytest.mark.parametrize(("count", "outcome"), [(9, "failed"), (10, "passed")])
def test_ten_words_are_enough(count, outcome):
    assert validate(Spoken("s", ER, "sad " * count))[0][0].outcome == outcome


def test_the_interviewers_words_expose_but_do_not_answer():
    spoken = after_question(f"李思涵，请跟我读：{PR.passage}", "我不想读。", PR)
    length, about, private = validate(spoken)[0]
    assert (length.outcome, about.outcome, private.outcome) == ("failed",) * 3
    assert [quote.of(spoken.text) for quote in private.quotes] == ["李思涵"]


def test_what_cannot_be_checked_does_not_pass():
    silent, unanswered, russian = validate(
        Spoken("s", ER, " 。"),
        after_question(ER.questions[0], ""),
        Spoken("s", ER, "Меня зовут Иван Петров"),
    )
    assert [verdict.outcome for verdict in silent] == ["failed", "unknown", "unknown"]
    assert unanswered[1].outcome == russian[2].outcome == "unknown"


def test_a_task_without_wording_has_no_relevance():
    assert validate(Spoken("s", Task(), ANSWER))[0][1].outcome == "not_applicable"


def test_a_second_run_loads_no_network_and_the_cache_holds_no_words(tmp_path, monkeypatch):
    spoken, cache = Spoken("s", ER, ENGLISH), Cache(tmp_path)
    first = validate(spoken, cache=cache)
    monkeypatch.delattr(relevance, "load_embedder")
    monkeypatch.delattr(exposure, "load_entity_finder")
    assert validate(spoken, cache=cache) == first
    entries = list((tmp_path / "entries").glob("*.npz"))
    assert sorted(entry.stem for entry in entries) == keys_of(cache.folder, "s") != []
    assert not any(b"Priya" in entry.read_bytes() for entry in entries)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(max_size=60), st.sampled_from([ER, PR, Task()]))
def test_any_text_gets_three_verdicts_with_a_reason_unless_passed(text, task):
    (verdicts,) = validate(Spoken("s", task, text))
    assert tuple(verdict.stage for verdict in verdicts) == STAGES
    assert all(bool(verdict.reason) == (verdict.outcome != "passed") for verdict in verdicts)


def test_a_surname_is_not_excused_by_a_character_of_the_passage(monkeypatch):
    use_stand_in(monkeypatch)
    [verdicts] = Validator(Cache()).validate(
        [Spoken("s", SW1.task("PR"), "我姓程。北风和太阳争辩")]
    )
    assert verdicts[-1].outcome == "failed"
