"""The requests and results of feeds, the storefront and its experiments."""

from pydantic import (
    Field,
)

from likewise.app.common.schemas import (
    AnyIds,
    Id,
    Moment,
    Presented,
    StrictModel,
)
from likewise.app.shop.experiments import Winner
from likewise.app.shop.traffic import DAYS


class TableAnswer(Presented):
    updated: int = Field(examples=[120])
    skipped: int = Field(examples=[1])
    problems: list[str] = Field(examples=[["'hat.jpg' is not in the library."]], description="The first 100.")


class Event(StrictModel):
    search_id: str = Field(max_length=10_000, description="Of a search with the public key, for 24 hours.")
    clicked: AnyIds = Field([], examples=[[31]], description="Results that were opened.")
    chosen: AnyIds = Field(
        [], examples=[[]], description="Those that were bought. They count as clicked too."
    )


class NewExperiment(StrictModel):
    challenger: Id | None = Field(None, examples=[None], description="Default: the version in use.")
    baseline: Id | None = Field(None, examples=[0], description="0 is no learning. Default: the one before.")
    roll_back: bool = Field(False, strict=True, description="Pins the baseline if that wins.")


class Experiment(Presented):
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
    winner: Winner | None
    summary: str


class TrafficOfADay(Presented):
    day: str = Field(examples=["2024-12-31"], description="In UTC.")
    searches: int = Field(examples=[400])
    clicked: int = Field(examples=[90])


class Traffic(Presented):
    searches: int = Field(examples=[400], description=f"With the public key, in the last {DAYS} days.")
    clicked: int = Field(examples=[90], description="Those with a click.")
    click_rate: float | None = Field(examples=[0.225])
    days: list[TrafficOfADay]
    experiment: Experiment | None = Field(description="The latest.")
