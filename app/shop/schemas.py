"""The requests and results of feeds, the storefront and its experiments."""

from typing import Literal

from pydantic import BaseModel, Field

from likewise.app.common.schemas import AnyIds, Encoding, Id, Moment, StrictModel

MOST_PROBLEMS = 100
DAYS = 30


class TableOptions(StrictModel):
    encoding: Encoding = None
    column: list[str] = Field(default=[], max_length=200, description="Names one, as in `file=Photo URL`.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal sign of prices.")


class TableAnswer(BaseModel):
    updated: int = Field(examples=[120])
    skipped: int = Field(examples=[1])
    problems: list[str] = Field(examples=[["'hat.jpg' is not in the library."]], description="The first 100.")


class SyncOptions(TableOptions):
    """The flags of `likewise sync`."""

    name: str = "default"
    pictures: str | None = None
    rewrite: list[str] = Field(default=[])
    dry_run: bool = False
    allow_drop: bool = False
    recheck_all: bool = False
    force: bool = False  # Nothing is taken for a failure.


class SyncSummary(BaseModel):
    """All but `products` and `unpublished` count pictures. A dry run counts those that it would download."""

    layout: str
    products: int
    unpublished: int
    downloaded: int = 0
    added: int = 0
    replaced: int = 0
    updated: int = 0
    unchanged: int = 0
    dropped: int = 0
    returned: int = 0
    problems: list[str] = []
    is_complete: bool = True  # The library has all that the feed can give.


class Event(StrictModel):
    search_id: str = Field(max_length=10_000, description="Of a search with the public key, for 24 hours.")
    clicked: AnyIds = Field([], examples=[[31]], description="Results that were opened, by id or any SKU.")
    chosen: AnyIds = Field([], examples=[[]], description="Those that were bought, and so clicked too.")


class NewExperiment(StrictModel):
    challenger: Id | None = Field(None, examples=[None], description="Default: the version in use.")
    baseline: Id | None = Field(None, examples=[0], description="0 is no learning. Default: the one before.")
    roll_back: bool = Field(False, strict=True, description="Pins the baseline if that wins.")


class Experiment(BaseModel):
    challenger: int = Field(examples=[3])
    baseline: int = Field(examples=[0])
    roll_back: bool
    rolled_back: bool
    started_at: Moment
    ended_at: Moment | None = Field(description="Null while it runs.")
    searches: int = Field(examples=[400])
    wins: int = Field(examples=[130], description="Votes for the challenger. A visitor has one.")
    losses: int = Field(examples=[70])
    preference: float | None = Field(examples=[0.65], description="The wins' share of wins and losses.")
    interval: tuple[float, float] = Field(
        examples=[[0.53, 0.76]], description="For that share. It holds at 99%, however often it is looked at."
    )
    winner: Literal["challenger", "baseline"] | None
    summary: str


class TrafficOfADay(BaseModel):
    day: str = Field(examples=["2024-12-31"], description="In UTC.")
    searches: int = Field(examples=[400])
    clicked: int = Field(examples=[90])


class Traffic(BaseModel):
    searches: int = Field(examples=[400], description=f"With the public key, in the last {DAYS} days.")
    clicked: int = Field(examples=[90], description="Those with a click.")
    click_rate: float | None = Field(examples=[0.225])
    days: list[TrafficOfADay]
    experiment: Experiment | None = Field(description="The latest.")
