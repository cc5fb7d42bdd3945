"""Synthesise the built-in converter's voice: common words, chosen to cover every sound.

The converter borrows 20 ms at a time, so the words need make no sense together.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib import resources
from itertools import islice, pairwise
from pathlib import Path

from kokoro import PACKAGE, SAMPLE_RATE, Synthesiser, Voice, write_opus
from pypinyin import lazy_pinyin

# Between a man's voice and a woman's, so that neither has far to move.
VOICE = Voice(blend={"zf_xiaoxiao": 0.5, "zm_yunyang": 0.5}, speed=1.0)
SENTENCES = {"zh": 170, "en": 50}
WORDS_A_SENTENCE = 9
CANDIDATES = 6  # for each word; more would make rare sounds as frequent as common ones
CORPUS = PACKAGE.parents[1] / "training" / "corpus"

Sounds = Mapping[str, list[str]]  # of each word


def sentences(sounds: Sounds, frequency: Mapping[str, int]) -> Iterator[list[str]]:
    """Of words drawn by frequency, each time the one whose sounds have been heard least."""
    rng, words, heard = random.Random(0), list(sounds), Counter[str]()
    weights = [frequency[word] ** 0.6 for word in words]

    def novelty(word: str) -> float:
        return sum(1 / (1 + heard[sound]) for sound in sounds[word]) / len(sounds[word])

    while True:
        sentence = []
        for _ in range(WORDS_A_SENTENCE):
            sentence.append(max(rng.choices(words, weights, k=CANDIDATES), key=novelty))
            heard.update(sounds[sentence[-1]])
        yield sentence


def mandarin(synthesiser: Synthesiser) -> Iterator[str]:
    entries = map(
        str.split, (resources.files("jieba") / "dict.txt").read_text("utf-8").splitlines()
    )
    frequency = {
        word: int(count)
        for word, count, _ in entries
        if int(count) >= 200 and re.fullmatch("[\u4e00-\u9fff]{1,3}", word)
    }
    for words in sentences({word: lazy_pinyin(word) for word in frequency}, frequency):
        yield synthesiser.to_phonemes(f"{''.join(words[:4])}，{''.join(words[4:])}。")[0]


def english() -> Iterator[str]:
    lexicon = json.loads((resources.files("misaki") / "data" / "us_gold.json").read_text("utf-8"))
    everyday = (CORPUS / "everyday-en-1.txt").read_text(encoding="utf-8").lower()
    frequency = Counter(re.findall("[a-z]{2,}", everyday))
    phonemes = {word: lexicon[word] for word in frequency if isinstance(lexicon.get(word), str)}
    pairs = {word: list(map("".join, pairwise(f" {phonemes[word]}"))) for word in phonemes}
    for words in sentences(pairs, frequency):
        # Kokoro's own spelling of the American flap and glottal stop.
        yield " ".join(phonemes[word] for word in words).replace("ɾ", "T").replace("ʔ", "t") + "."


def main() -> None:
    parser = argparse.ArgumentParser(description="Synthesise the built-in converter's voice.")
    parser.add_argument("voices", type=Path, help="the voices folder of kokoro-js")
    parser.add_argument("--out", type=Path, default=PACKAGE / "privacy" / "pool")
    args = parser.parse_args()
    synthesiser = Synthesiser(args.voices)
    for language, source in {"zh": mandarin(synthesiser), "en": english()}.items():
        samples = synthesiser.pronounce(list(islice(source, SENTENCES[language])), VOICE)
        write_opus(args.out / f"{language}.opus", samples)
        print(f"{language} {len(samples) / SAMPLE_RATE:.0f} s", flush=True)


if __name__ == "__main__":
    main()
