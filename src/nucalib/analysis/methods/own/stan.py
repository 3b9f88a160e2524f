"""A user's Stan program as a method."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base.array import array_stats

from nucalib.analysis.analysis import Analysis
from nucalib.arrays import FloatArray
from nucalib.bayes.stan.compiler import compiled_own_program, own_program_text
from nucalib.bayes.stan.sampler import CHAINS, load_program
from nucalib.errors import InputError

# Warm-up, draws and adapt_delta of each chain, in each attempt.
_ATTEMPTS = ((300, 500, 0.9), (1000, 2000, 0.99))
# Vehtari et al. (2021).
_LEAST_ESS, _MOST_RHAT = 400, 1.01


class StanMethod:
    """Fits a Stan `program` to the data that `data(events, analysis)` returns.

    `statistic` names the variable whose posterior mean is greater for a clearer source, or is a
    function of the mapping of all variables' draws. `parameters` are those of the program's
    variables that are the source's `n`, `gamma`, `log10_luminosity` and so on: a list if it uses
    these names, and otherwise a mapping from each to its own. They get estimates and the rank
    check.
    """

    def __init__(
        self,
        program: str | Path,
        data: Callable[[pd.DataFrame, Analysis], Mapping[str, Any]],
        statistic: str | Callable[[Mapping[str, FloatArray]], float],
        parameters: Sequence[str] | Mapping[str, str] = (),
    ) -> None:
        self.program, self.data, self.statistic = Path(program).absolute(), data, statistic
        names = [parameters] if isinstance(parameters, str) else parameters
        self.parameters = dict(names) if isinstance(names, Mapping) else {k: k for k in names}
        self.program_text = own_program_text(self.program)

    def __call__(self, events: pd.DataFrame, analysis: Analysis) -> dict[str, Any]:
        """Return the `statistic`, the parameters' draws and the convergence of one sky's fit."""
        data = self.data(events, analysis)
        for attempt in _ATTEMPTS:
            draws, diagnostics = self._sample(data, *attempt)
            if diagnostics["converged"]:
                break
        named = [*self.parameters.values(), *[self.statistic] * isinstance(self.statistic, str)]
        for name in named:
            if name not in draws or draws[name].ndim != 1:
                raise InputError(f"{self.program.name} has no variable {name} that is one number.")
        statistic = self.statistic
        return {
            "statistic": draws[statistic].mean()
            if isinstance(statistic, str)
            else statistic(draws),
            **{ours: draws[theirs] for ours, theirs in self.parameters.items()},
            **diagnostics,
        }

    def _sample(
        self, data: Mapping[str, Any], warmup: int, size: int, adapt_delta: float
    ) -> tuple[dict[Any, FloatArray], dict[str, Any]]:
        program = load_program(compiled_own_program(self.program_text))
        with tempfile.TemporaryDirectory(prefix="nucalib-") as scratch:
            try:
                fit = program.sample(
                    data=data,
                    chains=CHAINS,
                    parallel_chains=1,
                    force_one_process_per_chain=False,
                    seed=np.random.randint(2**31),  # noqa: NPY002 (the replicate has seeded it)
                    iter_warmup=warmup,
                    iter_sampling=size,
                    adapt_delta=adapt_delta,
                    show_progress=False,
                    output_dir=scratch,
                )
            except RuntimeError:
                said = "".join(path.read_text() for path in Path(scratch).glob("*stdout.txt"))
                lines = [line.strip() for line in said.splitlines() if line.strip()]
                ending = "\n".join([one for one in lines if "Exception" in one][-1:] or lines[-6:])
                raise InputError(f"CmdStan stopped in {self.program.name}:\n{ending}") from None
            draws, sampler = fit.stan_variables(), fit.method_variables()
        watched = [draws[name] for name in self.parameters.values() if name in draws]
        chains = np.array(
            [sampler["lp__"].T, *(d.reshape(CHAINS, -1) for d in watched if d.ndim == 1)]
        )
        ess, rhat = array_stats.ess(chains).min(), array_stats.rhat(chains).max()
        divergences = sampler["divergent__"].sum()
        converged = ess > _LEAST_ESS and rhat < _MOST_RHAT and not divergences
        return draws, {"converged": converged, "ess": ess, "rhat": rhat, "divergences": divergences}
