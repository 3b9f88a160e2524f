"""One run of CmdStan."""

import json
import logging
import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import cmdstanpy
import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.stan.watchdog import killed_if_idle
from nucalib.errors import InputError
from nucalib.io.files import check_space
from nucalib.toolchain import cmdstan_folder

CHAINS = 4
_MOST_FOR_SHORT_PATHS = 8
# Stan's columns about each draw, under ArviZ's names.
SAMPLE_STATS = {
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "diverging": "divergent__",
    "energy": "energy__",
}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SamplerSettings:
    """Iterations of each chain. With `adapt_delta`, Stan tunes the step size and metric itself."""

    warmup: int
    draws: int
    step_size: float
    adapt_delta: float | None = None
    chains: int = CHAINS
    max_depth: int | None = None

    def for_dimension(self, parameters: int) -> Self:
        """The settings for a model with so many parameters, in place of five.

        A step ∝ d^(−1/4) keeps the leapfrog's acceptance, and longer chains keep the greatest of
        more R̂s under the bar.
        """
        more = max(parameters / 5, 1)
        draws = round(self.draws * (1 + 0.16 * math.log(more)))
        step_size = self.step_size * more**-0.25
        if self.max_depth is None or parameters <= _MOST_FOR_SHORT_PATHS:
            return replace(self, step_size=step_size, draws=draws)
        # More parameters need longer paths, of safer steps.
        return replace(self, step_size=0.9 * step_size, draws=draws, max_depth=None)


@dataclass(frozen=True, eq=False)
class Chains:
    """`z[draw, parameter]`, any `latent` parameters and the `SAMPLE_STATS`, chain after chain."""

    z: FloatArray
    latent: FloatArray
    stats: dict[str, FloatArray]

    @property
    def log_density(self) -> FloatArray:
        return self.stats["lp"]

    @property
    def divergences(self) -> int:
        return int(self.stats["diverging"].sum())

    @property
    def ends(self) -> FloatArray:
        return self.z.reshape(CHAINS, -1, self.z.shape[1])[:, -1]

    def followed_by(self, more: Self) -> Self:
        """Each chain, carried on by the same one of `more`."""

        def joined(first: FloatArray, second: FloatArray) -> FloatArray:
            pairs = zip(np.split(first, CHAINS), np.split(second, CHAINS), strict=True)
            return np.concatenate([part for pair in pairs for part in pair])

        return type(self)(
            joined(self.z, more.z),
            joined(self.latent, more.latent),
            {name: joined(own, more.stats[name]) for name, own in self.stats.items()},
        )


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
    dense: bool = True,
    starts: FloatArray | None = None,
) -> Chains:
    """Run all chains in one process, by default from points wider than a normal with `covariance`.

    With `dense`, that is the metric too; otherwise Stan tunes a diagonal one.
    """
    if starts is None:
        normal = rng.standard_normal((settings.chains, len(covariance)))
        starts = 1.5 * normal @ np.linalg.cholesky(covariance).T
    inits: list[Mapping[str, Any]] = [{"z": start} for start in starts]
    with _scratch_folder() as scratch, killed_if_idle(executable):
        data_file, metric_file = f"{scratch}/data.json", f"{scratch}/metric.json"
        _write_json(data_file, data)
        _write_json(metric_file, {"inv_metric": covariance})
        fit = load_program(executable).sample(
            data=data_file,
            chains=settings.chains,
            parallel_chains=1,
            force_one_process_per_chain=settings.chains == 1,
            seed=int(rng.integers(2**31)),
            inits=inits,
            iter_warmup=settings.warmup,
            iter_sampling=settings.draws,
            metric="dense_e" if dense else "diag_e",
            inv_metric=metric_file if dense else None,
            step_size=settings.step_size,
            adapt_engaged=settings.adapt_delta is not None,
            adapt_delta=settings.adapt_delta,
            max_treedepth=settings.max_depth,
            sig_figs=10,
            refresh=10**6,
            show_progress=False,
            output_dir=scratch,
        )
        table, column = fit.draws(concat_chains=True), fit.column_names.index
    first, stop = column("z[1]"), column("z[1]") + len(covariance)
    return Chains(
        z=table[:, first:stop],
        latent=table[:, stop:],
        stats={name: table[:, column(own)] for name, own in SAMPLE_STATS.items()},
    )


@contextmanager
def _scratch_folder() -> Iterator[str]:
    """For one run of CmdStan, whose failure is told in one line."""
    with tempfile.TemporaryDirectory(prefix="nucalib-") as scratch:
        try:
            yield scratch
        except (RuntimeError, OSError) as error:
            check_space(Path(scratch))
            _log.info("%s", error)
            raise InputError(
                "CmdStan failed, was killed or hung; nothing finished is lost, so run it again."
            ) from None


def _write_json(path: str, data: dict[str, Any]) -> None:
    """cmdstanpy's writer would take a twentieth of a fit's time."""
    Path(path).write_text(json.dumps(data, default=lambda array: array.tolist()), encoding="utf-8")
