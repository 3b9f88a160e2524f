"""The answer of `nucalib significance`."""

from collections.abc import Mapping

from nucalib.analysis.methods.bayes.fits import WHOLE_LIST
from nucalib.calibration.population import sidak
from nucalib.errors import InputError
from nucalib.study.stored_calibration import Significance

_SIMULATED = (
    "The calibration's skies are simulated, so this holds as far as their background model does."
)


def significance_answer(found: Mapping[str, Significance | str]) -> list[str]:
    """Return the lines that the command prints, with a list's clearest source first."""
    known = {name: one for name, one in found.items() if isinstance(one, Significance)}
    if not known:
        name, reason = next(iter(found.items()))
        raise InputError(f"{name}: " * (len(found) > 1) + str(reason))
    caveat = [_SIMULATED] * any(one.is_simulated for one in known.values())
    if len(found) == 1:
        return [_text(*known.values()), *caveat]
    sources = sorted(known.keys() - {WHOLE_LIST}, key=lambda name: (known[name].p_value, name))
    lines = [
        f"The list, fitted jointly: {_text(known[name])}" for name in known.keys() & {WHOLE_LIST}
    ]
    lines += [f"{name}: {_text(known[name])}" for name in sources]
    if sources and (size := len(found.keys() - {WHOLE_LIST})) > 1:
        best = known[sources[0]]
        after = f"p {'<' if best.is_bound else '='} {sidak(best.p_value, size):.2g}"
        lines.append(f"After the trials of all {size:,} sources, {sources[0]} has {after}.")
    return lines + [f"{name}: {one}" for name, one in found.items() if name not in known] + caveat


def _text(found: Significance) -> str:
    if found.is_bound:
        return f"p < {found.p_value:.2g} (over {found.sigma:.2f}σ): beyond this calibration's reach"
    interval = f"95% interval {found.p_lo:.2g} to {found.p_hi:.2g}"
    return f"p = {found.p_value:.2g} ({interval}), or {found.sigma:.2f}σ"
