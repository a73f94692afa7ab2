"""The commands of feeds, the storefront and its experiments."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from likewise.app.cli.console import counting, print_json, users_file
from likewise.app.cli.options import (
    AsJson,
    Columns,
    DataDir,
    Decimal,
    Encoding,
    Objects,
    flag,
    opened_library,
)
from likewise.app.common.text import clean, counted
from likewise.app.lenses.commands import Name, lens

if TYPE_CHECKING:
    from likewise.app.shop.schemas import SyncSummary, Traffic

cli = typer.Typer()


@cli.command()
def catalogue(
    file: Annotated[Path, typer.Argument(help="A shop's export, or a table with `file` or `external_id`.")],
    columns: Columns = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Give images their external ids, groups and metadata from a table."""
    from likewise.app.shop.schemas import TableOptions

    options = TableOptions.model_construct(
        encoding=encoding, column=columns or [], decimal=cast("Any", decimal)
    )
    with users_file(file, "rb") as table, opened_library(data) as library:
        summary = library.catalogue_import.run(table, options)
    if as_json:
        print_json(summary)
        return
    for problem in summary.problems:
        typer.echo(problem, err=True)
    print(f"Updated {counted(summary.updated, 'image')}; skipped {counted(summary.skipped, 'row')}.")


@lens.command("traffic")
def show_traffic(name: Name = "default", data: DataDir = None, as_json: AsJson = False) -> None:
    """Show a storefront's searches and clicks, and what its experiment says."""
    with opened_library(data) as library:
        (print_json if as_json else _print_traffic)(library.traffic.read(clean(name)))


@lens.command("experiment")
def run_experiment(
    name: Name = "default",
    challenger: Annotated[
        int | None, flag("challenger", "VERSION", "Default: the version in use.", min=0, max=10**9)
    ] = None,
    baseline: Annotated[
        int | None,
        flag("baseline", "VERSION", "0 is no learning. Default: the one before.", min=0, max=10**9),
    ] = None,
    roll_back: Annotated[bool, flag("roll-back", "", "Pin the baseline if that wins.")] = False,
    stop: Annotated[bool, flag("stop", "", "End the one that runs.")] = False,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Interleave two versions in a storefront's searches, until clicks show which people prefer."""
    from likewise.app.shop.schemas import NewExperiment

    name, body = clean(name), NewExperiment(challenger=challenger, baseline=baseline, roll_back=roll_back)
    with opened_library(data) as library:
        traffic = (
            library.traffic.stop_experiment(name) if stop else library.traffic.start_experiment(name, body)
        )
    (print_json if as_json else _print_traffic)(traffic)


def _print_traffic(traffic: "Traffic") -> None:
    rate = "" if traffic.click_rate is None else f"; {traffic.click_rate:.1%} had a click"
    print(f"Searches of the storefront in the last 30 days: {traffic.searches:,}{rate}.")
    if traffic.experiment:
        print(traffic.experiment.summary)


@cli.command()
def sync(
    feed: Annotated[str, typer.Argument(help="A shop's export: a file, or an address.")],
    columns: Columns = None,
    pictures: Annotated[
        str | None, flag("pictures", "DIR|URL", "Where the named pictures lie, if not beside the feed.")
    ] = None,
    rewrite: Annotated[
        list[str] | None, flag("rewrite", "OLD=NEW", "Another start for addresses; repeatable.")
    ] = None,
    feed_name: Annotated[str, flag("feed-name", "NAME", "Tells apart the feeds of one library.")] = "default",
    dry_run: Annotated[bool, flag("dry-run", "", "Only say what would change.")] = False,
    allow_drop: Annotated[bool, flag("allow-drop", "", "Sync even if most products go.")] = False,
    force: Annotated[bool, flag("force", "", "For one run: accept a placeholder or a cut feed too.")] = False,
    recheck_all: Annotated[bool, flag("recheck-all", "", "Ask for every picture again.")] = False,
    decimal: Decimal = None,
    encoding: Encoding = None,
    objects: Objects = False,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make the library match a product feed: download its pictures, set its fields, drop what it lacks.

    It exits with 1 if it leaves the library short of what the feed has.
    """
    from likewise.app.shop.schemas import SyncOptions

    options = SyncOptions.model_construct(
        name=clean(feed_name) or "default",
        column=columns or [],
        pictures=pictures,
        rewrite=rewrite or [],
        encoding=encoding,
        decimal=cast("Any", decimal),
        dry_run=dry_run,
        allow_drop=allow_drop,
        recheck_all=recheck_all,
        force=force,
    )
    with opened_library(data) as library:
        if objects and not dry_run:
            library.objects.turn_on()
        with counting("Fetching", "pictures") as progress:
            summary = library.feed_sync.run(feed, options, progress)
        print_json(summary) if as_json else _print_summary(summary, dry_run)
        library.lenses.require_built()
    if not summary.is_complete and not dry_run:
        raise typer.Exit(1)


def _print_summary(summary: "SyncSummary", dry_run: bool) -> None:
    for problem in summary.problems:
        typer.echo(problem, err=True)
    unpublished = f", and {summary.unpublished:,} unpublished" if summary.unpublished else ""
    print(f"Read {counted(summary.products, 'product')} from {summary.layout}{unpublished}.")
    names = ("added", "replaced", "updated", "unchanged", "returned", "dropped")
    counts = [f"{count:,} {name}" for name in names if (count := getattr(summary, name))]
    downloaded = f"{'Would download' if dry_run else 'Downloaded'} {counted(summary.downloaded, 'picture')}"
    print(f"{downloaded}; {', '.join([*counts, counted(len(summary.problems), 'problem')])}.")
    if dry_run:
        print("Nothing was changed.")
    elif not summary.is_complete:
        typer.echo(
            "The library does not match the feed yet. Sync again once those lines are mended.", err=True
        )
