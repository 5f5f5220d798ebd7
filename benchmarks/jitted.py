"""The peers that compile with JAX. Each step is one jitted call, and waits for its result."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from timing import Job

jax.config.update("jax_enable_x64", True)

Program = Sequence[tuple[str, list[int], list[int]]]
"""Each gate's name, the places of its angles among the inputs and weights, and its qubits."""


def compiled(function: Callable, *arguments: object) -> tuple[Job, float]:
    """A call of the jitted function, and the seconds that its first one took."""
    jitted, on_device = jax.jit(function), jax.device_put(arguments)

    def job() -> object:
        return jax.block_until_ready(jitted(*on_device))

    started = time.perf_counter()
    job()
    return job, time.perf_counter() - started


def step(means: Callable, x: jax.Array, weight: jax.Array) -> list[jax.Array]:
    """⟨Z⟩, and a loss's gradient at the inputs and at the weights."""

    def loss(x: jax.Array, weight: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.mean((z := means(x, weight)) ** 2), z

    gradients, z = jax.grad(loss, (0, 1), has_aux=True)(x, weight)
    return [z, *gradients]


def pennylane(function: Callable, qubits: int) -> dict[str, Callable]:
    import pennylane as qml

    device = qml.device("default.qubit", wires=qubits)
    node = qml.QNode(function, device, interface="jax", diff_method="backprop")
    return {"PennyLane, jax.jit": partial(step, lambda x, w: jnp.stack(node(x, w), 1))}


def tensorcircuit(program: Program, qubits: int) -> dict[str, Callable]:
    """With its own ``expectation_ps``, and with every mean read from one set of probabilities."""
    import tensorcircuit as tc

    tc.set_backend("jax")
    tc.set_dtype("complex128")
    signs = 1.0 - 2 * (np.arange(2**qubits)[:, None] >> np.arange(qubits)[::-1] & 1)

    def means(read: Callable, row: jax.Array, weight: jax.Array) -> jax.Array:
        circuit, values = tc.Circuit(qubits), jnp.concatenate([row, weight])
        for name, angles, wires in program:
            getattr(circuit, name)(*wires, **({"theta": values[angles[0]]} if angles else {}))
        return read(circuit)

    readers = {
        "expectations": lambda c: jnp.stack([c.expectation_ps(z=[q]).real for q in range(qubits)]),
        "probabilities": lambda c: c.probability() @ signs,
    }
    return {
        f"TensorCircuit-NG, jax.jit, {name}": partial(
            step, jax.vmap(partial(means, read), (0, None))
        )
        for name, read in readers.items()
    }


def train_stack(
    weights: list, x: jax.Array, y: jax.Array, batches: jax.Array, rate: float, decay: float
) -> list:
    """One network's whole training as a scan, mapped over the stack."""

    def loss(weights: list, x: jax.Array, y: jax.Array) -> jax.Array:
        for k, (weight, bias) in enumerate(weights):
            x = (jax.nn.relu(x) if k else x) @ weight + bias
        return jnp.mean((x - y) ** 2)

    def one(weights: list, x: jax.Array, y: jax.Array, batches: jax.Array) -> list:
        def adam(state: tuple, rows: jax.Array) -> tuple[tuple, None]:
            weights, mean, square, count = state
            slopes = jax.grad(loss)(weights, x[rows], y[rows])
            slopes = jax.tree.map(lambda g, w: g + decay * w, slopes, weights)
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, slopes)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, slopes)
            size, correction = rate / (1 - 0.9**count), (1 - 0.999**count) ** -0.5
            weights = jax.tree.map(
                lambda w, m, v: w - size * m / (v**0.5 * correction + 1e-8), weights, mean, square
            )
            return (weights, mean, square, count + 1), None

        zeros = jax.tree.map(jnp.zeros_like, weights)
        return jax.lax.scan(adam, (weights, zeros, zeros, jnp.float32(1)), batches)[0][0]

    return jax.vmap(one)(weights, x, y, batches)
