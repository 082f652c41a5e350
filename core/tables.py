"""What the tables of a rules file are made of."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def named(pattern: str, advice: str) -> AfterValidator:
    def check(name: str) -> str:
        if not re.fullmatch(pattern, name):
            raise ValueError(f"{name!r} cannot be a name: {advice}")
        return name

    return AfterValidator(check)


# A game's name goes into topics and keys; the other names go into board addresses.
GameName = Annotated[str, named(r"(?a)\w[\w-]{0,63}", "use up to 64 of A-Z a-z 0-9 _ -")]
Name = Annotated[str, named(r"[^:\x00-\x1f]{1,100}", "use up to 100 characters, without ':'")]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Spread = Annotated[float, Field(ge=1e-3, le=1e6)]
Drift = Annotated[float, Field(ge=0, le=1e6)]


class Table(BaseModel):
    """A TOML table. An unknown key or a value of the wrong type is a mistake."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)
