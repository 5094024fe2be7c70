"""What is measured on a triangulation, and what the analysis may know of it."""

from __future__ import annotations

from itertools import chain

from phaseline.models.cdt.parameters import parse_extras
from phaseline.scan import Physics

GLOBAL_FEATURES = ("N0", "N1", "N2", "N4", "N41", "MO")
SLICE_FEATURES = ("N41", "N14", "N32", "N23", "N0", "MO")
CONTRASTS = ("OP3", "OP4")
ORDER_BINS = tuple(2**power for power in range(3, 13))
"""The least order in each bin. No vertex has less than 8, and the last bin is open."""
BALL_RADII = (4, 8)
DIFFUSION_STEPS = (50, 100, 200, 400)
_SPARSE = {f"orders({least})" for least in ORDER_BINS if least >= 512}
"""No default features: at some volume each is nearly always empty, and then makes outliers."""


def feature_names(slices: int) -> list[str]:
    by_slice = [f"{name}({time})" for name in SLICE_FEATURES for time in range(1, slices + 1)]
    return [*GLOBAL_FEATURES, *by_slice]


def extra_names(slices: int, extras: str | None) -> dict[str, list[str]]:
    """The columns of each request in `extras`."""
    names = {
        "orders": [f"orders({least})" for least in ORDER_BINS],
        "covariance": [f"cov({distance})" for distance in range(slices // 2 + 1)],
        "contrasts": [*CONTRASTS],
        "hausdorff": ["dH", *(f"dH({radius})" for radius in BALL_RADII), "r_half"],
        "spectral": [f"DS({steps})" for steps in DIFFUSION_STEPS],
    }
    return {request: names[request] for request in parse_extras(extras)}


def observable_names(slices: int, extras: str | None) -> list[str]:
    return [*feature_names(slices), *chain(*extra_names(slices, extras).values())]


def cdt_physics(slices: int, extras: str | None = None) -> Physics:
    times = range(1, slices + 1)
    added = {
        request: [name for name in names if name not in _SPARSE]
        for request, names in extra_names(slices, extras).items()
    }
    return Physics(
        couplings=("kappa0", "delta"),
        size="volume",
        dimension=1,
        action="-(kappa0 + 6*delta)*N0 + kappa4*N4 + delta*N41 + epsilon*(N41 - volume)**2",
        constraints={"kappa4": "N41 - volume"},
        order_parameters={"OP1": "N0/N41", "OP2": "N4/N41 - 1"},
        features=[*feature_names(slices), *chain(*added.values())],
        feature_sets={
            "independent": [
                f"{name}({t})" for name in SLICE_FEATURES if name != "N14" for t in times
            ],
            "global": ["N0", "N4", "N41", "MO"],
            "global without N4": ["N0", "N41", "MO"],
            **({"paper": feature_names(slices), **added} if added else {}),
        },
        symmetry={
            f"{name}({time})": f"{name}({time % slices + 1})"
            for name in SLICE_FEATURES
            for time in times
        },
        symmetry_order=slices,
        histories=("N0", "N4", "N41", "MO"),
        profile=[f"N41({time})" for time in times],
    )
