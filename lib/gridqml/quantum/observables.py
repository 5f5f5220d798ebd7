"""Observables, as sums of Pauli strings, grouped into the bases in which they are measured."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Pauli, SparsePauliOp
from scipy import sparse

Observable: TypeAlias = str | Pauli | SparsePauliOp
"""A Pauli string such as ``"IZZ"``, with qubit 0 on the right, or a real sum of such strings."""

_String = tuple[tuple[int, str], ...]  # the qubits that a Pauli string acts on, with its letters


class MeasurementBasis(NamedTuple):
    """An axis, X, Y or Z, along which to measure each qubit.

    Attributes:
        products: The sets of qubits whose outcomes, each ±1, are multiplied and then averaged.
    """

    axes: dict[int, str]
    products: list[tuple[int, ...]]

    def rotations(self, qubits: int) -> QuantumCircuit:
        """The gates that turn each qubit's axis onto Z."""
        circuit = QuantumCircuit(qubits)
        for qubit, axis in self.axes.items():
            if axis == "Y":
                circuit.sdg(qubit)
            if axis != "Z":
                circuit.h(qubit)
        return circuit


def plan_measurements(
    observables: Iterable[Observable] | None, qubits: int
) -> tuple[list[MeasurementBasis], sparse.csr_array]:
    """The bases, and the matrix from the means of all their products to the observables' means.

    With None, the observables are Z on qubit 0, 1, and so on. Pauli strings share a basis if
    they agree on every qubit that both act on.
    """
    if observables is None:
        sums: list[dict[_String, float]] = [{((q, "Z"),): 1.0} for q in range(qubits)]
    elif not (sums := [_terms(observable, qubits) for observable in observables]):
        raise ValueError("Give at least one observable, or None for Z on each qubit.")
    groups = _commuting_groups([*dict.fromkeys(s for terms in sums for s in terms)])
    column = {string: k for k, string in enumerate(s for strings in groups for s in strings)}
    entries = [(c, k, column[s]) for k, terms in enumerate(sums) for s, c in terms.items()]
    coefficients, *places = zip(*entries, strict=True)
    matrix = sparse.csr_array((coefficients, places), (len(sums), len(column)))
    bases = [
        MeasurementBasis(dict(chain(*strings)), [tuple(dict(string)) for string in strings])
        for strings in groups
    ]
    return bases, matrix


def _commuting_groups(strings: list[_String]) -> list[list[_String]]:
    """Each string joins the first group with which it agrees on every qubit.

    Qiskit's ``group_commuting`` would choose other groups. The bases are part of a job's key, so
    the records of real machines' jobs would not be found, and their work would be paid for again.
    """
    groups: list[tuple[dict[int, str], list[_String]]] = []
    for string in strings:
        fitting = (g for g in groups if all(g[0].get(q, axis) == axis for q, axis in string))
        if (group := next(fitting, None)) is None:
            groups.append(group := ({}, []))
        group[0].update(string)
        group[1].append(string)
    return [members for _, members in groups]


def _terms(observable: Observable, qubits: int) -> dict[_String, float]:
    try:
        operator = SparsePauliOp(observable).simplify(atol=0, rtol=0)
        coefficients = operator.coeffs.astype(complex)
    except (QiskitError, TypeError, ValueError):
        raise ValueError(
            f"An observable is a Pauli string such as 'IZZ', or a SparsePauliOp with numbers for "
            f"coefficients, not {observable!r:.80}."
        ) from None
    if operator.num_qubits != qubits:
        raise ValueError(
            f"The observable {observable!r:.80} has {operator.num_qubits} qubits, and the circuit "
            f"has {qubits}. For a transpiled circuit, use its qubits from before transpiling."
        )
    if not np.isfinite(coefficients).all() or (abs(coefficients.imag) > 1e-12).any():
        raise ValueError(f"An observable needs real, finite coefficients: {observable!r:.80}.")
    return {
        tuple(zip(places, letters, strict=True)): float(coefficient.real)
        for letters, places, coefficient in operator.to_sparse_list()
    }
