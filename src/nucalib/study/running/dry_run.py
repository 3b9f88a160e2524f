"""What a dry run says of the work ahead. The Snakefile imports this."""

from collections import Counter
from collections.abc import Sequence

from nucalib.study.scenarios import Scenario

# CPU seconds and bytes of one replicate, with the default sky, as in docs/performance.md.
_COSTS = {
    "Stan fits": (0.42, 2400),
    "quadrature fits": (0.03, 500),
    "joint Stan fits": (0.7, 12_000),
    "partially pooled Stan fits": (5.0, 12_000),
}
# The same of a batch apart from its fits, and of any other job.
_BATCH_COST, _OTHER_COST = (3.0, 100_000), (10.0, 6_000_000)
_FITS_IN_A_TAIL = 600


def estimate(batches: Sequence[tuple[Scenario, int]], jobs: int, sources: int = 1) -> str:
    """Return a line on the work ahead, from each batch's scenario and number of replicates."""
    kinds = {"stan": 0, "quadrature": 1, "partial": 3}
    fits: Counter[str] = Counter()
    for scenario, replicates in (batch for batch in batches if not batch[0].method):
        each = _FITS_IN_A_TAIL if scenario.kind == "tail" else sources
        fits[list(_COSTS)[kinds.get(scenario.case or scenario.engine, 2)]] += replicates * each
    work = [(count, _COSTS[kind]) for kind, count in fits.items()]
    work += [(len(batches), _BATCH_COST), (jobs - len(batches), _OTHER_COST)]
    seconds, size = (sum(count * cost[part] for count, cost in work) for part in (0, 1))
    counted = ", ".join(f"{count:,} {kind}" for kind, count in fits.items()) or "0 fits"
    time = (
        f"{seconds / 3600:,.1f} CPU hours" if seconds > 7200 else f"{seconds / 60:.0f} CPU minutes"
    )
    return (
        f"To do: {counted}, in {jobs:,} jobs. That is about {time} and {size / 1e6:,.0f} MB of "
        "disk, not counting any flare search, track study or method of your own."
    )
