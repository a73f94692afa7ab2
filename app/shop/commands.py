"""The commands of feeds, the storefront and its experiments."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.cli.console import counting, fraction_of, print_json, users_file
from likewise.app.cli.options import (
    AsJson,
    Columns,
    DataDir,
    Decimal,
    Encoding,
    Objects,
    opened_library,
)
from likewise.app.common.text import clean, counted
from likewise.app.lenses.commands import Name, lens

if TYPE_CHECKING:
    from likewise.app.shop.feeds.sync import SyncSummary
    from likewise.app.shop.schemas import Traffic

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
    with users_file(file, "rb") as table, opened_library(data) as library:
        summary = library.import_catalogue(table, encoding, columns or (), decimal)
    if as_json:
        return print_json(summary)
    for problem in summary.problems:
        typer.echo(problem, err=True)
    return print(f"Updated {counted(summary.updated, 'image')}; skipped {counted(summary.skipped, 'row')}.")


@lens.command("traffic")
def show_traffic(name: Name = "default", data: DataDir = None, as_json: AsJson = False) -> None:
    """Show a storefront's searches and clicks, and what its experiment says."""
    with opened_library(data) as library:
        (print_json if as_json else _print_traffic)(library.read_traffic(clean(name)))


@lens.command("experiment")
def run_experiment(
    name: Name = "default",
    challenger: Annotated[
        int | None,
        typer.Option(envvar="LIKEWISE_CHALLENGER", min=0, max=10**9, show_default="the version in use"),
    ] = None,
    baseline: Annotated[
        int | None,
        typer.Option(
            envvar="LIKEWISE_BASELINE",
            min=0,
            max=10**9,
            help="0: no learning.",
            show_default="the one before",
        ),
    ] = None,
    roll_back: Annotated[
        bool, typer.Option("--roll-back", envvar="LIKEWISE_ROLL_BACK", help="Pin the baseline if that wins.")
    ] = False,
    stop: Annotated[
        bool, typer.Option("--stop", envvar="LIKEWISE_STOP", help="End the one that runs.")
    ] = False,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Interleave two versions in a storefront's searches, until clicks show which people prefer."""
    from likewise.app.shop.schemas import NewExperiment

    body = NewExperiment(challenger=challenger, baseline=baseline, roll_back=roll_back)
    with opened_library(data) as library:
        traffic = (
            library.stop_experiment(clean(name)) if stop else library.start_experiment(clean(name), body)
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
        str | None,
        typer.Option(
            envvar="LIKEWISE_PICTURES",
            metavar="DIR|URL",
            help="Where the pictures lie that the feed gives by name.",
            show_default="beside the feed",
        ),
    ] = None,
    rewrite: Annotated[
        list[str] | None,
        typer.Option(
            envvar="LIKEWISE_REWRITE", metavar="OLD=NEW", help="Another start for addresses; repeatable."
        ),
    ] = None,
    feed_name: Annotated[
        str, typer.Option(envvar="LIKEWISE_FEED_NAME", help="Tells apart the feeds of one library.")
    ] = "default",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", envvar="LIKEWISE_DRY_RUN", help="Only say what would change.")
    ] = False,
    allow_drop: Annotated[
        bool,
        typer.Option("--allow-drop", envvar="LIKEWISE_ALLOW_DROP", help="Even if most products go."),
    ] = False,
    force: Annotated[
        bool,
        typer.Option(
            "--force", envvar="LIKEWISE_FORCE", help="For one run: accept a placeholder or a cut feed too."
        ),
    ] = False,
    recheck_all: Annotated[
        bool,
        typer.Option("--recheck-all", envvar="LIKEWISE_RECHECK_ALL", help="Ask for every picture again."),
    ] = False,
    decimal: Decimal = None,
    encoding: Encoding = None,
    objects: Objects = False,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make the library match a product feed: download its pictures, set its fields, drop what it lacks."""
    from likewise.app.shop.feeds.sync import SyncOptions

    reading = (columns or (), pictures, rewrite or (), encoding, decimal)
    options = SyncOptions(clean(feed_name) or "default", *reading, dry_run, allow_drop, recheck_all, force)
    with opened_library(data) as library:
        if objects and not dry_run:
            library.recognise_objects()
        with counting("Fetching", "pictures") as fetching, fraction_of("Indexing") as indexing:
            summary = library.sync_feed(feed, options, fetching, indexing)
        print_json(summary) if as_json else _print_summary(summary, dry_run)
        library.require_built()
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
