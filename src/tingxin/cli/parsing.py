"""Options that several commands share."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

import tingxin

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
PATH = click.Path(path_type=Path)


def _bindings(_context: click.Context, _option: object, given: tuple[str, ...]) -> dict[str, str]:
    if malformed := [binding for binding in given if not binding.partition("=")[2]]:
        raise click.BadParameter(f"{malformed[0]!r}. Expected ROLE=NAME, such as asr=./whisper.")
    return dict(binding.split("=", 1) for binding in given)


OUT = click.option("--out", type=PATH, required=True, metavar="DIR", help="Where results go.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
SEED = click.option("--seed", default=0, show_default=True, help="For splits, folds and heads.")
SPLIT = click.option("--split", is_flag=True, help="Divide a cohort that has no split 4:1:1.")
PROTOCOL = click.option(
    "--protocol", type=PATH, metavar="FILE", help="Tasks, questions and languages, as TOML."
)
DENOISE = click.option(
    "--denoise",
    type=click.Choice(["none", "rnnoise", "koala"]),
    help="Noise reduction. By default the recipe's or the saved model's, and otherwise none.",
)
CACHE = click.option(
    "--cache", type=PATH, metavar="DIR", help="Where model work is kept for reuse."
)
DEVICE = click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
MODEL_SET = click.option(
    "--models", default="compact", metavar="SET", help="compact (default), paper or a TOML file."
)
CHECKPOINT = click.option(
    "--checkpoint",
    "checkpoints",
    multiple=True,
    callback=_bindings,
    metavar="ROLE=NAME",
    help="Another hub name or folder for asr, whisper, wav2vec2, hubert, bert or roberta.",
)
SPEAKER_MODEL = click.option(
    "--speaker-model",
    metavar="NAME",
    help="A hub name, a folder or resemblyzer. Default: microsoft/wavlm-base-plus-sv.",
)
MODELS = [
    MODEL_SET,
    CHECKPOINT,
    click.option("--scheduler", metavar="ADDRESS", help="Run the encoders on this Dask cluster."),
    DENOISE,
]
LLM = [
    click.option("--llm-url", metavar="URL", help="An OpenAI-compatible server."),
    click.option("--llm-model", metavar="NAME", help="The model's name on that server."),
    click.option("--allow-remote", is_flag=True, help="Let transcripts leave this machine."),
    click.option("--definitions", type=PATH, metavar="FILE", help="Your own indicators, as TOML."),
]
_FIELDS = (
    "protocol", "cache", "device", "models", "checkpoints", "scheduler", "denoise", "definitions",
)  # fmt: skip


def with_options(
    *shared: Decorator, running: Sequence[Decorator] = (PROTOCOL, CACHE, DEVICE)
) -> Decorator:
    """Add these options to a command, which gets them as one `options` argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(
            llm_url: str | None = None,
            llm_model: str | None = None,
            allow_remote: bool = False,
            **arguments: Any,
        ) -> None:
            if (llm_url is None) != (llm_model is None):
                raise click.UsageError("--llm-url and --llm-model go together.")
            llm = (
                None
                if llm_url is None
                else tingxin.Endpoint(llm_url, llm_model or "", allow_remote)
            )
            fields = {name: arguments.pop(name) for name in _FIELDS if name in arguments}
            command(options=tingxin.Options(llm=llm, **fields), **arguments)

        decorated: Command = run
        for option in reversed([*shared, *running]):
            decorated = option(decorated)
        return decorated

    return decorate
