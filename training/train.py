"""Train the built-in reader: python -m training.train zh (or en).

It reads only training/corpus, and rewrites that language's files in the package.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import click
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, linear

from tingxin.files import to_json
from tingxin.indicators.builtin import FOLDER, OUTPUTS
from tingxin.indicators.definitions import BUILT_IN
from tingxin.indicators.tagger import WINDOW_TOKENS, Tagger, load_tagger
from tingxin.runtime.checkpoints import fetch
from tingxin.runtime.progress import progress
from tingxin.runtime.tokens import TokenWindow, padded, token_windows
from tingxin.text.normalise import has_han
from training.examples import Distorter, Example, read_corpus

RANK = 32
PREVALENCE = 0.05
BATCH_TOKENS, BATCH_TEXTS = 700, 32


@dataclass(frozen=True)
class Language:
    encoder: str
    epochs: int
    learning_rate: float
    warm_up: float  # a share of the steps
    borrowed: float  # the share of the other language's lines that each epoch also sees


LANGUAGES = {
    "zh": Language("google-bert/bert-base-chinese", 5, 1e-3, warm_up=0.06, borrowed=0),
    # At the other's pace, this encoder collapses and gives every text the same scores.
    "en": Language("FacebookAI/xlm-roberta-base", 6, 5e-4, warm_up=0.15, borrowed=0.2),
}


class LowRank(nn.Module):
    """A frozen linear layer and a trainable change to it."""

    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen.bfloat16()
        self.down = nn.Parameter(torch.randn(RANK, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, RANK))

    def forward(self, values: Tensor) -> Tensor:
        values = values.bfloat16()
        return self.frozen(values) + linear(linear(values, self.down), self.up)


@click.command()
@click.argument("name", type=click.Choice(list(LANGUAGES)))
def main(name: str) -> None:
    language = LANGUAGES[name]
    torch.manual_seed(0)
    encoder = fetch("bert", language.encoder)
    corpus = list(read_corpus())
    own = [example for example in corpus if has_han(example.text) == (name == "zh")]
    other = [example for example in corpus if has_han(example.text) != (name == "zh")]
    tagger = load_tagger(encoder, None, len(OUTPUTS), "cpu")
    train(tagger, *([e for e in part if not e.held_out] for part in (own, other)), language)
    path = FOLDER / f"{name}.safetensors"
    weights = {
        key.replace(".up", ".weight.up").replace(".down", ".weight.down"): value.detach().half()
        for key, value in tagger.named_parameters()
        if value.requires_grad
    }
    safetensors.torch.save_file(weights, path)
    shipped = load_tagger(encoder, path, len(OUTPUTS), "cpu")
    thresholds = choose_thresholds(shipped, [example for example in own if example.held_out])
    settings = {"encoder": encoder.name, "revision": encoder.revision, "thresholds": thresholds}
    path.with_suffix(".json").write_text(to_json(settings, indent=2) + "\n", encoding="utf-8")


def train(tagger: Tagger, own: list[Example], other: list[Example], language: Language) -> None:
    layers = tagger.encoder.encoder
    for path, module in list(layers.named_modules()):
        if isinstance(module, nn.Linear):
            layers.set_submodule(path, LowRank(module))
        elif isinstance(module, nn.LayerNorm):
            module.requires_grad_(True)
    nn.init.constant_(tagger.head.bias, -3)  # most words are evidence of nothing
    trained = [parameter for parameter in tagger.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0.01, fused=True)
    rng = random.Random(0)
    distorter = Distorter(own + other, rng)
    tagger.train()
    for epoch in range(language.epochs):
        examples = distorter.epoch(own + rng.sample(other, int(language.borrowed * len(other))))
        windows = token_windows(tagger.tokenizer, [e.text for e in examples], WINDOW_TOKENS)
        batches = shuffled_batches(windows, rng)
        with progress(f"Epoch {epoch + 1}", len(batches), "step") as bar:
            for step, batch in enumerate(batches):
                done = (epoch + (step + 1) / len(batches)) / language.epochs
                pace = min(done / language.warm_up, (1 - done) / (1 - language.warm_up))
                optimiser.param_groups[0]["lr"] = language.learning_rate * pace
                optimiser.zero_grad()
                (current := loss(tagger, batch, examples)).backward()
                bar.set_postfix(loss=current.item(), refresh=False)
                nn.utils.clip_grad_norm_(trained, 1)
                optimiser.step()
                bar.update()


def shuffled_batches(windows: Sequence[TokenWindow], rng: random.Random) -> list[list[TokenWindow]]:
    batches: list[list[TokenWindow]] = [[]]
    for window in sorted(windows, key=lambda window: len(window.ids) + 4 * rng.random()):
        if len(batches[-1]) >= min(BATCH_TEXTS, BATCH_TOKENS / len(window.ids)):
            batches.append([])
        batches[-1].append(window)
    rng.shuffle(batches)
    return batches


def loss(tagger: Tagger, batch: Sequence[TokenWindow], examples: Sequence[Example]) -> Tensor:
    """Each token's marks, and each text's strongest token, which is what decides a finding."""
    inputs = padded(tagger.tokenizer, batch, torch.device("cpu"))
    marks = np.zeros((*inputs["input_ids"].shape, len(OUTPUTS)), np.float32)
    is_word = np.zeros(marks.shape[:2], bool)
    for row, window in enumerate(batch):
        for place, (start, end) in enumerate(window.offsets):
            if start < end:
                is_word[row, place] = True
                for output in examples[window.text].characters[end - 1][1]:
                    marks[row, place, OUTPUTS.index(output)] = 1
    truth, words = torch.from_numpy(marks), torch.from_numpy(is_word)
    with torch.autocast("cpu", torch.bfloat16):
        logits = tagger(inputs)
    strongest = logits.masked_fill(~words[..., None], -20).amax(dim=1)
    by_token = binary_cross_entropy_with_logits(logits[words], truth[words])
    return by_token + binary_cross_entropy_with_logits(strongest, truth.amax(dim=1)) / 2


def choose_thresholds(tagger: Tagger, held_out: Sequence[Example]) -> dict[str, float]:
    """The best smoothed F-score on held-out lines. A missed disclosure costs four false ones."""
    peaks = np.array([scores.max(axis=0) for scores in tagger.tag([e.text for e in held_out])])
    candidates = np.arange(0.05, 0.96, 0.05)
    thresholds = {}
    for column, indicator in enumerate(BUILT_IN):
        truth = np.array([indicator.name in example.labels for example in held_out])
        found = peaks[:, column] >= candidates[:, None]
        hits, false = (found & truth).sum(axis=1), (found & ~truth).sum(axis=1)
        cost, rarity = 1, 1
        if indicator.kind == "disclosure":
            # The corpus is far richer in disclosures than a cohort, where false alarms weigh more.
            cost, rarity = 4, (1 / PREVALENCE - 1) * truth.sum() / (~truth).sum()
        scores = (1 + cost) * hits / (cost * truth.sum() + hits + rarity * false)
        best = 2 + np.convolve(scores, np.ones(5), "valid").argmax()
        if scores[best] < 0.5:
            raise click.ClickException(
                f"{indicator.name} was not learnt. Do not ship these weights."
            )
        if indicator.kind == "disclosure":  # few lines must not talk us into more than even odds
            best = min(best, np.abs(candidates - 0.5).argmin())
        thresholds[indicator.name] = round(float(candidates[best]), 2)
        click.echo(
            f"{indicator.name}: threshold {candidates[best]:.2f} finds {hits[best]} of "
            f"{truth.sum()}, and {false[best]} of {(~truth).sum()} others"
        )
    return thresholds


if __name__ == "__main__":
    main()
