"""All that the config, a fit, a table or a plot needs to know of a spectrum's parameter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nucalib.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Parameter:
    r"""One parameter of a spectrum. Several spectra may share it.

    `name` is the spectrum's field, and the key under `sky.source_spectrum` and `priors`. `prior`
    has the config's keys of the default prior. Its values, `default`, and the `bounds` that a
    config must keep to are in `unit`. Without bounds, the spectrum itself sets the range and the
    default, as a table does. `words` and `tex` name the parameter in sentences and in plots.

    A fit samples an energy as its natural logarithm, and reports its log10.

    >>> from nucalib.sky.spectra.cutoff import CUTOFF_ENERGY as energy
    >>> energy.column, energy.description
    ('log10_cutoff_energy', 'log₁₀ of the cutoff energy in GeV')
    >>> INDEX.column, INDEX.axis_label
    ('gamma', 'spectral index $\\gamma$')
    """

    name: str
    default: float
    unit: Literal["", "GeV"] = ""
    bounds: tuple[float, float] | None
    prior: Mapping[str, str | float]
    words: str
    tex: str

    @property
    def is_logged(self) -> bool:
        """Whether a fit samples its natural logarithm."""
        return bool(self.unit)

    def to_theta(self, value: Floats) -> Floats:
        """Return a value in `unit` as a fit samples it."""
        return np.log(value) if self.is_logged else value

    def from_theta(self, sampled: Floats) -> Floats:
        """Return a sampled value in `unit`."""
        return np.exp(sampled) if self.is_logged else sampled

    @property
    def column(self) -> str:
        """The name of its draws in a posterior, and the stem of its columns in tables."""
        return f"log10_{self.name}" if self.is_logged else self.name.replace("index", "gamma")

    @property
    def words_with_unit(self) -> str:
        """The parameter itself in plain words, as in a statement of its prior."""
        return f"{self.words} in {self.unit}" if self.unit else self.words

    @property
    def description(self) -> str:
        """Its `column` in plain words, to begin a line."""
        words = self.words_with_unit
        return f"log₁₀ of the {words}" if self.is_logged else words[0].upper() + words[1:]

    @property
    def symbol(self) -> str:
        """Its `column` as a short label for Matplotlib."""
        return rf"$\log_{{10}} {self.tex}$" if self.is_logged else f"${self.tex}$"

    @property
    def axis_label(self) -> str:
        """Its `column` as the label of an axis."""
        if self.is_logged:
            return rf"$\log_{{10}}({self.tex}$ / {self.unit}$)$"
        return f"{self.words} {self.symbol}"


INDEX = Parameter(
    name="index",
    default=2.0,
    bounds=(0, 6),
    prior={"distribution": "normal", "centre": 2.0, "width": 0.25, "min": 1, "max": 4},
    words="spectral index",
    tex=r"\gamma",
)


def distinct(parameters: Iterable[Parameter]) -> tuple[Parameter, ...]:
    """Return each parameter once, in order. Raises `ValueError` if two differ but share a name."""
    by_name: dict[str, Parameter] = {}
    for parameter in parameters:
        if by_name.setdefault(parameter.name, parameter) != parameter:
            raise ValueError(f"Two spectra declare {parameter.name}; share one, or rename one.")
    return tuple(by_name.values())
