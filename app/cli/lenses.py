"""`likewise lens`, `status` and `models`."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from likewise.app.cli.console import fraction_of, print_json, print_table
from likewise.app.cli.options import AsJson, DataDir, Yes, opened_library, settings_for
from likewise.app.errors import InvalidRequest
from likewise.app.text import clean, counted

if TYPE_CHECKING:
    from likewise.app.schemas import Lens
    from likewise.app.storefront_schemas import Traffic


lens = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List, change and adapt lenses.")

Name = Annotated[str, typer.Argument(help="The lens.")]


def status(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show the library's size and its lenses."""
    with opened_library(data) as library:
        found = library.status()
    place = settings_for(data).place
    if as_json:
        return print_json({"data": place, **vars(found)})
    print(f"{counted(found.images, 'image')} in {place}; {found.missing:,} missing.\n")
    return _print_lenses(found.lenses)


@lens.command("list")
def list_lenses(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show every lens."""
    with opened_library(data) as library:
        (print_json if as_json else _print_lenses)(library.list_lenses().items)


@lens.command("set")
def set_lens(
    name: Name,
    descriptors: Annotated[
        str | None, typer.Option(envvar="LIKEWISE_DESCRIPTORS", help="Comma-separated.")
    ] = None,
    learner: Annotated[str | None, typer.Option(envvar="LIKEWISE_LEARNER")] = None,
    parameters: Annotated[
        str | None, typer.Option(envvar="LIKEWISE_PARAMETERS", help="A JSON object.")
    ] = None,
    adapt_after: Annotated[
        int | None,
        typer.Option(envvar="LIKEWISE_ADAPT_AFTER", min=0, max=10**9, help="New pairs; 0: only on request."),
    ] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create a lens or change it. What is left out keeps its value."""
    from likewise.app.schemas import LensBody

    settings: dict[str, Any] = {}
    if descriptors is not None:
        settings["descriptors"] = [descriptor.strip() for descriptor in descriptors.split(",")]
    if learner is not None:
        settings["learner"] = learner
    if parameters is not None:
        try:
            settings["parameters"] = {**json.loads(parameters)}
        except (ValueError, TypeError):
            raise InvalidRequest('--parameters must be a JSON object, such as {"sigma": 0.1}.') from None
    if adapt_after is not None:
        settings["adapt_after"] = adapt_after or None
    with opened_library(data) as library, fraction_of("Building") as progress:
        state = library.put_lens_and_wait(clean(name), LensBody.model_construct(**settings), progress)
    print_json(state) if as_json else _print_lenses([state])


@lens.command("adapt")
def adapt_lens(name: Name = "default", data: DataDir = None, as_json: AsJson = False) -> None:
    """Learn from the lens's feedback now."""
    with opened_library(data) as library, fraction_of("Adapting") as progress:
        state = library.adapt_lens_and_wait(clean(name), progress)
    print_json(state) if as_json else print(f"{state.name} uses version {state.metric_version}. {state.note}")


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
    from likewise.app.storefront_schemas import NewExperiment

    body = NewExperiment(challenger=challenger, baseline=baseline, roll_back=roll_back)
    with opened_library(data) as library:
        traffic = (
            library.stop_experiment(clean(name)) if stop else library.start_experiment(clean(name), body)
        )
    (print_json if as_json else _print_traffic)(traffic)


@lens.command("delete")
def delete_lens(name: Name, yes: Yes = False, data: DataDir = None) -> None:
    """Delete a lens with all its feedback."""
    with opened_library(data) as library:
        state = library.read_lens(clean(name))
        if not yes:
            clicks = f" and {counted(state.clicks, 'click record')}" if state.clicks else ""
            typer.confirm(
                f"Delete {state.name} and its {counted(state.judgements, 'judgement')}{clicks}?", abort=True
            )
        library.delete_lens(state.name)


def models(
    names: Annotated[
        list[str] | None, typer.Argument(help="Neural descriptors. Default: all but siglip2.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Download the neural descriptors' models if they are missing, verify them, and say where they lie."""
    from likewise.features.descriptors.registry import NEURAL

    if unknown := sorted(set(names or ()) - NEURAL.keys()):
        raise InvalidRequest(f"There is no model {unknown[0]!r}. Choose from {', '.join(NEURAL)}.")
    usual = [name for name in NEURAL if name != "siglip2"]  # Its 1.5 GB come only by name.
    folders = {name: str(NEURAL[name].checkpoint.folder()) for name in names or usual}
    print_json(folders) if as_json else print_table(("model", "folder"), list(folders.items()))


def _print_lenses(lenses: Sequence["Lens"]) -> None:
    headings = ("lens", "status", "learner", "version", "recipe", "judgements", "new pairs", "descriptors")
    cells = attrgetter("name", "status", "learner", "metric_version", "recipe", "judgements", "new_pairs")
    print_table(headings, [(*cells(state), ",".join(state.descriptors)) for state in lenses])
    print()
    for state in lenses:
        print(f"{state.name}: {state.summary}")
        if state.lacking:
            print(f"{state.name} leaves out {counted(state.lacking, 'image')} without a supplied vector.")
    for failed in (state for state in lenses if state.error):
        print(f"The last job of {failed.name} failed: {failed.error}")


def _print_traffic(traffic: "Traffic") -> None:
    rate = "" if traffic.click_rate is None else f"; {traffic.click_rate:.1%} had a click"
    print(f"Searches of the storefront in the last 30 days: {traffic.searches:,}{rate}.")
    if traffic.experiment:
        print(traffic.experiment.summary)
