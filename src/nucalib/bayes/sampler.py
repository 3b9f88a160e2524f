"""One run of CmdStan."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import cmdstanpy
import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.compiler import cmdstan_folder

CHAINS = 4


@dataclass(frozen=True)
class SamplerSettings:
    """Iterations of each chain. With `adapt_delta`, Stan tunes the step size and metric itself."""

    warmup: int
    draws: int
    step_size: float
    adapt_delta: float | None = None

    def for_dimension(self, parameters: int) -> Self:
        """The leapfrog's error grows with dimension; a step ∝ d^(−1/4) keeps the acceptance."""
        return replace(self, step_size=self.step_size * (5 / parameters) ** 0.25)


@dataclass(frozen=True, eq=False)
class Chains:
    """`z[draw, parameter]` and Stan's log density, chain after chain."""

    z: FloatArray
    log_density: FloatArray
    divergences: int
    gradients: int


@cache
def load_program(executable: Path) -> cmdstanpy.CmdStanModel:
    # cmdstanpy reports every run, and each divergence; fits keep their own count.
    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    cmdstanpy.set_cmdstan_path(str(cmdstan_folder()))
    program = cmdstanpy.CmdStanModel(exe_file=executable.absolute())
    # Each run would start the executable once more, just to ask how it was built.
    program.exe_info = cache(program.exe_info)  # type: ignore[method-assign]
    return program


def sample(
    executable: Path,
    data: dict[str, Any],
    covariance: FloatArray,
    settings: SamplerSettings,
    rng: np.random.Generator,
) -> Chains:
    """Run all chains in one process, from points spread wider than a normal with `covariance`."""
    starts = 1.5 * rng.multivariate_normal(
        np.zeros(len(covariance)), covariance, CHAINS, method="cholesky"
    )
    inits: list[Mapping[str, Any]] = [{"z": start} for start in starts]
    with tempfile.TemporaryDirectory(prefix="nucalib-") as scratch:
        files = [Path(scratch, f"{name}.json") for name in ("data", "metric")]
        cmdstanpy.write_stan_json(str(files[0]), data)
        cmdstanpy.write_stan_json(str(files[1]), {"inv_metric": covariance})
        fit = load_program(executable).sample(
            data=str(files[0]),
            chains=CHAINS,
            parallel_chains=1,
            force_one_process_per_chain=False,
            seed=int(rng.integers(2**31)),
            inits=inits,
            iter_warmup=settings.warmup,
            iter_sampling=settings.draws,
            metric="dense_e",
            inv_metric=str(files[1]),
            step_size=settings.step_size,
            adapt_engaged=settings.adapt_delta is not None,
            adapt_delta=settings.adapt_delta,
            sig_figs=10,
            refresh=10**6,
            show_progress=False,
            output_dir=scratch,
        )
        table = dict(zip(fit.column_names, fit.draws(concat_chains=True).T, strict=True))
    return Chains(
        z=np.column_stack([table[name] for name in table if name.startswith("z[")]),
        log_density=table["lp__"],
        divergences=int(table["divergent__"].sum()),
        gradients=int(table["n_leapfrog__"].sum()),
    )
