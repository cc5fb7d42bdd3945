"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import atexit
import errno
import gc
import logging
from pathlib import Path
from typing import Any

import click

import tingxin
from tingxin.cli.parsing import JSON, LLM, MODELS, OUT, PATH, PROTOCOL, SEED, SPLIT, with_options
from tingxin.cli.process import cope_with_locale, stopping_at_ctrl_c

_MAKE_ROOM = "Make room, and run the command again."
_ADVICE = {
    errno.ENOSPC: _MAKE_ROOM,
    errno.EDQUOT: _MAKE_ROOM,
    errno.EACCES: "If another program has it open, close it. Then run the command again.",
}


class _Stopped(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        cope_with_locale()
        with stopping_at_ctrl_c():
            return super().__call__(*arguments, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except tingxin.TingxinError as error:
            raise _Stopped(str(error)) from error
        except OSError as error:
            advice = _ADVICE.get(error.errno or 0)
            raise _Stopped(f"{error}. {advice}" if advice else str(error)) from error

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tingxin")
def main() -> None:
    """Speech-based suicide-risk screening studies. A research tool, not a diagnosis.

    A COHORT is a folder, or a table with recordings beside it.
    """
    # PyTorch and transformers import millions of objects, which the collector would scan again and
    # again, and once more at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("tingxin")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]


@main.command()
@click.option("--out", type=PATH, default="tingxin-demo", show_default=True, metavar="DIR")
@with_options(*MODELS)
def demo(out: Path, options: "tingxin.Options") -> None:
    """Study and screen the bundled synthetic cohort."""
    from tingxin.cli import showing

    studied, screening = tingxin.demo(out, options=options)
    showing.show_study(studied)
    showing.say("\nScreening the same cohort with the saved model, which has heard it before:")
    for subject in screening.subjects:
        if subject.needs_review:
            showing.say(f"  {subject.id}: {'; '.join(subject.reasons)}")
    showing.show_review_count(screening.subjects, screening.path.parent)
    showing.say(f"To hear the evidence, run:\n  {showing.command('review', screening.path.parent)}")


@main.command()
@click.argument("cohort", type=PATH)
@JSON
@SPLIT
@SEED
@PROTOCOL
def check(cohort: Path, as_json: bool, **settings: Any) -> None:
    """Show a cohort's statistics and problems.

    Loads no model. Exits 1 if there are problems.
    """
    from tingxin.cli import showing

    found = tingxin.check(cohort, **settings)
    if as_json:
        showing.show_json([found.as_json()])
    else:
        for table in found.tables:
            showing.show_table(table)
        showing.show_problems(found.problems, err=False)
        if not found.problems:
            showing.say("No problems found.")
    click.get_current_context().exit(1 if found.problems else 0)


@main.command()
@click.argument("cohort", type=PATH)
@OUT
@with_options(*MODELS)
def extract(cohort: Path, out: Path, options: "tingxin.Options") -> None:
    """Write transcripts and embeddings."""
    from tingxin.cli import showing

    result = tingxin.extract(cohort, out, options=options)
    showing.show_problems(result.problems)
    roles = ", ".join(result.features)
    showing.say(f"Wrote {len(result.transcripts)} transcripts and features ({roles}) to {out}")


@main.command()
@click.argument("cohort", type=PATH)
@OUT
@click.option(
    "--recipe",
    default="default",
    metavar="R",
    help="default, paper, egemaps-svm, w2v2-bert, bert or a TOML file.",
)
@SPLIT
@SEED
@click.option("--group-by-site", is_flag=True, help="Keep each site's subjects in one fold.")
@click.option(
    "--prevalence",
    default=0.05,
    show_default=True,
    help="The share with label 1 where the model would be used, for predictive values.",
)
@with_options(*MODELS, *LLM)
def study(cohort: Path, out: Path, **settings: Any) -> None:
    """Train a model, evaluate it and write a report."""
    from tingxin.cli import showing

    showing.show_study(tingxin.study(cohort, out, **settings))


@main.command()
@click.argument("source", metavar="COHORT-or-AUDIO...", nargs=-1, required=True, type=PATH)
@OUT
@click.option("--model", type=PATH, metavar="DIR", help="A study's model. Without one, no score.")
@with_options(*MODELS, *LLM)
def screen(source: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Find who to listen to first, with their own words."""
    from tingxin.cli import showing

    result = tingxin.screen(source, out, **settings)
    showing.show_problems(result.problems)
    if result.performance:
        showing.say(result.performance.note)
    showing.show_review_count(result.subjects, result.path.parent)


@main.command()
@click.argument("audio", nargs=-1, required=True)
@with_options(*MODELS)
def transcribe(audio: tuple[str, ...], options: "tingxin.Options") -> None:
    """Print a line of JSON for each recording."""
    from tingxin.cli import showing

    results = tingxin.transcribe(audio, options=options)
    showing.show_json(result.as_json() for result in results)
    for result in results:
        if result.error:
            showing.say(result.error, err=True)


@main.command()
@click.argument("texts", metavar="TEXTS.jsonl", type=PATH)
@with_options(*LLM)
def indicators(texts: Path, options: "tingxin.Options") -> None:
    """Print the indicators of each text, with quotes.

    Each line of the file is {"id": ..., "text": ...}.
    """
    from tingxin.cli import showing

    showing.show_json(read.as_json() for read in tingxin.read_indicators(texts, options=options))


@main.command()
@click.argument("labelled", metavar="LABELLED.jsonl", type=PATH)
@JSON
@with_options(*LLM)
def score_indicators(labelled: Path, as_json: bool, options: "tingxin.Options") -> None:
    """Measure a reader against labelled texts.

    Each line of the file is {"id": ..., "text": ..., "labels": {"self_harm": 0, ...}}.
    """
    from tingxin.cli import showing

    scores = tingxin.score_indicators(labelled, options=options)
    if as_json:
        showing.show_json([scores])
    else:
        showing.show_reader_scores(scores)
