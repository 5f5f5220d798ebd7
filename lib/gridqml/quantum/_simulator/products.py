"""Sums of products of Bloch components, and their gradients, in compiled code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridqml.quantum._simulator.chains import (
    RotationTable,
    add_torque,
    along_axis,
    collect,
    compose,
    quaternion,
    workspace,
)
from gridqml.runtime.jit import kernel, lanes_to_rows, rows_to_lanes, vectors
from gridqml.runtime.lanes import DOUBLES, load, store

Term = tuple[int, int, np.ndarray]
"""The output that it adds to, its sign, and its factors: 3 · chain + 0, 1 or 2 for X, Y or Z."""

VALUES, SLOPES, DROPS = range(3)


class Tree(NamedTuple):
    """Products that share their first factors. Node 0 is the empty product.

    Attributes:
        nodes: (nodes, 2): each one's parent, and the factor that it adds.
        terms: (terms, 3): each one's output, sign and node.
    """

    nodes: np.ndarray
    terms: np.ndarray
    outputs: int


def prefix_tree(terms: Sequence[Term], outputs: int) -> Tree:
    """The terms' products, as a tree in which each shared prefix is multiplied once.

    The commonest factors come first, so that a chain of CNOTs costs time linear in its qubits.
    """
    last = np.zeros(0, int)
    uses = np.bincount(np.concatenate([last, *(factors for _, _, factors in terms)]))
    ordered = [factors[np.argsort(-uses[factors], kind="stable")] for _, _, factors in terms]
    nodes, path, size = [np.zeros((1, 2), int)], np.zeros(1, int), 1
    table = np.zeros((len(terms), 3), int)
    for k in sorted(range(len(terms)), key=lambda k: ordered[k].tobytes()):
        factors, common = ordered[k], min(len(ordered[k]), len(last))
        shared = int(np.append(factors[:common] == last[:common], False).argmin())
        path = np.append(path[: shared + 1], size + np.arange(len(factors) - shared))
        nodes.append(np.column_stack([path[shared:-1], factors[shared:]]))
        table[k], last, size = (*terms[k][:2], path[-1]), factors, size + len(factors) - shared
    return Tree(np.concatenate(nodes), table, outputs)


@kernel
def sum_products(
    table: RotationTable,
    tree: Tree,
    inputs: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    mode: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Turn the Bloch vector (0, 0, 1) by each chain, and sum the tree's products of components.

    ``VALUES`` writes the sums into ``means``. ``SLOPES`` reads a gradient at them there, and
    returns those at the inputs and weights. ``DROPS`` returns in their place how far the value
    falls, on average, when one angle moves a quarter turn either way.
    """
    by_input, by_weight = np.zeros(inputs.shape), np.zeros(weights.shape)
    chains, nodes, terms = len(table.starts) - 1, tree.nodes, tree.terms
    work, sums = workspace(table, inputs, weights), vectors(tree.outputs)
    bloch, by_bloch = vectors(3 * chains), vectors(3 * chains)
    products, by_product = vectors(len(nodes)), vectors(len(nodes))
    store(products, 0, 1.0)
    for member in range(len(inputs)):
        for first in range(0, inputs.shape[1], DOUBLES):
            compose(table, inputs[member], weights[member], first, work)
            for chain in range(chains):
                w, x, y, z = quaternion(work, chain)
                store(bloch, 3 * chain, 2 * (x * z + w * y))
                store(bloch, 3 * chain + 1, 2 * (y * z - w * x))
                store(bloch, 3 * chain + 2, 1 - 2 * (x * x + y * y))
            for k in range(1, len(nodes)):
                store(products, k, load(products, nodes[k, 0]) * load(bloch, nodes[k, 1]))
            if mode == VALUES:
                for k in range(tree.outputs):
                    store(sums, k, 0.0)
                for k in range(len(terms)):
                    term = terms[k, 1] * load(products, terms[k, 2])
                    store(sums, terms[k, 0], load(sums, terms[k, 0]) + term)
                lanes_to_rows(sums, first, means[member])
                continue

            rows_to_lanes(means[member], first, sums)
            for k in range(len(terms)):
                term = terms[k, 1] * load(sums, terms[k, 0])
                store(by_product, terms[k, 2], load(by_product, terms[k, 2]) + term)
            for k in range(len(nodes) - 1, 0, -1):
                parent, factor, slope = nodes[k, 0], nodes[k, 1], load(by_product, k)
                store(by_product, parent, load(by_product, parent) + slope * load(bloch, factor))
                store(by_bloch, factor, load(by_bloch, factor) + slope * load(products, parent))
                store(by_product, k, 0.0)
            for chain in range(chains):
                k = 3 * chain
                x, y, z = load(bloch, k), load(bloch, k + 1), load(bloch, k + 2)
                a, b, c = load(by_bloch, k), load(by_bloch, k + 1), load(by_bloch, k + 2)
                for component in range(3):
                    store(by_bloch, k + component, 0.0)
                if mode == SLOPES:
                    add_torque(table, chain, y * c - z * b, z * a - x * c, x * b - y * a, work)
                    continue
                for k in range(table.starts[chain], table.starts[chain + 1]):
                    kept = along_axis(work, k, x, y, z) * along_axis(work, k, a, b, c)
                    store(work.gradient, table.columns[k], x * a + y * b + z * c - kept)
            collect(work, first, by_input[member], by_weight[member])
    return by_input, by_weight
