"""Settings of the atmospheric table that MCEq computes."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from nucalib.config.fields import DISTINCT, Integer, Section, between

DOWNLOAD = "download"

Month = Literal[
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
]  # fmt: skip


class MceqConfig(Section):
    database: str
    interaction_model: str
    primary_model: str
    primary_tag: str | None
    site: str
    months: Annotated[
        tuple[Month, ...],
        Field(min_length=1),
        DISTINCT,
        BeforeValidator(lambda months: get_args(Month) if months == "all" else months),
    ]
    zenith_nodes: Annotated[Integer, between(3, 1000, closed=True)]
