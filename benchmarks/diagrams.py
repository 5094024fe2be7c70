"""Phase diagrams against known answers, and their speed.

The Ising grids are shifted at random, so that the boundaries fall anywhere between their points.
"""

import sys

import numpy as np
from timing import ROOT, run, scratch, timed

import phaseline

sys.path.insert(0, str(ROOT / "tests"))
import planes


def ising(first_seed: int = 3000, repeats: int = 12):
    anchors = planes.ISING_ANCHORS
    cases = {
        "no anchors": {},
        "five anchors": anchors,
        "four anchors": {name: place for name, place in anchors.items() if name != "stripes y"},
    }
    right, wrong, misses = dict.fromkeys(cases, 0), dict.fromkeys(cases, 0), {c: [] for c in cases}
    widened = dict.fromkeys(cases, 0)
    for seed in range(first_seed, first_seed + repeats):
        shift = np.random.default_rng(seed).uniform(-0.08, 0.08, 2)
        scan = planes.ising_plane(planes.grid(12, low=-0.88, high=0.88) + shift, [32], seed)
        for case, given in cases.items():
            diagram = phaseline.analyze(scan, coupling="Kx,Ky", anchors=given).diagram
            names = {planes.ising_phase(*each.centre): each.anchors for each in diagram.phases}
            is_named = names == {name: [name] * (name in given) for name in anchors}
            right[case] += is_named and (len(diagram.phases), len(diagram.boundaries)) == (5, 4)
            wrong[case] += planes.misplaced(diagram, planes.ising_phase)
            misses[case] += [planes.ising_miss(c) for b in diagram.boundaries for c in b.crossings]
            widened[case] += sum(bool(c.jump) for b in diagram.boundaries for c in b.crossings)
    for case, found in misses.items():
        inside = [each for each in found if each is not None]
        print(
            f"{case}: right in {right[case]} of {repeats}; {wrong[case]} of {144 * repeats} points "
            f"misplaced; {len(inside)} of {len(found)} brackets cover; "
            f"{widened[case]} are widened; "
            f"rms distance in those {np.sqrt(np.mean(np.square(inside))):.3f}"
        )


def controls(first_seed: int = 3000, quick: bool = False):
    def smooth(layout):
        def draw(seed):
            rng = np.random.default_rng(seed)
            return planes.plane(planes.smooth_means(rng), layout(rng), seed, tau=2)

        return draw

    def window(low, high):
        return lambda seed: planes.ising_plane(planes.grid(8, low=low, high=high), [16], seed)

    cases = {
        "smooth, 12 x 12": (smooth(lambda rng: planes.grid(12)), 50),
        "smooth, 6 x 6": (smooth(lambda rng: planes.grid(6)), 100),
        "smooth, 120 scattered points": (smooth(lambda rng: rng.random((120, 2))), 50),
        "Ising, inside the disordered phase": (window(-0.35, 0.35), 15),
        "Ising, inside the ferromagnet": (window(0.52, 1.0), 15),
    }
    for case, (draw, repeats) in cases.items():
        false, repeats = 0, 1 if quick else repeats
        for seed in range(first_seed, first_seed + repeats):
            scan = draw(seed)
            false += bool(
                phaseline.analyze(scan, coupling=scan.physics.couplings).diagram.boundaries
            )
        print(f"{case}: a boundary in {false} of {repeats}", flush=True)


def speed(seed: int = 3000):
    smooth = planes.smooth_means(np.random.default_rng(seed), 26)
    scan = planes.plane(
        lambda a, b: planes.three_phase_means(a, b) + smooth(a, b), planes.grid(12), seed, 1000
    )
    result, analysis = timed(phaseline.analyze, scan, coupling="a,b")
    with scratch() as folder:
        _, report = timed(phaseline.write_report, result, folder)
    print(result)
    print(f"analysis {analysis:.1f} s, report {report:.1f} s of CPU")


if __name__ == "__main__":
    run(ising, controls, speed)
