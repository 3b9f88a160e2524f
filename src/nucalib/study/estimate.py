"""What a dry run says of the work ahead. The Snakefile imports this."""

from collections import Counter
from collections.abc import Iterable

# CPU seconds and bytes of one replicate, with the default sky, as in docs/performance.md.
_COSTS = {
    "Stan fits": (0.2, 2500),
    "quadrature fits": (0.011, 500),
    "joint Stan fits": (1.0, 12_000),
    "partially pooled Stan fits": (6.0, 12_000),
}
_JOB_SECONDS, _JOB_BYTES = 4.0, 400_000


def estimate(batches: Iterable[tuple[str, int]], jobs: int) -> str:
    """`batches` has an engine or a joint case, and a number of replicates, for each batch to do."""
    kinds = {"stan": 0, "quadrature": 1, "partial": 3}
    fits: Counter[str] = Counter()
    for kind, replicates in batches:
        fits[list(_COSTS)[kinds.get(kind, 2)]] += replicates
    seconds = jobs * _JOB_SECONDS + sum(count * _COSTS[kind][0] for kind, count in fits.items())
    size = jobs * _JOB_BYTES + sum(count * _COSTS[kind][1] for kind, count in fits.items())
    counted = ", ".join(f"{count:,} {kind}" for kind, count in fits.items()) or "0 fits"
    time = (
        f"{seconds / 3600:,.1f} CPU hours" if seconds > 7200 else f"{seconds / 60:.0f} CPU minutes"
    )
    return (
        f"To do: {counted}, in {jobs:,} jobs. That is about {time} and {size / 1e6:,.0f} MB of "
        "disk, not counting any flare search or track study."
    )
