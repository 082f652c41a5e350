"""Replies to operators: their changes, and how the pipeline stands."""

from pydantic import BaseModel, Field

from .boards import FinalRank, Move
from .records import Listed


class Mover(Move):
    board: str


class RatingMover(BaseModel):
    mode: str
    player_id: str
    rating_before: float | None
    rating_after: float | None


class EarlierAdjustment(BaseModel):
    offset: int
    season: str
    region: str
    board: str
    group: str | None
    player_id: str
    by: float
    at: int
    reason: str | None


class Impact(BaseModel):
    """Tells what a change would do. The counts of what moves are of players."""

    matches: int
    scores_moved: int
    ranks_moved: int
    ratings_moved: int
    movers: list[Mover]
    more_movers: int
    rating_movers: list[RatingMover]
    more_rating_movers: int
    board: str | None = Field(description="The one whose top is shown.")
    top_before: list[FinalRank]
    top_after: list[FinalRank]
    adjustments: list[EarlierAdjustment] = Field(description="To the players that it is about.")
    stranded_adjustments: int
    unknown: list[str]
    offset: int = Field(description="For `expect_offset`.")


class Outcome(BaseModel):
    offset: int | None = Field(description="By which to revert it. Null if nothing was changed.")
    impact: Impact | None = Field(description="With `dry_run`.")


class Backfilled(Outcome):
    added: int
    corrected: int
    voided: int
    unchanged: int
    rejected: list[str]
    doubts: list[str] = Field(description="What `yes` has to confirm.")


class Voided(Outcome):
    voided: int


class Adjusted(Outcome):
    board: str
    applied: int
    unchanged: int
    rejected: list[str]


class Reviewed(Outcome):
    cases: list[str]


class Appealed(BaseModel):
    cases: list[str]
    offset: int | None


class PlayerAction(Outcome):
    player_id: str
    state: str


class Reverted(Outcome):
    from_offset: int
    to_offset: int
    entries: int
    doubts: list[str] = Field(description="What `yes` has to confirm.")


class Mark(BaseModel):
    name: str
    offset: int


class Marks(BaseModel):
    marks: list[Mark]


class FileColumn(BaseModel):
    name: str
    fields: list[str] = Field(description="That it would be read as.")
    samples: list[str]


class FileMapping(BaseModel):
    columns: list[FileColumn]
    fields: list[str] = Field(description="All that there are, besides stats.NAME and tags.NAME.")
    map: list[str] = Field(description="This and the next three are the options to read it with.")
    set: list[str]
    per: str | None
    headings: list[str]
    problem: str | None = Field(description="Why it cannot be read with those.")


class MadeChange(BaseModel):
    offset: int
    recorded_at: str
    what: str
    actor: str | None
    reason: str | None
    reverted: bool
    first_offset: int = Field(description="Of its entries, if it is a batch.")
    kind: str = Field(description="Such as batch, void, adjustment, review, ban or revert.")
    match_ids: list[str] = Field(description="This and the next two name the first 20.")
    player_ids: list[str]
    cases: list[str]
    reverts: list[int] = Field(
        description="The first offset that it undoes, and one past the last."
    )


class Changes(Listed):
    changes: list[MadeChange]


class Flow(BaseModel):
    flow: str
    running: bool
    topic: str
    partition: int
    offset: int | None
    lag: int | None
    last_record_age_s: float | None
    trouble: str | None


class Status(BaseModel):
    flows: list[Flow]


class Reject(BaseModel):
    offset: int
    recorded_at: str
    origin: str
    reason: str


class Rejects(BaseModel):
    total: int
    rejects: list[Reject]


class Identity(BaseModel):
    roles: list[str]
    name: str | None
    has_key: bool
