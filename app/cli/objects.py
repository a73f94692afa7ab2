"""`likewise objects`, and the terminal's offer to recognise objects."""

from enum import StrEnum
from typing import Annotated

import typer

from likewise.app.cli.console import fraction_of, print_json
from likewise.app.cli.options import AsJson, DataDir, opened_library
from likewise.app.text import counted

OFFER = (
    "Recognise objects (88 MB): searches now go by colour, texture and shape. To find pictures by what they "
    "show, add --objects or run `likewise objects on`. `likewise objects off` ends this offer."
)
_STATES = {
    "offered": OFFER,
    "declined": "The default lens does not recognise objects.",
    "on": "The default lens recognises objects.",
    "other_network": "The default lens has another network.",
    "unavailable": "Recognising objects needs ONNX Runtime, which is not installed.",
}


class Action(StrEnum):
    ON = "on"
    OFF = "off"
    PAUSE = "pause"
    RESUME = "resume"


def objects(
    action: Annotated[Action | None, typer.Argument(help="Without one, it tells how things stand.")] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Let the default lens recognise objects (88 MB), undo that, or pause the work in the background."""
    from likewise.app.schemas import LibraryChange

    with opened_library(data) as library:
        if action in (Action.ON, Action.OFF):
            change = LibraryChange(objects=action == Action.ON, paused=None)
            with fraction_of("Building") as progress:
                library.change_library_and_wait(change, progress)
        elif action:
            library.change_library(LibraryChange(objects=None, paused=action == Action.PAUSE))
        facts = library.read_library()
    if as_json:
        return print_json({"objects": facts.objects, "describing": facts.describing})
    print(_STATES[facts.objects])
    if work := facts.describing:
        remark = "Paused." if work.stage == "paused" else work.error or "A server or an import goes on."
        print(f"{work.done:,} of {counted(work.total, 'image')} described. {remark}")
    return None
