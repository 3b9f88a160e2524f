"""The data blocks of the Stan programs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.model import Model
from nucalib.bayes.scales import NODES_PER_E_FOLD
from nucalib.bayes.stan.compression import Compressed
from nucalib.bayes.stan.coordinates import KNOTS, Coordinates
from nucalib.sky.emission import Emission
from nucalib.sky.spectra import SPECTRA, TabulatedSpectrum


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
        """Return the data that describe a model and the coordinates in which it is sampled."""
        model = coordinates.model
        pools = [model.pool_of.get(column) for column in range(len(model.priors))]
        order = [(member, group) for group in model.groups for member in group.members]
        order = [(member, group) for member, group in order if model.components[member].emission]
        components, last = [model.components[n] for n, _ in order], model.components[-1]
        spectra, width = _spectra(model, [member for member, _ in order])
        by_count = {group.norm for group in model.groups if group.by_count}
        block = spectra | {
            "P": len(model.priors),
            "prior_centre": [prior.centre for prior in model.priors],
            "prior_precision": [
                0 if pool else p.width**-2 for p, pool in zip(model.priors, pools, strict=True)
            ],
            "prior_decay": [prior.decay for prior in model.priors],
            "prior_warp": [int(prior.warp) for prior in model.priors],
            "prior_low": [prior.low for prior in model.priors],
            "prior_high": [prior.high for prior in model.priors],
            "mean_of": [pool.mean + 1 if pool else 0 for pool in pools],
            "C": len(components),
            "norm_of": [component.norm + 1 for component in components],
            "leads": [int(member == group.members[0]) for member, group in order],
            "by_count": [int(column in by_count) for column in range(len(model.priors))],
            "last_norm": 0 if last.emission else last.norm + 1,
            "last_offset": float(np.log(last.exposure.sum())),
            "following": coordinates.following,
            "reference": coordinates.reference,
            "J": KNOTS.size,
            "knots": KNOTS,
            "pieces": coordinates.maps.pieces,
        }
        return cls(block, [member for member, _ in order], width)


def stan_data(coordinates: Coordinates, compressed: Compressed) -> dict[str, Any]:
    """Return the data of stan/point_sources.stan."""
    model, shared, mixture = coordinates.model, ModelData.of(coordinates), compressed.mixture
    last, reaches = mixture.components[-1], [mixture.reaches[n] for n in shared.order]
    # A factor common to an event's rates changes no inference, and keeps lp__ small and precise.
    typical = np.array([[prior.middle for prior in model.priors]])
    per_event = mixture.component_rates(len(mixture.components) - 1, typical)
    rows = [reach.rows / per_event[reach.events] for reach in reaches]
    response = _table_response(model, shared, rows) if model.table else _cell_response(shared, rows)
    last_density = 1 / last.expected(typical).item()
    return (
        shared.block
        | response
        | {
            "N": mixture.n_events,
            "w": compressed.weights,
            "last_density": np.full(mixture.n_events, last_density),
            "n_candidates": [reach.events.size for reach in reaches],
            "event": np.concatenate([reach.events for reach in reaches]) + 1,
        }
    )


def _cell_response(shared: ModelData, rows: list[FloatArray]) -> dict[str, Any]:
    """Return the data that describe the response, for the paper's model."""
    cells = shared.width.any(axis=0)
    response = [
        (own * width)[None, :, cells] for own, width in zip(rows, shared.width, strict=True)
    ]
    return {
        "folds": 0,
        "B": int(cells.sum()),
        "E": 1,
        "A": 0,
        "fold": [],
        "template_exposure": [],
        "is_source": [0] * len(rows),
        "response": _by_columns(response),
        "scale_of": [0, 0],
        "scale_middle": [0.0, 0.0],
        "first_node": 0,
        "nodes_per_e_fold": NODES_PER_E_FOLD,
    }


def _table_response(model: Model, shared: ModelData, rows: list[FloatArray]) -> dict[str, Any]:
    """The same for the table likelihood. Templates that a background lacks are zero."""
    assert model.table is not None
    scales, components = model.table.scales, [model.components[n] for n in shared.order]
    cells = shared.width.any(axis=0)
    bins = model.table.likelihood.in_bin[cells].any(axis=0)
    size = len(components[0].template_exposure)

    def padded(templates: FloatArray) -> FloatArray:
        missing = np.zeros((size - len(templates), *templates.shape[1:]))
        return np.concatenate([templates, missing])[..., bins]

    by_template = (
        own.reshape(len(own), *component.template_exposure.shape).swapaxes(0, 1)
        for own, component in zip(rows, components, strict=True)
    )
    folds = [c.in_bins(np.diag(width)) for c, width in zip(components, shared.width, strict=True)]
    both = scales.energy, scales.angular
    return {
        "folds": 1,
        "B": int(bins.sum()),
        "E": scales.nodes.size,
        "A": size - scales.nodes.size,
        "fold": np.array([fold[cells][:, bins].T for fold in folds]),
        "template_exposure": np.array([padded(c.template_exposure) for c in components]),
        "is_source": [int(number < len(model.sources)) for number in shared.order],
        "response": _by_columns(map(padded, by_template)),
        "scale_of": [0 if scale.column is None else scale.column + 1 for scale in both],
        "scale_middle": [scale.middle for scale in both],
        "first_node": int(scales.nodes[0]),
        "nodes_per_e_fold": NODES_PER_E_FOLD,
    }


def _by_columns(responses: Iterable[FloatArray]) -> FloatArray:
    """Join the components' [template, event, bin] into one row a template, bin after bin."""
    return np.hstack([own.mT.reshape(len(own), -1) for own in responses])


def _spectra(model: Model, order: list[int]) -> tuple[dict[str, Any], FloatArray]:
    """The data that describe these components' spectra, and their cells' widths."""
    components = [model.components[number] for number in order]
    emissions = [c.emission for c in components if c.emission is not None]
    width = np.array([emission.cells[1] for emission in emissions])
    cells = width.any(axis=0)
    size = max(emission.normalisation.energies.size for emission in emissions)
    energy, norm_weight = [], []
    for emission in emissions:
        measure = emission.normalisation
        padding = (0, size - measure.energies.size)
        energy.append(
            np.append(emission.cells[0][cells], np.pad(measure.energies, padding, "edge"))
        )
        norm_weight.append(np.pad(measure.weights, padding))
    spectra = [emission.spectrum for emission in emissions]
    tables = [
        (spectrum.values, spectrum.log_members(nodes))
        for spectrum, nodes in zip(spectra, energy, strict=True)
        if isinstance(spectrum, TabulatedSpectrum)
    ]
    most = max(len(spectrum.declared) for spectrum in spectra)
    shapes = [_shape(e, c.shape, most) for e, c in zip(emissions, components, strict=True)]
    return {
        "kind": [SPECTRA.index(type(spectrum)) + 1 for spectrum in spectra],
        "S": most,
        "shape_of": [places for places, _ in shapes],
        "fixed_shape": [values for _, values in shapes],
        "K": int(cells.sum()),
        "Q": size,
        "log_pivot": [np.log(spectrum.pivot) for spectrum in spectra],
        "log_ratio": np.array([s.log_ratio(e) for s, e in zip(spectra, energy, strict=True)]),
        "exposure": (np.array([c.exposure for c in components]) * width)[:, cells],
        "norm_weight": np.array(norm_weight),
        "T": len(tables),
        "V": tables[0][0].size if tables else 0,
        "table_values": tables[0][0] if tables else [],
        "log_table": np.array([members for _, members in tables]),
    }, width


def _shape(
    emission: Emission, columns: tuple[int, ...], size: int
) -> tuple[list[int], list[float]]:
    """Each of a spectrum's parameters' place in theta, counted from 1; or 0, and its value."""
    places, values = [0] * size, [0.0] * size
    for number, parameter in enumerate(emission.spectrum.declared):
        if parameter.name in emission.free:
            places[number] = columns[emission.free.index(parameter.name)] + 1
        else:
            values[number] = float(parameter.to_theta(getattr(emission.spectrum, parameter.name)))
    return places, values
