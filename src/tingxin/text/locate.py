"""Finding given words in a transcript."""

from collections.abc import Iterator

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from tingxin.text.normalise import bare, fold
from tingxin.text.spans import Span


def occurrences(quote: str, text: str) -> Iterator[Span]:
    """Each place where `text` has exactly these words, in any script, spacing or punctuation."""
    needle = bare(quote)
    haystack, offsets = fold(text)
    position = haystack.find(needle) if needle else -1
    while position >= 0:
        span = Span(offsets[position], offsets[position + len(needle) - 1] + 1)
        if not (_inside_word(text, span.start) or _inside_word(text, span.end)):
            yield span
        position = haystack.find(needle, position + 1)


def _inside_word(text: str, offset: int) -> bool:
    """Whether `offset` splits an English word: "die" is not found in "studied"."""
    pair = text[max(offset - 1, 0) : offset + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalpha()


def closest(phrase: str, text: str, similarity: float) -> Span | None:
    """Where `text` says `phrase` despite recognition errors, if anywhere does well enough."""
    needle = bare(phrase)
    haystack, offsets = fold(text)
    found = fuzz.partial_ratio_alignment(needle, haystack) if needle and haystack else None
    if found is None:
        return None
    heard = haystack[found.dest_start : found.dest_end]
    if Levenshtein.normalized_similarity(needle, heard) < similarity:
        return None
    # The best window has the phrase's length, so its edges may be somebody else's words.
    same = [block for block in Levenshtein.opcodes(needle, heard) if block.tag == "equal"]
    first, last = found.dest_start + same[0].dest_start, found.dest_start + same[-1].dest_end - 1
    return Span(offsets[first], offsets[last] + 1)


def character_errors(reference: str, heard: str) -> tuple[int, int]:
    """Edits and reference length. Their sums over recordings give a character error rate."""
    expected = bare(reference)
    return Levenshtein.distance(expected, bare(heard)), len(expected)
