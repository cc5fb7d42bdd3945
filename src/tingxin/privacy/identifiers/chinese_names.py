"""People's names in Chinese, by their make-up and by the words round them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tingxin.privacy.identifiers.found import Identifier, compiled, matching, plain
from tingxin.privacy.identifiers.lexicon import any_of, characters, entries
from tingxin.text.normalise import HAN
from tingxin.text.spans import Span
from tingxin.text.words import words

_SURNAMES = characters("surnames") | entries("double_surnames")
_CLEAR_SURNAMES = _SURNAMES - characters("doubtful_surnames")
_RARE = characters("rare_given")
_GIVEN = _RARE | characters("common_given")
_GRAMMAR = characters("grammar")
_NOT_NAMES = entries("not_names")
_LONGEST = 4

_TITLE = re.compile(any_of("titles"))
_BEFORE_A_PERSON = re.compile(rf"(?:{any_of('relations')}|{any_of('before_a_person')})[, ]?$")
_AFTER_A_PERSON = re.compile(rf"[, ]?{any_of('after_a_person')}|[, ]你|.{{0,4}}[等陪骂帮劝说]我")
_COUNTING = re.compile(r"[\d一两三四五六七八九十几这那每半]$")
_CHINESE = re.compile(f"[{HAN}]+")

# 叫 also means "tell to", "call for" and "shout".
_NOT_AFTER_CALLED = (
    "[我你您他她它咱人醒了过着的得不起出去来上住到做什啥家救外车一个这那老爸妈就也都错]"
    "|同学|朋友|自己|大[家人]|名字"
)
_NAME = rf"(?!{_NOT_AFTER_CALLED})(?P<it>[{HAN}]{{2,3}}|[a-z]{{2,20}})"
_SOMEBODY = rf"(?:我|名字|[全大小]名|{any_of('relations')}|(?:^|[,。\s])[他她])"
_INTRODUCTIONS = compiled(
    ("name", rf"{_SOMEBODY},? ?就?叫做? ?{_NAME}"),
    ("name", rf"(?:{any_of('relations')}|跟|告诉) ?(?P<it>[a-z]{{3,20}})"),  # an English name
    ("name", rf"[个位]叫做? ?{_NAME}的"),
    ("name", rf"(?:(?:名字|[姓全小]名|外号)就?是|都叫[我他她]){_NAME}"),
    ("name", rf"(?<![百同])姓(?P<it>{'|'.join(sorted(_SURNAMES, reverse=True))})"),
)


class _Candidate(NamedTuple):
    name: str
    tag: str | None  # set if the dictionary has all of `name` as one word
    first_word: str
    as_a_person: bool  # the words before or after it are those that go with one


def chinese_names(text: str) -> Iterator[Identifier]:
    text = plain(text)
    yield from matching(_INTRODUCTIONS, text)
    for span in [*_by_make_up(text), *_guessed(text)]:
        if span.of(text) not in _NOT_NAMES:
            yield Identifier("name", span)


def _by_make_up(text: str) -> Iterator[Span]:
    """The longest name that starts at each word."""
    tags = dict(words(text, guess=False))
    resume = 0
    for word in tags:
        if word.start < resume or not _CHINESE.match(text, *word):
            continue
        before = text[max(word.start - _LONGEST, 0) : word.start]
        for end in range(min(word.start + _LONGEST, len(text)), word.end - 1, -1):
            span = Span(word.start, end)
            name = span.of(text)
            as_a_person = bool(_BEFORE_A_PERSON.search(before) or _AFTER_A_PERSON.match(text, end))
            candidate = _Candidate(name, tags.get(span), word.of(text), as_a_person)
            if name in _NOT_NAMES or _is_titled(name) or _is_name(candidate, before):
                yield span
                resume = end
                break


def _is_titled(name: str) -> bool:
    """向老师 is "to the teacher", and 谢同学 may be "thank a classmate"."""
    surname, title = _parted(name)
    if surname not in _SURNAMES or surname in "向于代常" or not _TITLE.fullmatch(title):
        return False
    return surname in _CLEAR_SURNAMES or (len(title) > 1 and title != "同学")


def _parted(name: str) -> tuple[str, str]:
    length = 2 if name[:2] in _SURNAMES else 1
    return name[:length], name[length:]


def _is_name(candidate: _Candidate, before: str) -> bool:
    if len(candidate.name) < 2 or not _CHINESE.fullmatch(candidate.name):
        return False
    if candidate.name[0] in "张周段章" and _COUNTING.search(before):  # measure words
        return False
    return _is_full_name(candidate) or (len(candidate.name) == 2 and _is_short_name(candidate))


def _is_full_name(candidate: _Candidate) -> bool:
    name, tag, first_word, as_a_person = candidate
    surname, given = _parted(name)
    if surname not in _SURNAMES or not 0 < len(given) <= 2:
        return False
    if tag and not tag.startswith("nr"):  # a word too, as 高远 and 方圆 are
        return as_a_person and _GIVEN.issuperset(given)
    rare, usual = not _RARE.isdisjoint(given), _GIVEN.issuperset(given)
    if surname not in _CLEAR_SURNAMES:
        return usual and (as_a_person or (rare and (len(given) == 2 or bool(tag))))
    # A surname that is no part of a word has little other use.
    stands_alone = first_word == surname and _GRAMMAR.isdisjoint(given)
    if usual:
        return rare or as_a_person or stands_alone or (len(given) == 2 and bool(tag))
    return (stands_alone or bool(tag)) and (rare or as_a_person)


def _is_short_name(candidate: _Candidate) -> bool:
    """A nickname such as 小杰 or 婷婷, or a given name such as 子涵."""
    name, tag, _, as_a_person = candidate
    first, second = name[0], name[1]
    unlike_a_word = not tag or tag.startswith("nr")
    if first in "小阿老":
        if second in _CLEAR_SURNAMES or (first != "老" and second in _RARE):
            return unlike_a_word or as_a_person
        return first != "老" and second in _GIVEN and unlike_a_word and as_a_person
    if not _GIVEN.issuperset(name):
        return False
    if second in _RARE and (first in _RARE or first == "子"):
        return unlike_a_word or as_a_person
    return as_a_person and (first == second or not _RARE.isdisjoint(name))


def _guessed(text: str) -> Iterator[Span]:
    """jieba's own guesses reach names with characters that the lists lack."""
    for span, tag in words(text):
        name = span.of(text)
        if tag != "nr" or len(name) not in (2, 3):
            continue
        surname, given = _parted(name)
        if surname in _CLEAR_SURNAMES:
            likely = len(given) == 2 or given in _GIVEN
        else:
            likely = surname in _SURNAMES and _GIVEN.issuperset(given) and name[-1] in _RARE
        if likely:
            yield span
