"""Multi-histogram reweighting beside pymbar, on one core: python benchmarks/reweighting.py

20 Ising runs of 50,000 samples go to 200 temperatures, with errors of the mean and the variance
of the energy. Each library runs in a process of its own, so that its memory can be measured.
"""

import multiprocessing
import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

BETAS = 1 / np.linspace(1.05, 1.25, 20)
TARGETS = 1 / np.linspace(1.05, 1.25, 200)


def simulate(samples=50_000):
    from phaseline.models import get_model

    model, energies = get_model("potts"), []
    for seed, beta in enumerate(BETAS):
        point = model.parameters(q=2, L=32, T=1 / beta)
        chain = model.start(point, np.random.SeedSequence(seed), None)
        chain.advance(500)
        energies.append(chain.sample(samples, 1)[:, 0])
    return np.array(energies) - np.mean(energies)  # pymbar's solver needs them centred


def ours(energies):
    from phaseline.stats.draws import spread
    from phaseline.stats.reweighting import MultiHistogram

    began = time.process_time()
    powers = (np.column_stack([chain, chain**2]) for chain in energies)
    means = MultiHistogram(energies, BETAS).reweight(TARGETS, powers).means
    mean, variance = means[..., 0], means[..., 1] - means[..., 0] ** 2
    return [mean[0], variance[0], spread(mean), spread(variance)], time.process_time() - began


def pymbar(energies):
    from pymbar import MBAR

    began, pooled, found = time.process_time(), energies.ravel(), []
    joined = MBAR(np.outer(BETAS, pooled), [len(chain) for chain in energies])
    for targets in np.split(TARGETS, 10):  # all at once would take over 10 GiB
        actions = np.outer(targets, pooled)
        first, second = (joined.compute_expectations(pooled**n, actions) for n in (1, 2))
        found.append([first["mu"], second["mu"] - first["mu"] ** 2])
    return np.hstack(found), time.process_time() - began


def measured(library, energies):
    with threadpool_limits(1):
        found, seconds = library(energies)
    return found, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        energies = pool.apply(simulate)
        results = [pool.apply(measured, (library, energies)) for library in (ours, pymbar)]
    for name, (_, seconds, memory) in zip(("phaseline", "pymbar"), results, strict=True):
        print(f"{name}: {seconds:.2f} s, {memory:.2f} GiB")
    (mean, variance, *errors), theirs = results[0][0], results[1][0]
    print(f"ratio: {results[1][1] / results[0][1]:.0f}")
    print(
        f"largest difference, in errors: {np.abs((theirs - [mean, variance]) / errors).max():.1g}"
    )
