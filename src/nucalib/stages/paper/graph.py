"""The model as a graph: Figure 1 of Capel et al. (2024)."""

from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch

from nucalib.plots.style import COLUMN_WIDTH, GREY, new_figure

_RADIUS = 0.36
# Each node's symbol, its place, and whether it is known.
_NODES = {
    "distance": ("$D_j$", (0, 4.3), True),
    "luminosity": ("$L_j$", (1.2, 4.3), False),
    "index": (r"$\gamma_j$", (2.4, 4.3), False),
    "position": (r"$\omega_j$", (3.6, 4.3), True),
    "count": (r"$\bar n_j$", (1.2, 3.0), False),
    "origin": (r"$\lambda_i$", (1.2, 1.4), False),
    "energy": ("$E_i$", (2.4, 1.4), False),
    "energy_reco": (r"$\hat E_i$", (2.4, 0.1), True),
    "direction_reco": (r"$\hat\omega_i$", (3.6, 0.1), True),
}
# Each arrow's ends, and how far it bends to clear the nodes between them.
_ARROWS = (
    *((name, "count", 0.0) for name in ("distance", "luminosity", "index", "position")),
    ("count", "origin", 0.0),
    ("origin", "energy", 0.0),
    ("index", "energy", 0.0),
    ("position", "energy", 0.0),
    ("energy", "energy_reco", 0.0),
    ("energy", "direction_reco", 0.0),
    ("position", "direction_reco", 0.0),
    ("origin", "direction_reco", 0.85),
)
_PLATES = ((r"$N_\mathrm{s}$ sources", 2.45, 2.45), (r"$n_\nu$ events", -0.85, 2.8))
_LEVELS = (("source\nproperties", 4.3), ("latent\nquantities", 2.2), ("observables", 0.1))


def model_graph() -> Figure:
    """Return the graph. Open circles are parameters, shaded ones are known, and boxes repeat."""
    figure = new_figure(COLUMN_WIDTH, 4.0)
    axes = figure.add_subplot(xlim=(-0.7, 5.7), ylim=(-1.0, 5.05), aspect="equal")
    axes.set_axis_off()
    circles = {}
    for name, (symbol, place, known) in _NODES.items():
        circles[name] = Circle(place, _RADIUS, fc="#c9d6df" if known else "white", ec="k", lw=1)
        axes.add_patch(circles[name])
        axes.text(*place, symbol, ha="center", va="center", size=12)
    for start, end, bend in _ARROWS:
        arrow = FancyArrowPatch(
            circles[start].center,
            circles[end].center,
            patchA=circles[start],
            patchB=circles[end],
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=9,
            color="k",
            lw=0.8,
        )
        axes.add_patch(arrow)
    for label, bottom, height in _PLATES:
        axes.add_patch(
            FancyBboxPatch((-0.55, bottom), 4.7, height, "round,pad=0.04", fill=False, ec=GREY)
        )
        axes.text(-0.45, bottom + 0.1, label, color=GREY)
    for label, level in _LEVELS:
        axes.text(4.35, level, label, va="center", color=GREY)
    return figure
