"""The check of `bias` for steady sources near the poles. Needs NUCALIB_TEST_DATA."""

from benchmarks._measure import row, timed
from benchmarks.accuracy.bias import OUTPUT, bias_table
from nucalib.io.provenance import write_csv

DECLINATIONS, SKIES = (-88.5, 82, 86, 88.8), 60


def run() -> list[dict]:
    table, seconds = timed(bias_table, ["fit", "llh"], SKIES, DECLINATIONS)
    write_csv(table, OUTPUT.with_stem("bias_at_poles"))
    return [
        row(
            f"polar_{method}_n",
            seconds,
            f"0.9 to 1.1 ({own['n'].min():.3f} to {own['n'].max():.3f})",
            own["n"].between(0.9, 1.1).all(),
        )
        for method, own in table.groupby("method")
    ]
