"""The one event table that real data, simulations and every method share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from nucalib.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Columns:
    """A table whose fields are arrays of one length."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: BoolArray | IntArray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Return one table with the rows of all in turn."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(table, name) for table in tables]) for name in names))


@dataclass(frozen=True, eq=False)
class Events(Columns):
    """Reconstructed events, with angles in radians and energies as log₁₀(Ê / GeV).

    `season` is an index into `Detector.seasons`, which may overlap in time.
    """

    season: IntArray
    mjd: FloatArray
    log_energy_reco: FloatArray
    ang_err: FloatArray
    ra: FloatArray
    dec: FloatArray
