"""The data steward's commands."""

from pathlib import Path
from typing import Any

import click

import tingxin
from tingxin.cli.parsing import DEVICE, LLM, MODELS, OUT, PATH, SPEAKER_MODEL, with_options

CONVERTER = click.option(
    "--converter",
    type=PATH,
    metavar="FILE",
    help="Your own converter's command, such as RVC's, as TOML. Default: the built-in one.",
)


@click.command()
@click.argument("cohort", type=PATH)
@OUT
@with_options(*MODELS, *LLM)
def validate(cohort: Path, out: Path, options: "tingxin.Options") -> None:
    """Find short, off-topic and identifying answers."""
    from tingxin.cli import showing

    result = tingxin.validate(cohort, out, options=options)
    showing.show_problems(result.problems)
    showing.show_validated(result.recordings, f"passed: {out / 'validation.jsonl'}")
    showing.show_review_count(result.screening, result.folder)


@click.command()
@click.argument("audio", nargs=-1, required=True, type=PATH)
@OUT
@CONVERTER
@with_options(*MODELS, running=[DEVICE])
def anonymise(audio: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Put recordings in another voice.

    The result is voice-converted, not anonymous. To share a cohort, use release.
    """
    from tingxin.cli import showing

    results = tingxin.anonymise(audio, out, **settings)
    for result in results:
        if result.error:
            showing.say(result.error, err=True)
    done = sum(result.path is not None for result in results)
    showing.say(f"Wrote {done} of {len(results)} recordings to {out}")
    showing.say("They are voice-converted, not anonymous: nothing checked their words or voices.")


@click.command()
@click.argument("cohort", type=PATH)
@OUT
@CONVERTER
@SPEAKER_MODEL
@click.option(
    "--withhold",
    multiple=True,
    metavar="ID[/TASK]",
    help="Leave this out as well, now and in later runs.",
)
@with_options(*MODELS, *LLM)
def release(cohort: Path, out: Path, **settings: Any) -> None:
    """Make a voice-converted, validated copy to share.

    DIR/share is the copy. DIR/private has the id map and your report.
    """
    from tingxin.cli import showing

    result = tingxin.release(cohort, out, **settings)
    showing.show_problems(result.problems)
    showing.show_validated(result.recordings, f"are in {result.share}")
    showing.say("They are voice-converted, not anonymous. Before you share them, read each one in:")
    showing.say(f"  {result.private / 'report.html'}")
    showing.show_review_count(result.screening, result.private)


@click.command()
@click.argument("subject", metavar="ID")
@click.argument("out", metavar="DIR", type=PATH)
@click.option("--cache", type=PATH, metavar="DIR", help="A further cache to remove them from.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(subject: str, out: Path, cache: Path | None, yes: bool) -> None:
    """Remove a subject who withdrew.

    DIR is any command's --out. Your original recordings are not touched.
    """
    from tingxin.cli import showing
    from tingxin.runtime.cache import is_cache

    removals = tingxin.forget(subject, out, cache=cache, dry_run=True)
    if not removals:
        showing.say(f"{subject} has already been removed from {out}.")
        return
    showing.say("\n  ".join([f"Withdrawing {subject} affects:", *map(str, removals)]))
    if not yes:
        click.confirm("This cannot be undone. Go on?", abort=True)
    tingxin.forget(subject, out, cache=cache)
    if is_cache(out):
        showing.say(f"Removed {subject} from this cache alone. Now run this on each --out folder.")
    else:
        showing.say(f"Removed {subject}. Later runs in {out} will leave them out.")
    showing.say("Their original recordings, and any copies or exports, are yours to delete.")
