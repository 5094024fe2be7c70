"""Multistate reweighting without bins, with block errors and memory linear in the samples.

The free energies solve exp(-f_k) = sum_n exp(-S_k(x_n)) / sum_j N_j exp(f_j - S_j(x_n)).
Ferrenberg and Swendsen, Phys. Rev. Lett. 63, 1195 (1989); Shirts and Chodera, J. Chem. Phys. 129,
124105 (2008). The action is linear: S = coefficients . terms. One chain gives the
single-histogram method.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from phaseline.stats.arrays import Array
from phaseline.stats.autocorrelation import integrated_time
from phaseline.stats.bootstrap import RESAMPLES, Blocks, Resamples

_PROBE = 1000
"""Samples of each chain that serve for first guesses, and for derivatives that only errors need."""
_MANY_CHAINS = 60
"""More than these overlap so much that smaller probes serve."""
_NEGLIGIBLE = -40.0
"""A log weight."""
_CHUNK = 1 << 16
"""Numbers in a temporary array: it stays in the cache."""
_MOST_ITERATIONS = 200
_LONGEST_STEP = 2.0


@dataclass(frozen=True)
class Reweighted:
    means: Resamples
    """Shape (1 + REDRAWS, targets, quantities with errors)."""
    plain_means: Array
    """Shape (targets, quantities without errors)."""
    effective_samples: Array
    """For each target: how many independent samples its weights amount to."""


class MBAR:
    """Chains whose histograms overlap, joined into one ensemble."""

    def __init__(
        self,
        terms: Sequence[ArrayLike],
        coefficients: ArrayLike,
        taus: Sequence[float] | None = None,
        seed: int = 0,
        shared_seeds: Sequence[int | None] | None = None,
        error_scale: float = 1.0,
    ) -> None:
        """`terms` has (samples, terms) for each chain, and `coefficients` is (chains, terms).

        `taus` are the chains' autocorrelation times; by default, the longest of their terms'.
        `shared_seeds` and `error_scale` are those of `Blocks.of`.
        """
        chains = [np.asarray(chain, np.float64).reshape(len(chain), -1) for chain in terms]  # type: ignore[arg-type]
        centre = np.concatenate(chains).mean(axis=0)
        self._terms = [np.ascontiguousarray((chain - centre).T) for chain in chains]
        self._coefficients = np.asarray(coefficients, np.float64).reshape(len(chains), -1)
        self._taus = taus or [max(map(integrated_time, chain)) for chain in self._terms]
        rng = np.random.default_rng(seed)
        self._blocks = [
            Blocks.of(len(chain), tau, rng, shared, error_scale)
            for chain, tau, shared in zip(
                chains, self._taus, shared_seeds or [None] * len(chains), strict=True
            )
        ]
        probe = _PROBE if len(chains) <= _MANY_CHAINS else _PROBE // 5
        self._probes = [slice(None, None, max(1, len(chain) // probe)) for chain in chains]
        self._solve()

    def reweight(
        self, targets: ArrayLike, quantities: Iterable[ArrayLike], with_errors: int | None = None
    ) -> Reweighted:
        """`targets` are coefficients. `quantities` is (samples, quantities) for each chain.

        Errors cost more than means, so `with_errors` can limit them to the first few quantities.
        """
        points = np.asarray(targets, np.float64).reshape(-1, self._coefficients.shape[1])
        chains = range(len(self._terms))
        highest = np.array([self._probe_weights(chain, points).max(axis=1) for chain in chains])
        scale, squares = highest.max(axis=0), np.zeros(len(points))
        redrawn = slice(None if with_errors is None else 1 + with_errors)
        for chain, values in enumerate(quantities):
            rows = np.column_stack([np.ones(self._terms[chain].shape[1]), values])
            if chain == 0:
                totals = np.zeros((len(points), rows.shape[1]))
                changes = np.zeros((*totals[:, redrawn].shape, RESAMPLES))
                slopes = np.zeros((len(chains), *totals[:, redrawn].shape))
            if not len(reached := np.flatnonzero(highest[chain] - scale > _NEGLIGIBLE)):
                continue
            near = slice(reached[0], reached[-1] + 1)
            sums, square = self._block_sums(chain, points[near], scale[near], rows)
            totals[near] += sums.sum(axis=0)
            squares[near] += 2 * self._taus[chain] * square
            if with_errors != 0:
                changes[near] += np.tensordot(
                    sums[..., redrawn], self._blocks[chain].changes, (0, 1)
                )
                weights = np.exp(self._probe_weights(chain, points[near]) - scale[near, None])
                self._add_slopes(slopes[:, near], chain, weights, rows[:, redrawn])
        norms, count = totals[:, :1], changes.shape[1] - 1
        means, plain_means = np.hsplit(totals[:, 1:] / norms, [count])
        resamples = np.repeat(means[None], 1 + RESAMPLES, axis=0)
        if count:
            changes = np.moveaxis(changes, 2, 0)
            resamples[1:] += (changes[..., 1:] - means * changes[..., :1]) / norms
            # The free energies are uncertain too.
            slopes /= slopes[:, :, :1].sum(axis=0)
            response = slopes[:, :, 1:] - slopes[:, :, 1:].sum(axis=0) * slopes[:, :, :1]
            resamples[1:] -= np.tensordot(self._offset_changes, response, 1)
        return Reweighted(resamples, plain_means, norms[:, 0] ** 2 / squares)

    def _probe_weights(self, chain: int, points: Array) -> Array:
        """Their logarithms. Shape (points, samples)."""
        probe = self._probes[chain]
        weights = np.dot(-points, self._terms[chain][:, probe])
        weights -= self._mixtures[chain][probe]
        return weights

    def _block_sums(
        self, chain: int, points: Array, scale: Array, rows: Array
    ) -> tuple[Array, Array]:
        """Weighted sums of `rows` in each block, and the sum of the squared weights."""
        edges, mixture = self._blocks[chain].edges, self._mixtures[chain]
        factors = -np.column_stack([points, scale, np.ones(len(points))])
        exponents = np.vstack([self._terms[chain], np.ones(len(mixture)), mixture])
        sums = np.zeros((len(edges) - 1, len(points), rows.shape[1]))
        squares, step = np.zeros(len(points)), _CHUNK // max(1, len(points)) + 1
        for block, (first, last) in enumerate(pairwise(edges)):
            for start in range(first, last, step):
                part = slice(start, min(start + step, last))
                weights = factors @ exponents[:, part]
                np.exp(weights, out=weights)
                sums[block] += weights @ rows[part]
                squares += np.vecdot(weights, weights)
        return sums, squares

    def _add_slopes(self, slopes: Array, chain: int, weights: Array, rows: Array) -> None:
        """The weighted sums of `rows`, parted among the chains that could have made each sample."""
        probe = self._probes[chain]
        shares, _ = self._shares(self._terms[chain][:, probe])
        for source in np.flatnonzero(shares.mean(axis=1) > 1e-5):
            slopes[source] += weights @ (probe.step * shares[source, :, None] * rows[probe])

    def _shares(self, terms: Array) -> tuple[Array, Array]:
        """The chance that each chain made each sample, and the log of the mixture's weight."""
        shares = self._offsets[:, None] - np.dot(self._coefficients, terms)
        highest = shares.max(axis=0)
        shares -= highest
        np.exp(np.maximum(shares, _NEGLIGIBLE, out=shares), out=shares)
        total = shares.sum(axis=0)
        shares /= total
        return shares, highest + np.log(total)

    def _solve(self) -> None:
        """Newton's method for each chain's free energy, on the probes and then on all samples."""
        means = np.array([terms.mean(axis=1) for terms in self._terms])
        steps = np.vecdot(np.diff(self._coefficients, axis=0), means[1:] + means[:-1]) / 2
        counts = np.array([terms.shape[1] for terms in self._terms])
        self._offsets = np.log(counts) + np.cumsum([0, *steps])
        probes = [terms[:, probe] for terms, probe in zip(self._terms, self._probes, strict=True)]
        strides = [count / probe.shape[1] for count, probe in zip(counts, probes, strict=True)]
        for _ in range(_MOST_ITERATIONS):
            gradient, curvature = -counts.astype(np.float64), np.zeros((len(counts),) * 2)
            for terms, stride in zip(probes, strides, strict=True):
                shares, _ = self._shares(terms)
                gradient += stride * shares.sum(axis=1)
                curvature += stride * (np.diag(shares.sum(axis=1)) - shares @ shares.T)
            if self._step(gradient, curvature) < 1e-2:
                break
        for _ in range(_MOST_ITERATIONS):
            block_shares, curvature = self._pass()
            gradient = sum(sums.sum(axis=0) for sums in block_shares) - counts
            if self._step(gradient, curvature) < 1e-7:
                changes = sum(
                    b.changes @ sums for b, sums in zip(self._blocks, block_shares, strict=True)
                )
                self._offset_changes = -changes @ _inverse(curvature)
                return
        raise ArithmeticError("the chains' free energies do not converge: they do not overlap")

    def _pass(self) -> tuple[list[Array], Array]:
        """Over all samples: each block's shares, and the curvature. Sets the mixture's weights."""
        chains = len(self._terms)
        block_shares, self._mixtures, curvature = [], [], np.zeros((chains, chains))
        for terms, blocks in zip(self._terms, self._blocks, strict=True):
            sums, mixture = np.empty((len(blocks.edges) - 1, chains)), np.empty(terms.shape[1])
            for block, (first, last) in enumerate(pairwise(blocks.edges)):
                shares, mixture[first:last] = self._shares(terms[:, first:last])
                sums[block] = shares.sum(axis=1)
                curvature -= shares @ shares.T
            curvature += np.diag(sums.sum(axis=0))
            block_shares.append(sums)
            self._mixtures.append(mixture)
        return block_shares, curvature

    def _step(self, gradient: Array, curvature: Array) -> float:
        """Returns the largest change between neighbouring chains."""
        step = _inverse(curvature) @ gradient
        length = float(np.abs(np.diff(step)).max(initial=0))
        self._offsets -= step * min(1, _LONGEST_STEP / max(length, 1e-300))
        return length


def _inverse(curvature: Array) -> Array:
    """With the first chain's free energy held, since only differences matter."""
    return np.pad(np.linalg.inv(curvature[1:, 1:]), (1, 0))
