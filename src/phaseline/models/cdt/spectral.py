"""Spectral dimensions of a graph, from the chance that a random walk returns.

With W for one step, the chance averaged over all origins is the trace of W**steps over the nodes.
Vectors of random signs estimate that trace without bias. In Chebyshev polynomials, W**steps has
binomial coefficients, which vanish beyond a few sqrt(steps): 400 steps take 44 products with W.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from phaseline.models.cdt.dual import Graph, Links, links_of
from phaseline.models.jit import kernel
from phaseline.models.stream import Stream, random_words

PROBES = 8
"""The vectors of signs. They lie side by side, and move in one vector instruction."""
_SIGMAS = 4.4
"""Where the binomial coefficients are cut."""

Probes = NDArray[np.float32]
"""Shape (nodes, `PROBES`)."""


def spectral_dimensions(graph: Graph, steps: Sequence[int], stream: Stream) -> NDArray[np.float64]:
    """-2 d log P / d log steps. Only even steps enter: odd ones follow another curve at first."""
    bits = np.unpackbits(random_words(stream, len(graph)).astype(np.uint8))
    signs = (2 * bits.view(np.int8) - 1).astype(np.float32).reshape(-1, PROBES)
    around = np.add.outer([-2, 2], steps)
    before, after = return_chances(graph, signs, around.ravel().tolist()).reshape(2, -1)
    return -2 * np.log(after / before) / np.log(around[1] / around[0])


def return_chances(graph: Graph, signs: Probes, steps: Sequence[int]) -> NDArray[np.float64]:
    """After each even number of steps. It overwrites `signs`."""
    nodes, weights = len(graph), _weights(tuple(steps))
    # The share of the uniform distribution is known to be 1 / nodes, so its noise is taken out.
    uniform = np.mean(np.square(np.ones(nodes, np.float32) @ signs / np.float64(nodes)))
    squares, links = [float(signs.size)], links_of(graph)
    current, earlier = signs, np.zeros_like(signs)
    for degree in range(1, weights.shape[1]):
        weight = min(degree, 2) / len(links)
        squares.append(_next_polynomial(graph, links, current, earlier, weight))
        current, earlier = earlier, current
    moments = 2 * np.array(squares) / signs.size - 1  # T(2k) = 2 T(k)**2 - 1
    return (weights * (moments - uniform)).sum(axis=1) + 1 / nodes


@functools.cache
def _weights(steps: tuple[int, ...]) -> NDArray[np.float64]:
    """The coefficient of T(2k) in x**steps. Shape (steps, k)."""
    halves = range(round(_SIGMAS * math.sqrt(max(steps)) / 2) + 1)
    return np.array(
        [[math.comb(n, n // 2 + k) * (2 if k else 1) / 2**n for k in halves] for n in steps]
    )


@kernel
def _next_polynomial(
    graph: Graph, links: Links, current: Probes, earlier: Probes, weight: float
) -> float:
    """Replaces `earlier` by the next in the recurrence, and returns the sum of its squares."""
    total = 0.0
    for node in range(len(graph)):
        total += _advance_node(graph, current, earlier, len(links), node, np.float32(weight))
    return total


@intrinsic
def _advance_node(
    _: Any, graph: Any, current: Any, earlier: Any, degree: Any, node: Any, weight: Any
) -> Any:
    """earlier[node] = weight * sum of current[graph[node]] - earlier[node]; returns its square.

    Numba would not make vector instructions of so short a loop.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        links, source, target = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        row, (degree, node, weight) = ir.VectorType(ir.FloatType(), PROBES), arguments[3:]

        def address(array: Any, index: Any) -> Any:
            start = builder.gep(array.data, [builder.mul(index, index.type(PROBES))])
            return builder.bitcast(start, row.as_pointer())

        def shuffled(vector: Any, lanes: list[int]) -> Any:
            order = ir.Constant(ir.VectorType(ir.IntType(32), PROBES), lanes)
            return builder.shuffle_vector(vector, vector, order)

        first = ir.IntType(32)(0)
        total = cgutils.alloca_once_value(builder, row(None))
        with cgutils.for_range(builder, degree) as loop:
            link = builder.gep(links.data, [builder.add(builder.mul(node, degree), loop.index)])
            other = address(source, builder.zext(builder.load(link), node.type))
            builder.store(builder.fadd(builder.load(total), builder.load(other, align=4)), total)
        weights = shuffled(builder.insert_element(row(None), weight, first), [0] * PROBES)
        own = address(target, node)
        new = builder.fsub(builder.fmul(weights, builder.load(total)), builder.load(own, align=4))
        builder.store(new, own, align=4)
        squares = builder.fmul(new, new)
        for bit in range(PROBES.bit_length() - 1):
            partners = shuffled(squares, [lane ^ 1 << bit for lane in range(PROBES)])
            squares = builder.fadd(squares, partners)
        return builder.extract_element(squares, first)

    return types.float32(graph, current, earlier, types.int64, types.int64, types.float32), emit
