"""The Hamiltonian-evolution feature map of Nader et al. (Eq. 2), and its reduced states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Statevector
from qiskit_aer.noise import NoiseModel
from torch import Tensor

from gridqml.quantum.circuits import Circuit
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.quantum.engines import Engine, make_engine
from gridqml.runtime import Stream
from gridqml.runtime.arrays import Array, to_numpy, to_tensor

MAX_COLUMNS = 12
_AMPLITUDES_AT_ONCE = 2**20


@dataclass(frozen=True)
class QuantumFeatures:
    """Random rotations, then evolution under Σ_k x_k (XX + YY + ZZ) on qubits k and k + 1.

    Attributes:
        columns: The numbers in a row. There is one qubit more.
        seed: Draws the rotations, once for all rows.
        time: How long the evolution runs.
        steps: Its Trotter steps.
        device: Where arrays are simulated. A tensor is simulated where it lies.
    """

    columns: int = 2
    seed: int = 0
    time: float = 1.0
    steps: int = 10
    device: str = "cpu"

    def __post_init__(self) -> None:
        if not 1 <= self.columns <= MAX_COLUMNS:
            raise ValueError(f"The features take 1 to {MAX_COLUMNS} columns, not {self.columns}.")
        if self.steps < 1:
            raise ValueError(f"The evolution needs 1 Trotter step or more, not {self.steps}.")
        if not np.isfinite(self.time):
            raise ValueError(f"The evolution's time must be a finite number, not {self.time}.")

    def rotations(self) -> QuantumCircuit:
        """RX, RY and RZ on each qubit, by angles uniform on [0, 2π)."""
        turns = Stream.ROTATIONS.rng(self.seed).uniform(0, 2 * np.pi, (self.columns + 1, 3))
        circuit = QuantumCircuit(self.columns + 1)
        for qubit, angles in enumerate(turns):
            for gate, angle in zip((circuit.rx, circuit.ry, circuit.rz), angles, strict=True):
                gate(angle, qubit)
        return circuit

    def circuit(self) -> Circuit:
        """The whole map, in Qiskit. A bond's RXX, RYY and RZZ are compiled to three CNOTs."""
        circuit, inputs = self.rotations(), ParameterVector("x", self.columns)
        for _ in range(self.steps):
            for k, x in enumerate(inputs):
                angle = 2 * self.time / self.steps * x - np.pi / 2
                circuit.rz(np.pi / 2, k + 1)
                circuit.cx(k + 1, k)
                circuit.rz(angle, k)
                circuit.ry(angle, k + 1)
                circuit.cx(k, k + 1)
                circuit.ry(-angle, k + 1)
                circuit.cx(k + 1, k)
                circuit.rz(-np.pi / 2, k)
        return Circuit(circuit, list(inputs), [])

    @cached_property
    def _start(self) -> Tensor:
        return torch.from_numpy(Statevector(self.rotations()).data).view(
            [2] * (self.columns + 1) + [1]
        )

    def density_matrices(self, rows: Array) -> Array:
        """Rows (rows, columns) to each qubit's reduced state (rows, qubits, 2, 2).

        A tensor gives a tensor, with gradients, and an array gives an array.
        """
        if not isinstance(rows, Tensor):
            return to_numpy(self.density_matrices(to_tensor(rows, self.device)))
        self._check(rows)
        chunks = rows.double().split(_AMPLITUDES_AT_ONCE >> self.columns + 1)
        return torch.cat([self._reduced(chunk) for chunk in chunks])

    def _reduced(self, rows: Tensor) -> Tensor:
        # XX + YY + ZZ is 2 SWAP − 1, so up to a phase a bond's three gates are cos − i sin SWAP.
        angles = (2 * self.time / self.steps * rows).T.contiguous()
        bonds = list(enumerate(zip(angles.cos() + 0j, -1j * angles.sin(), strict=True)))
        state, last = self._start.to(rows.device), self.columns  # qubit k is on axis last − k
        for k, (stay, swap) in bonds * self.steps:
            state = torch.addcmul(stay * state, swap, state.transpose(last - k, last - k - 1))
        halves = [
            state.movedim(last - k, 0).reshape(2, 2**last, len(rows)) for k in range(last + 1)
        ]
        return torch.stack([(h[:, None] * h.conj()).sum(2) for h in halves]).permute(3, 0, 1, 2)

    def __call__(self, rows: Array) -> Array:
        """(rows, columns) to ⟨X⟩, ⟨Y⟩, ⟨Z⟩ of qubit 0, then of qubit 1, ...: (rows, 3 · qubits)."""
        if not isinstance(rows, Tensor):
            return to_numpy(self(to_tensor(rows, self.device)))
        rho = self.density_matrices(rows)
        off, height = 2 * rho[..., 1, 0], (rho[..., 0, 0] - rho[..., 1, 1]).real
        return torch.stack([off.real, off.imag, height], -1).flatten(1)

    def measure(
        self,
        rows: np.ndarray,
        shots: int | None,
        seed: int,
        engine: str | Engine = "aer",
        noise_model: NoiseModel | None = None,
    ) -> np.ndarray:
        """The same features from counts: ``shots`` in each of three bases, for every row.

        An ``Engine``, such as a device's, has its own shots, so give None with one.
        """
        self._check(torch.tensor(rows))
        circuit, inputs, _ = self.circuit()
        turns = ParameterVector("turn", 2)
        circuit.ry(turns[0], circuit.qubits)
        circuit.rx(turns[1], circuit.qubits)
        bases = np.pi / 2 * np.array([[-1, 0], [0, 1], [0, 0]])  # bring X, Y or Z onto Z
        each = np.c_[np.repeat(rows, 3, axis=0), np.tile(bases, (len(rows), 1))]
        runs_on = make_engine(engine, shots, noise_model)
        run = CompiledCircuit(Circuit(circuit, [*inputs, *turns], []), runs_on)
        z, _ = run.with_backward(each[None], np.zeros((1, 0)), [Stream.FEATURE_SHOTS.rng(seed)])
        return z.reshape(len(rows), 3, -1).mT.reshape(len(rows), -1)

    def _check(self, rows: Tensor) -> None:
        if rows.ndim != 2 or rows.shape[1] != self.columns:
            raise ValueError(f"Rows must be (rows, {self.columns}), not {tuple(rows.shape)}.")
        if not rows.isfinite().all():
            raise ValueError("The rows hold a value that is not a finite number.")
