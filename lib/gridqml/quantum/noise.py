"""The four hardware errors of Kaseb et al. (section V-C2), as Aer noise models."""

import numpy as np
from qiskit.circuit.library import RXGate, RYGate, RZGate
from qiskit_aer import noise

from gridqml.choices import check_choice

ERRORS = ("measurement", "gate imperfection", "depolarising", "amplitude damping")
_ROTATIONS = {"rx": RXGate, "ry": RYGate, "rz": RZGate}
_ONE_QUBIT = ["h", *_ROTATIONS]


def hardware_noise(error: str, level: float) -> noise.NoiseModel:
    """One error at a ``level`` from 0 to 1, on a device whose gates are H, RX, RY, RZ and CX.

    - ``measurement``: each bit is read wrongly with probability ``level``.
    - ``gate imperfection``: each rotation turns ``level`` · π too far about its own axis.
    - ``depolarising``: after each gate, its qubits are fully mixed with probability ``level``.
    - ``amplitude damping``: after each gate, each of its qubits decays from 1 to 0 with
      probability ``level``.
    """
    check_choice("error", error, ERRORS)
    if not 0 <= level <= 1:
        raise ValueError(f"The level must be from 0 to 1, not {level}.")
    model = noise.NoiseModel(basis_gates=[*_ONE_QUBIT, "cx"])
    if error == "measurement":
        model.add_all_qubit_readout_error([[1 - level, level], [level, 1 - level]])
    elif error == "gate imperfection":
        for name, gate in _ROTATIONS.items():
            too_far = noise.coherent_unitary_error(gate(level * np.pi).to_matrix())
            model.add_all_qubit_quantum_error(too_far, name)
    elif error == "depolarising":
        model.add_all_qubit_quantum_error(noise.depolarizing_error(level, 1), _ONE_QUBIT)
        model.add_all_qubit_quantum_error(noise.depolarizing_error(level, 2), "cx")
    else:
        decay = noise.amplitude_damping_error(level)
        model.add_all_qubit_quantum_error(decay, _ONE_QUBIT)
        model.add_all_qubit_quantum_error(decay.tensor(decay), "cx")
    return model
