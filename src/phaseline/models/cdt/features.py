"""What is measured on a triangulation, and what the analysis may know of it."""

from __future__ import annotations

from phaseline.scan import Physics

GLOBAL_FEATURES = ("N0", "N1", "N2", "N4", "N41", "MO")
SLICE_FEATURES = ("N41", "N14", "N32", "N23", "N0", "MO")


def feature_names(slices: int) -> list[str]:
    by_slice = [f"{name}({time})" for name in SLICE_FEATURES for time in range(1, slices + 1)]
    return [*GLOBAL_FEATURES, *by_slice]


def cdt_physics(slices: int) -> Physics:
    times = range(1, slices + 1)
    return Physics(
        couplings=("kappa0", "delta"),
        size="volume",
        dimension=1,
        action="-(kappa0 + 6*delta)*N0 + kappa4*N4 + delta*N41 + epsilon*(N41 - volume)**2",
        constraints={"kappa4": "N41 - volume"},
        order_parameters={"OP1": "N0/N41", "OP2": "N4/N41 - 1"},
        features=feature_names(slices),
        feature_sets={
            "independent": [
                f"{name}({t})" for name in SLICE_FEATURES if name != "N14" for t in times
            ],
            "global": ["N0", "N4", "N41", "MO"],
            "global without N4": ["N0", "N41", "MO"],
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
