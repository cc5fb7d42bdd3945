"""Names, schools and addresses in English that the words round them give away, in any case."""

from collections.abc import Iterator

from tingxin.privacy.identifiers.found import Identifier, compiled, matching, plain
from tingxin.privacy.identifiers.lexicon import any_of

_WORD = rf"\b(?!{any_of('english_function_words')}\b)[a-z][a-z'’-]{{1,20}}\b"
_NAME = rf"(?:{_WORD} )?{_WORD}"
_PERSON = r"(?:friend|mate|brother|sister|cousin|boy|girl|guy|kid|teacher|boyfriend|girlfriend)"
_TURNING_TO = r"(?:told|tell|asked|(?:talk|talked|speak|went|go) to|with|thanks|teacher,?)"
_ATTENDING = r"(?:go to|went to|at|into|from|attend|started)"
_LEVEL = r"(?:high|middle|primary|secondary|grammar|international)"
_SCHOOL = r"(?:academy|elementary|comprehensive|junior high|(?:sixth form|community) college)"
_NUMBER = r"(?:\d{1,5}|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_FORM = rf"(?:\d\d?[a-z]|{_NUMBER} [b-h])"
# These have other meanings, so they need a house number or "live on" before them.
_DOUBTFUL_STREET = r"(?:drive|close|court|gardens|grove|place|way|hill)"
_PATTERNS = compiled(
    ("name", rf"\b(?:my|his|her|first|last|full) (?:sur|nick)?name(?: is|['’]s) (?P<it>{_NAME})"),
    ("name", rf"\b(?:named|{_PERSON}(?: is|['’]s)? called) (?P<it>{_NAME})"),
    ("name", rf"\b(?:mr|mrs|ms|dr|mister)\.? {_WORD}"),
    ("name", rf"\b{_TURNING_TO} (?P<it>(?:miss|coach) {_WORD})"),
    ("school", rf"{_NAME} (?:{_LEVEL} school|{_SCHOOL})\b"),
    (
        "school",
        rf"\b{_ATTENDING} (?P<it>{_NAME} (?:{_LEVEL}|college|prep))\b",
    ),
    ("school", r"\b(?:st\.?|saint) [a-z]{3,15}['’]?s\b"),
    ("school", rf"\b(?:number|no\.?) {_NUMBER} {_LEVEL} school"),
    ("class", rf"\b(?:class|form|homeroom|tutor group) (?:is )?(?:{_FORM}|\d{{1,3}})\b"),
    ("class", rf"\b(?:in|year|grade) {_FORM}\b|\bin class {_NUMBER}\b"),
    ("place", rf"{_NAME} (?:street|road|avenue|lane|boulevard|crescent|terrace|estate)\b"),
    ("place", rf"\b(?:{_NUMBER}|live (?:on|at|in)) {_NAME} {_DOUBTFUL_STREET}\b"),
    ("place", rf"\b(?:town|village|city|place|estate) called (?P<it>{_NAME})"),
    ("place", r"\b(?:flat|apartment) \d{1,4}[a-z]?\b"),
    ("place", r"\b[a-z]{1,2}\d[a-z\d]? \d[abd-hjlnp-uw-z]{2}\b"),  # a British postcode
)


def english_identifiers(text: str) -> Iterator[Identifier]:
    return matching(_PATTERNS, plain(text))
