"""The data blocks of the Stan programs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.compression import Compressed
from nucalib.bayes.coordinates import KNOTS, Coordinates
from nucalib.bayes.mixture import Component
from nucalib.bayes.model import Model
from nucalib.sky.spectra import cell_nodes

_NORM_NODES, _NORM_WEIGHTS = np.polynomial.legendre.leggauss(20)
PIVOT = 1e4  # Stan's energies are ln(E / PIVOT)


@dataclass(frozen=True, eq=False)
class ModelData:
    """stan/parts/model_data.stan, as `block`.

    Stan's components are the model's at `order`. `width[component, cell]` is in GeV.
    """

    block: dict[str, Any]
    order: list[int]
    width: FloatArray

    @classmethod
    def of(cls, coordinates: Coordinates) -> Self:
        model = coordinates.model
        pools = [model.pool_of.get(column) for column in range(len(model.priors))]
        order = [(member, group) for group in model.groups[:-1] for member in group.members]
        components, atmosphere = [model.components[n] for n, _ in order], model.components[-1]
        log_energy, width, norm_log_energy, norm_weight = map(
            np.array, zip(*(_nodes(model, component) for component in components), strict=True)
        )
        cells = width.any(axis=0)
        block = {
            "P": len(model.priors),
            "prior_centre": [prior.centre for prior in model.priors],
            "prior_precision": [
                0 if pool else p.width**-2 for p, pool in zip(model.priors, pools, strict=True)
            ],
            "prior_low": [prior.low for prior in model.priors],
            "prior_high": [prior.high for prior in model.priors],
            "H": 2 * len(model.pools),
            "mean_of": [pool.mean + 1 if pool else 0 for pool in pools],
            "C": len(components),
            "norm_of": [component.norm + 1 for component in components],
            "index_of": [component.shape[0] + 1 for component in components],
            "leads": [int(member == group.members[0]) for member, group in order],
            "by_count": [int(group.by_count) for _, group in order],
            "K": int(cells.sum()),
            "log_energy": log_energy[:, cells],
            "exposure": (np.array([c.exposure for c in components]) * width)[:, cells],
            "Q": _NORM_NODES.size,
            "norm_log_energy": norm_log_energy,
            "norm_weight": norm_weight,
            "atmospheric_norm": atmosphere.norm + 1,
            "atmospheric_offset": float(np.log(atmosphere.exposure[0])),
            "following": coordinates.following,
            "reference": coordinates.reference,
            "J": KNOTS.size,
            "knots": KNOTS,
            "pieces": coordinates.maps.pieces,
        }
        return cls(block, [member for member, _ in order], width)


def stan_data(coordinates: Coordinates, compressed: Compressed) -> dict[str, Any]:
    """The data of stan/point_sources.stan."""
    shared, mixture = ModelData.of(coordinates), compressed.mixture
    atmosphere, reaches = mixture.components[-1], [mixture.reaches[n] for n in shared.order]
    # A factor common to an event's rates changes no inference, and keeps lp__ small and precise.
    typical_flux = np.exp(coordinates.model.priors[atmosphere.norm].centre)
    per_event = mixture.reaches[-1].rows * typical_flux
    response = [
        reach.rows * width / per_event[reach.events]
        for reach, width in zip(reaches, shared.width, strict=True)
    ]
    return shared.block | {
        "N": mixture.n_events,
        "weight": compressed.weights,
        "atmospheric_density": np.full(
            mixture.n_events, 1 / (typical_flux * atmosphere.exposure[0])
        ),
        "reach": [reach.events.size for reach in reaches],
        "event": np.concatenate([reach.events for reach in reaches]) + 1,
        "response": np.vstack(response)[:, shared.width.any(axis=0)],
    }


def _nodes(
    model: Model, component: Component
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Log energy and width of a spectrum's cells; nodes and weights of its normalising integral."""
    assert component.spectrum is not None
    bounds = component.spectrum.energy_min, component.spectrum.energy_max
    energy, width = cell_nodes(model.detector.log_energy_edges, *bounds)
    log_energy, (low, high) = np.log(energy / PIVOT), np.log(np.array(bounds) / PIVOT)
    nodes = low + (high - low) * (_NORM_NODES + 1) / 2
    weights = _NORM_WEIGHTS * np.exp((1 + component.by_energy) * nodes)
    # Distance and units are one constant factor, which any single index fixes.
    flux = component.cell_flux(np.array([[2.0]])).sum()
    weights *= (width @ np.exp(-2 * log_energy)) / (weights @ np.exp(-2 * nodes)) / flux
    return log_energy, width, nodes, weights
