"""The dual graph: a node for each simplex, linked to the five that share a face with it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from phaseline.models.cdt.mesh import FREE_ROWS, ROW, TWIN, Mesh, Words, is_free
from phaseline.models.jit import kernel

Graph = NDArray[np.uint32]
"""The neighbours of each node of a connected, regular graph. Shape (nodes, degree)."""
Links = tuple[int, ...]


def dual_graph(mesh: Mesh) -> Graph:
    """Nodes are in the order of the rows, which a checkpoint keeps."""
    rows = len(mesh.cells) // ROW
    graph = np.empty((rows - mesh.counts[FREE_ROWS], 5), np.uint32)
    _link(mesh.cells, np.empty(rows, np.uint32), graph)
    return graph


def links_of(graph: Graph) -> Links:
    """A tuple's length is known when a kernel is compiled, so a loop over it is unrolled."""
    return tuple(range(graph.shape[1]))


@kernel
def _link(cells: Words, nodes: Words, graph: Graph) -> None:
    """Fills `graph`, and `nodes` with the node of each row in use."""
    count = 0
    for row in range(0, len(cells), ROW):
        if not is_free(cells, row):
            nodes[row // ROW] = count
            for corner in range(5):
                graph[count, corner] = cells[row + corner + TWIN] // ROW
            count += 1
    for node in range(count):
        for corner in range(5):
            graph[node, corner] = nodes[graph[node, corner]]
