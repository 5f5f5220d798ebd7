"""⟨Z⟩ estimated from counts, with parameter-shift gradients."""

from collections.abc import Callable

import numpy as np
import torch
from qiskit import QuantumCircuit

from gridqml.quantum.arrays import Array, ByHand, Generators, like, to_numpy
from gridqml.quantum.closed_form import ClosedForm
from gridqml.quantum.statevector import StateVector, mean_z, probabilities

Sampler = Callable[[np.ndarray, Generators], np.ndarray]
"""Angles (members, rows, angles) to estimates of ⟨Z⟩ (members, rows, qubits)."""

Gradient = Callable[[np.ndarray, np.ndarray, Generators], np.ndarray]
"""Angles, and the loss's gradient at ⟨Z⟩, to an estimate of its gradient at the angles."""

_ONE_FREQUENCY = {"rx", "ry", "rz", "p", "u", "u1", "u2", "u3", "cp", "rxx", "ryy", "rzz", "rzx"}


def measured(sample: Sampler, gradient: Gradient) -> ByHand:
    """Tie a sampler to its estimate of the gradient."""

    def run(angles: Array, generators: Generators) -> tuple[Array, Callable[[Array], Array]]:
        values = to_numpy(angles)

        def backward(factors: Array) -> Array:
            return like(gradient(values, to_numpy(factors), generators), angles)

        return like(sample(values, generators), angles), backward

    return run


def count_sampler(simulator: StateVector, shots: int) -> Sampler:
    """Draws each row's joint counts over all qubits from its exact distribution."""
    rows_at_once = max(1, 2**22 >> simulator.qubits)

    @torch.inference_mode()
    def draw(angles: np.ndarray, generators: Generators) -> np.ndarray:
        members, rows, count = angles.shape
        finite = np.isfinite(angles).all(-1, keepdims=True)  # false where training has diverged
        flat = np.where(finite, angles, 0).astype(float).reshape(members * rows, count)
        chances = simulator.measure(torch.from_numpy(flat), probabilities).numpy().clip(max=1)
        each = zip(generators, chances.reshape(members, rows, -1), strict=True)
        counts = np.concatenate([rng.multinomial(shots, p) for rng, p in each], dtype=float)
        z = mean_z(torch.from_numpy(counts)).numpy().reshape(members, rows, -1) / shots
        return np.where(finite, z, np.nan)

    def sample(angles: np.ndarray, generators: Generators) -> np.ndarray:
        members, rows, _ = angles.shape
        if members * rows <= rows_at_once:
            return draw(angles, generators)
        parts = np.array_split(angles, -(-rows // rows_at_once), axis=1)
        return np.vstack(
            [
                np.hstack([draw(part[[k]], [generators[k]]) for part in parts])
                for k in range(members)
            ]
        )

    return sample


def shift_gradient(circuit: QuantumCircuit, sample: Sampler) -> Gradient:
    """The parameter-shift rule, with every shifted circuit sampled anew, all in one call.

    ``circuit`` is lowered. A Pauli rotation takes the usual two shifts of ±π/2. Any other gate
    takes eight, which is exact for the frequencies ½, 1, 1½ and 2 of Qiskit's standard gates.
    """
    moved, shifts, weights = [], [], []
    for step in circuit.data:
        base, count = (1.0, 1) if step.name in _ONE_FREQUENCY else (0.5, 4)
        for angle in (p for p in step.params if hasattr(p, "vector")):
            for k in range(2 * count):
                phase = (2 * k + 1) * np.pi / (2 * count)
                moved.append(angle.index)
                shifts.append(phase / base)
                weights.append(base * (-1) ** k / (4 * count * np.sin(phase / 2) ** 2))
    which = np.eye(circuit.num_parameters)[moved]  # (shifts, angles)
    offsets, rule = which * np.c_[shifts], which * np.c_[weights]

    def gradient(angles: np.ndarray, factors: np.ndarray, generators: Generators) -> np.ndarray:
        members, rows, count = angles.shape
        z = sample((angles[:, :, None] + offsets).reshape(members, -1, count), generators)
        return (z.reshape(members, rows, len(rule), -1) * factors[:, :, None]).sum(-1) @ rule

    return gradient


def normal_gradient(closed_form: ClosedForm, shots: int) -> Gradient:
    """The parameter-shift estimate, drawn from a normal with its exact mean and variance."""

    def gradient(angles: np.ndarray, factors: np.ndarray, generators: Generators) -> np.ndarray:
        mean, variance = closed_form.shift_moments(angles, factors)
        noise = np.stack([rng.standard_normal(angles.shape[1:]) for rng in generators])
        return mean + np.sqrt(variance / shots) * noise

    return gradient
