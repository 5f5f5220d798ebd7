# ---
# jupyter:
#   gridqml:
#     cost: 4
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: gridqml,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Quantum linear solvers
#
# A power flow spends most of its time on linear equations, and a quantum computer is said to solve those exponentially faster. Could it beat a laptop on a real grid? We build the algorithm of Harrow, Hassidim and Lloyd (HHL) from gates, rerun a published demonstration, and then count what the speed-up leaves out.

# %% tags=["hide-input"]
import timeit
from collections.abc import Callable
from functools import partial
from itertools import chain

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit.library import QFTGate, StatePreparation, UCRYGate
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_aer import AerSimulator
from scipy import linalg, sparse, stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.sparse.linalg import LinearOperator, cg, eigsh, splu

from gridqml.grid import Grid, base_cases, load_grid, solve
from gridqml.parameters import (
    Count,
    Duration,
    Network,
    Networks,
    Rate,
    Seed,
    SeedCount,
    check,
    draw_seeds,
)
from gridqml.report import (
    COLOURS,
    Claim,
    Interval,
    about,
    declare,
    duration,
    escape,
    interval,
    lines,
    literal,
    number,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_table,
    show_verdict,
    use_style,
)
from gridqml.runtime import Stream

# %% tags=["parameters"]
network: Network = "case14"  # your grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 8  # independent repeats
accuracy: Rate = 0.01  # the error that a quantum answer may have, as a share of its size
gate_seconds: Duration = 1e-6  # for one layer of error-corrected gates
gate_grids: Networks = ["4-bus", "case14", "33-bus"]  # whose circuits we build, where they fit
n_grids: Count = 15  # how many of the 15 grids, from 4 to 9,241 buses, show how the costs grow

# %% tags=["hide-input"]
parameters = check(globals())
use_style({
    "Textbook HHL": "purple", "Ideal quantum, all angles": "vermilion",
    "Ideal quantum, one number": "orange", "Sparse LU": "black", "Conjugate gradients": "blue",
    "LU, reused": "grey",
})  # fmt: skip
seeds = draw_seeds(seed, n_seeds)

# %% [markdown]
# ## Every step is a linear system
#
# A *power flow* finds the voltage at every *bus*, or node, of a grid. Each usual method comes down to solving $A x = b$ for $x$:
#
# - The **DC power flow** keeps only the angles $\theta$ of the voltages. The power on a line is its *susceptance*, one over its reactance, times the difference of the angles at its ends. Summing at each bus gives $B \theta = P$, for the powers $P$ that the buses inject.
# - The **fast-decoupled** method repeats such a step for the angles, and one with a similar matrix $B''$ for the magnitudes, until the powers balance.
# - [**Newton's method**](01_power_flow.ipynb#newtonraphson) solves with the Jacobian, which is not symmetric and changes at every step.
#
# One number says how hard a system is for a quantum computer. The *condition number* $\kappa$ is the most that $A$ stretches any vector, divided by the least. For a symmetric matrix that is the ratio of its largest eigenvalue to its smallest, in size.


# %%
def dc_system(grid: Grid) -> tuple[sparse.csc_array, np.ndarray]:
    """B and P, without the slack bus, whose angle is the reference."""
    if (equations := grid.equations) is None:
        raise ValueError(f"Only pandapower can model {grid.name!r}, so it has no matrices here.")
    free, voltage = np.s_[: equations.n_free], equations.base[:, 0]
    power = (voltage * (equations.admittance @ voltage).conj()).real
    return equations.susceptance[free, free].tocsc(), power[free]


def condition(a: sparse.csc_array) -> float:
    """κ, from the largest eigenvalues of AᵀA and of its inverse."""
    if a.shape[0] < 100:
        return np.linalg.cond(a.toarray())
    lu, start = splu(a.tocsc()), np.cos(np.arange(a.shape[0]))
    inverse = LinearOperator(a.shape, lambda v: lu.solve(lu.solve(v, "T")), dtype=float)
    return np.prod([eigsh(m, 1, v0=start, tol=1e-5)[0] for m in (a.T @ a, inverse)]) ** 0.5


# %% tags=["hide-input"]
grid = load_grid(network)
matrix, power = dc_system(grid)
loads = np.s_[: grid.equations.n_pq]
systems = {
    "DC, and fast-decoupled for the angles": matrix,
    "Fast-decoupled for the magnitudes": -grid.equations.admittance[loads, loads].imag,
    "Newton": grid.equations.base_jacobian(),
}
table = [(k, a.shape[0], a.nnz / a.shape[0], condition(a)) for k, a in systems.items() if a.nnz]
show_table(
    pd.DataFrame(table, columns=["Method", "Unknowns", "Entries in a row", "Condition number"]),
    "systems",
    f"The linear systems of **{escape(grid.name)}**. A bus has few neighbours, so they are *sparse*: "
    "most entries are zero.",
)

# %% [markdown]
# ## HHL, stage by stage
#
# The state of $n$ qubits is a list of $2^n$ numbers, its *amplitudes*, so 14 qubits can hold the 9,241 powers of the European grid. That is the source of the exponential claim.
#
# Write $b$ as a sum of the eigenvectors of $A$. To solve is to divide each part by its eigenvalue $\lambda$. HHL does that to all parts at once, on three groups of qubits:
#
# 1. **Load** $b$, scaled to a length of 1, into the amplitudes of the *system* qubits.
# 2. **Estimate the phase.** The gate $e^{iAt}$ turns each eigenvector's phase at the rate $\lambda$, much as a phasor turns at its frequency. The $k$ qubits of the *clock* apply it for every time from 0 to $2^k - 1$. A Fourier transform then leaves the frequency in the clock, as a whole number $j$ of *ticks*.
# 3. **Divide.** Turn a *flag* qubit so that its amplitude for 1 is $1/j$.
# 4. **Undo** stage 2, which resets the clock.
# 5. **Keep** the runs in which the flag reads 1 and the clock 0. In those, the system's amplitudes are proportional to $x$.
#
# The matrix must be symmetric. If it is not, we solve a symmetric one of twice the size, whose lower half gives $x$:
#
# $$
# \begin{pmatrix} 0 & A \\ A^\top & 0 \end{pmatrix} \begin{pmatrix} 0 \\ x \end{pmatrix} = \begin{pmatrix} b \\ 0 \end{pmatrix} .
# $$
#
# That matrix is *indefinite*: it has negative eigenvalues, as does the DC matrix of a grid with series capacitors. Then the upper half of the clock stands for the negative ticks.


# %%
def prepare(a: np.ndarray, b: np.ndarray, clock: int, top: float | None = None) -> tuple:
    """Eigenvectors, eigenvalues in ticks, b, each tick's 1/j, and the factor from amplitudes to x.

    The largest eigenvalue falls on the tick ``top``. By default that is three quarters of the way
    up, or it would leak round the clock to the first ticks, where 1/j is large.
    """
    if not np.allclose(a, a.T, atol=1e-12 * abs(a).max(), rtol=0):
        a, b = np.block([[0 * a, a], [a.T, 0 * a]]), np.r_[b, 0 * b]
    values, vectors = np.linalg.eigh(a)
    ticks = np.arange(2**clock) if values[0] > 0 else np.fft.fftfreq(2**clock, 2.0**-clock)
    scale = (top or 0.75 * ticks.max()) / abs(values).max()
    inverse = np.r_[0, 1 / ticks[1:]]
    return vectors, scale * values, b / np.linalg.norm(b), inverse, scale * np.linalg.norm(b)


def hhl_circuit(
    vectors: np.ndarray, phases: np.ndarray, b: np.ndarray, inverse: np.ndarray
) -> QuantumCircuit:
    system = QuantumRegister(max(2, (len(b) - 1).bit_length()), "system")
    clock, flag = (
        QuantumRegister(len(inverse).bit_length() - 1, "clock"),
        QuantumRegister(1, "flag"),
    )
    spare = 2**system.size - len(b)  # amplitudes that stay at zero

    estimate = QuantumCircuit(system, clock)
    estimate.h(clock)
    for k, qubit in enumerate(clock):  # if this qubit is 1, evolve for a time of 2**k
        turn = (vectors * np.exp(2j * np.pi * phases * 2**k / len(inverse))) @ vectors.T
        estimate.unitary(
            linalg.block_diag(np.eye(2**system.size), turn, np.eye(spare)), [*system, qubit]
        )
    estimate.append(QFTGate(clock.size).inverse(), clock)

    circuit = QuantumCircuit(system, clock, flag)
    circuit.append(StatePreparation(np.pad(b, (0, spare))), system)
    circuit.append(estimate.to_gate(), [*system, *clock])
    circuit.append(UCRYGate(list(2 * np.arcsin(inverse))), [*flag, *clock])
    circuit.append(estimate.inverse().to_gate(), [*system, *clock])
    return circuit


def by_gates(
    vectors: np.ndarray, phases: np.ndarray, b: np.ndarray, inverse: np.ndarray
) -> np.ndarray:
    """The system's amplitudes where the flag is 1 and the clock 0, from Qiskit's simulator, Aer."""
    aer = AerSimulator(method="statevector")
    circuit = transpile(hhl_circuit(vectors, phases, b, inverse), aer, optimization_level=0)
    circuit.save_statevector()
    state = aer.run(circuit).result().get_statevector().data
    return state[len(state) // 2 :][: len(b)].real


# %% tags=["hide-input"]
small = load_grid("4-bus")
a4, b4 = dc_system(small)
diagram = hhl_circuit(*prepare(a4.toarray(), b4, 3)[:4])
drawn = diagram.copy_empty_like()
for step, label in zip(
    diagram.data, ["1. Load b", "2. Estimate", "3. Divide", "4. Undo"], strict=True
):
    drawn.append(
        QuantumCircuit(len(step.qubits)).to_gate(label=label),
        sorted(step.qubits, key=diagram.qubits.index),
    )
show_figure(
    drawn.draw("mpl", style="bw", scale=0.62),
    "circuit",
    "The stages of HHL for the three unknown angles of the 4-bus system, with a clock of three qubits. "
    "Each line is a qubit, time runs to the right, and a box is a group of gates.",
)

# %% [markdown]
# ### The same without gates
#
# An eigenvalue of $\varphi$ ticks seldom is a whole number. The Fourier transform then spreads it over the nearby ticks, as a spectrum analyser smears a frequency that falls between two of its bins. With $T = 2^k$ ticks, tick $j$ gets the share
#
# $$
# w_j = \left( \frac{\sin \pi (\varphi - j)}{T \sin \left( \pi (\varphi - j) / T \right)} \right)^2 .
# $$
#
# So HHL multiplies that eigenvector by $\sum_j w_j / j$, in place of $1/\varphi$. This closed form is far quicker to compute than the gates, and we use it for every sweep.


# %%
def by_formula(
    vectors: np.ndarray, phases: np.ndarray, b: np.ndarray, inverse: np.ndarray
) -> np.ndarray:
    count = len(inverse)

    def gain(phase: float) -> float:
        off = (phase - np.arange(count) + count / 2) % count - count / 2  # the clock goes round
        return (np.sinc(off) / np.sinc(off / count)) ** 2 @ inverse

    return vectors @ ([gain(phase) for phase in phases] * (b @ vectors)).T


def hhl(
    a: np.ndarray, b: np.ndarray, clock: int, run: Callable = by_formula, top: float | None = None
) -> np.ndarray:
    """HHL's answer to A x = b."""
    *problem, factor = prepare(a.toarray() if sparse.issparse(a) else a, b, clock, top)
    return factor * run(*problem)[-len(b) :]


def error(x: np.ndarray, truth: np.ndarray) -> float:
    return np.linalg.norm(x - truth) / np.linalg.norm(truth)


# %% [markdown]
# Now we put the gates inside a power flow. Our `solve` takes any function for Newton's linear step. That step need not be exact, because the next one corrects it.

# %%
p_mw, q_mvar, *_ = base_cases(small)
on_aer = partial(hhl, clock=6, run=by_gates)
quantum = solve(small, p_mw, q_mvar, method="newton", linear_solver=on_aer)
usual = solve(small, p_mw, q_mvar, method="newton")
assert np.allclose(quantum.vm_pu, usual.vm_pu, atol=1e-9, rtol=0)
assert np.allclose(quantum.va_degree, usual.va_degree, atol=1e-7, rtol=0)

jacobian, right = small.equations.base_jacobian(), np.arange(1.0, 7)
gap = error(on_aer(jacobian, right), hhl(jacobian, right, 6))
assert gap < 1e-10

# %% tags=["hide-input"]
say(
    f"On the 4-bus system the gates reach our solver's voltages in {quantum.iterations[0]} steps, where "
    f"exact steps take {usual.iterations[0]}. They differ from the closed form by {about(gap)}."
)

# %% [markdown]
# ### How long a clock?
#
# The largest eigenvalue must fit on the clock, and the smallest must reach its first tick. That takes at least $\kappa$ ticks, and each tick is one use of $e^{iAt}$. So a clock qubit more doubles the circuit's work.

# %% tags=["hide-input"]
MOST_SHARES, MOST_QUBITS = 2**25, 19  # what the closed form, and the gates, can do in seconds
sweep, table = [], []
for own in {g.name: g for g in [*map(load_grid, gate_grids), grid]}.values():
    a, b = dc_system(own)
    truth, kappa, enough = splu(a).solve(b), condition(a), None
    for k in range(2, min(int(np.log2(kappa)) + 8, int(np.log2(MOST_SHARES / len(b))) + 1)):
        if len(b) < 500:
            sweep.append((own.name, k, 2**k / kappa, max(error(hhl(a, b, k), truth), 1e-16)))
            enough = enough or (k if sweep[-1][-1] < accuracy else None)
    row = [own.name, kappa, enough, None, None]
    if enough and len(b) <= 32 and (len(b) - 1).bit_length() + enough < MOST_QUBITS:
        problem, started = prepare(a.toarray(), b, enough)[:4], timeit.default_timer()
        assert abs(by_gates(*problem) - by_formula(*problem)).max() < 1e-10
        seconds = timeit.default_timer() - started
        gates = transpile(hhl_circuit(*problem), basis_gates=["u", "cx"], optimization_level=1)
        row[3:] = gates.count_ops().get("cx", 0), seconds
    table.append(row)
sweep = pd.DataFrame(sweep, columns=["grid", "clock_qubits", "ticks_over_kappa", "error"])
figure, ax = plt.subplots(figsize=(6.8, 3.1))
for name, rows in sweep.groupby("grid", sort=False):
    ax.loglog(rows.ticks_over_kappa, 100 * rows.error, "o-", label=literal(name))
ax.axhline(100 * accuracy, color="0.3", linestyle=":")
ax.set(xlabel="Ticks of the clock ÷ condition number", ylabel="Error of the angles (%)")
figure.legend(loc="outside right center")
show_figure(
    figure,
    "clock",
    "The error of one HHL solve of the DC power flow. Each dot adds a qubit to the clock, and the dotted "
    f"line is {100 * accuracy:g}%.",
    sweep,
)
show_table(
    pd.DataFrame(
        table, columns=["Grid", "Condition number", "Clock qubits", "CX gates", "Simulated in (s)"]
    ),
    "gates",
    f"The shortest clock that gives {100 * accuracy:g}%, and the two-qubit (CX) gates of that circuit."
    + " A dash means too large to simulate here." * any(None in row for row in table),
    formats={"CX gates": number, "Simulated in (s)": about},
)

# %% [markdown]
# Nothing works until the ticks reach $\kappa$. After that the error falls unevenly, since it depends on how near the smallest eigenvalues happen to lie to a tick. A short clock can thus be lucky.
#
# These gate counts say nothing about large grids. We computed each $e^{iAt}$ classically, as a dense matrix, which is more work than solving the system. A real machine would build it from the sparse entries.
#
# ## The published demonstration
#
# [Feng, Zhou and Zhang](https://arxiv.org/abs/2104.04888) ran a fast-decoupled power flow on five buses, with a simulated HHL and four clock qubits. **We could not open their paper, so all its values here are second hand.** They come from [a public reproduction](https://github.com/TravisCao/quantum-power-flow), which transcribes its table.
#
# The grid is two triangles that share the slack bus. The paper omits the lines' impedances. The reproduction found that one impedance for all six fits the printed voltages, and we infer it in the same way. Each seed redraws those voltages within their rounding.

# %% tags=["claims"]
feng = partial(Claim, source="Feng et al., second hand", family="linear-solvers", log=False)
claims = [
    feng("qpf-first-step", claim="HHL's first iteration gives the voltages in Table I", statistic="Largest difference (pu or radians)", paper_value=0, tolerance=2e-4, value_from="ours"),
    feng("qpf-steps", claim="The quantum power flow converges in six iterations", statistic="Iterations", paper_value=6, tolerance=0.5, value_from="derived", uninformative="As far as we know the paper does not claim it: six is only the number of rows in its table."),
    feng("qpf-stressed", claim="Near voltage collapse it still converges, in 34 iterations", statistic="Iterations", paper_value=34, tolerance=3),
    feng("qpf-clock", claim="An accurate solve takes four clock qubits", statistic="Fewest clock qubits for an error under 0.1%", paper_value=4, tolerance=0.5),
]  # fmt: skip
declare(claims)

# %%
LINES = np.array([(0, 4), (0, 1), (1, 4), (2, 4), (2, 3), (3, 4)])  # the slack is the last bus
NORMAL = np.array([-0.55 - 0.2j, -0.55 - 0.18j, -0.95 - 0.01j, 0.2 + 0.2j])  # injected, in pu
STRESSED = np.r_[-2.2 - 0.8j, NORMAL[1:]]
PRINTED = np.array([  # magnitudes and angles at buses 3 and 4, after steps 1, 2, 3 and 6
    [1.0141, 1.0282, -0.1143, -0.0368], [0.9946, 1.0181, -0.1139, -0.0340],
    [0.9950, 1.0183, -0.1144, -0.0393], [0.9948, 1.0182, -0.1144, -0.0393],
])  # fmt: skip


def admittance(of_lines: np.ndarray) -> np.ndarray:
    ends = np.eye(5)[LINES[:, 0]] - np.eye(5)[LINES[:, 1]]
    return (ends.T * of_lines) @ ends


def inferred(each: int) -> complex:
    """The lines' one admittance that best explains the last printed voltages."""
    last = PRINTED[-1] + Stream.LINEAR_SOLVERS.rng(each).uniform(-5e-5, 5e-5, 4)
    v = np.r_[0, 0, last[:2] * np.exp(1j * last[2:]), 1.002]
    return np.linalg.lstsq((v.conj() * (admittance(1) @ v))[2:4, None], NORMAL[2:].conj())[0][0]


def fast_decoupled(y: np.ndarray, injected: np.ndarray, linear: Callable) -> np.ndarray:
    """Magnitudes and angles after each step, until the powers balance to 1e-5 pu."""
    vm, va, steps = np.r_[1, 1, 1, 1, 1.002], np.zeros(5), []
    while len(steps) < 200:
        v = vm * np.exp(1j * va)
        left = injected - (v * (y @ v).conj())[:4]
        if abs(np.r_[left.real, left.imag]).max() < 1e-5:
            break
        va[:4] += linear(-y.imag[:4, :4], left.real / vm[:4]) / vm[:4]
        vm[:4] += linear(-y.imag[:4, :4], left.imag / vm[:4])
        steps.append(np.r_[vm[2:4], va[2:4]])
    return np.array(steps)


five_bus, four_qubits = (
    [admittance(inferred(each)) for each in seeds],
    partial(hhl, clock=4, top=15),
)
steps = fast_decoupled(five_bus[0], NORMAL, partial(four_qubits, run=by_gates))
assert np.allclose(steps, fast_decoupled(five_bus[0], NORMAL, np.linalg.solve), atol=1e-10, rtol=0)

# %% tags=["hide-input"]
ours = steps[[0, 1, 2, -1]]
table = [
    (step, *(f"{a:.4f} / {b:.4f}".replace("-", "−") for a, b in zip(x, y, strict=True)))
    for step, x, y in zip(["First", "Second", "Third", "Last"], ours, PRINTED, strict=True)
]
show_table(
    pd.DataFrame(
        table, columns=["Step", "Voltage, bus 3", "Voltage, bus 4", "Angle, bus 3", "Angle, bus 4"]
    ),
    "feng",
    "Each cell is ours / the paper's, in pu and radians. The last row gave us the "
    "impedance, so it proves nothing. The reproduction takes the second step's last angle for a misprint.",
)


def fewest_qubits(y: np.ndarray, top: Callable) -> int:
    a, b = -y.imag[:4, :4], NORMAL.real
    return next(
        k for k in range(2, 20) if error(hhl(a, b, k, top=top(2**k)), np.linalg.solve(a, b)) < 1e-3
    )


runs = [fast_decoupled(y, NORMAL, four_qubits) for y in five_bus]
stressed = [len(fast_decoupled(y, STRESSED, four_qubits)) for y in five_bus]
show_verdict(claims[0], [abs(run[0] - PRINTED[0]).max() for run in runs], parameters)
show_verdict(claims[1], list(map(len, runs)), parameters)
show_verdict(
    claims[2], stressed, parameters, note="We allow three either way, since the lines are inferred."
)
_ = show_verdict(
    claims[3],
    [fewest_qubits(y, lambda ticks: 15 / 16 * ticks) for y in five_bus],
    parameters,
    {
        "the largest eigenvalue on the last tick": [
            fewest_qubits(y, lambda ticks: ticks - 1) for y in five_bus
        ]
    },
    note="That depends on how the matrix is scaled. Like the reproduction, we put its largest eigenvalue at 15/16 of a full turn of the clock.",
)

# %% [markdown]
# ### Why four qubits are exact there
#
# With equal lines, each triangle has two eigenvalues, of once and three times a line's susceptance. A clock whose last tick is 15 puts them exactly on 5 and 15, so nothing leaks. Let us make the lines differ.


# %%
def with_unequal_lines(each: int, spread: float) -> tuple:
    factors = 1 + spread / 100 * Stream.LINEAR_SOLVERS.rng(each, 1).uniform(-1, 1, 6)
    y = admittance(inferred(each) / factors)
    a, b = -y.imag[:4, :4], NORMAL.real
    wrong = 100 * error(four_qubits(a, b), np.linalg.solve(a, b))
    extra = len(fast_decoupled(y, NORMAL, four_qubits)) - len(
        fast_decoupled(y, NORMAL, np.linalg.solve)
    )
    return each, spread, wrong, extra, *prepare(a, b, 4, top=15)[1]


unequal = [with_unequal_lines(each, spread) for each in seeds for spread in (0, 1, 3, 10, 30, 50)]

# %% tags=["hide-input"]
ticks = [f"eigenvalue_{k}" for k in range(4)]
unequal = pd.DataFrame(unequal, columns=["seed", "spread", "error", "extra_steps", *ticks])
figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 2.9))
shown = unequal[unequal.seed == seeds[0]]
left.plot(shown[ticks], range(len(shown)), "o", color="0.2", alpha=0.6)
left.set_yticks(range(len(shown)), [f"±{each}%" for each in shown.spread])
left.set(
    xticks=range(0, 16, 5),
    xlabel="Eigenvalues (ticks of the clock)",
    ylabel="Lines differ by up to",
)
lines(right, unequal.assign(model="HHL"), "spread", "error", log=False)
right.set(xlabel="Lines differ by up to (%)", ylabel="Error of one solve (%)")
show_figure(
    figure,
    "unequal",
    "Left, the four eigenvalues of the five-bus matrix in one seed. Right, HHL's error with four clock "
    "qubits, with a 95% band over seeds.",
    unequal,
)
uneven = unequal[unequal.spread == 30]
say(
    f"With lines that differ by up to 30%, a solve is out by {interval(uneven.error)}%, where equal lines "
    f"give {about(unequal[unequal.spread == 0].error.max())}%. The power flow corrects that itself, with "
    f"{uneven.extra_steps.mean():.1f} more steps on average than exact solves need. So the demonstration "
    "shows that HHL can serve in a power flow, and its exactness belongs to that one grid."
)

# %% [markdown]
# ## What the speed-up leaves out
#
# So far we read the amplitudes out of a simulator. A machine does not show them. It pays four more costs.
#
# **The condition number.** One run uses $e^{iAt}$ about $2\kappa$ times at the least, since the clock is set and then undone.
#
# **The chance of success.** The flag reads 1 with a chance $p$, the squared length of the kept amplitudes. That is as little as $1/\kappa^2$ if $b$ lies along the largest eigenvalues.
#
# **Loading.** A general $b$ of $N$ numbers takes about $N$ gates, in every run.
#
# **Reading out.** A run gives one bus's number, drawn with the square of its amplitude $a_i$. Squares have no sign, and an angle needs its sign and its scale. So we use one more qubit to interfere the result with a known state whose amplitudes are all $r = 1/\sqrt{N}$. Its two outcomes at bus $i$ have the chances $(a_i \pm r)^2/4$, and their difference is $a_i r$.
#
# From $S$ runs, or *shots*, each $a_i$ then has a variance of about $1/(2S)$. All $N$ together must be within a share $\varepsilon$ of the length $\sqrt{p}$, and so
#
# $$
# S \approx \frac{N}{2 p \varepsilon^2} .
# $$
#
# The $N$ that the qubits saved is back.


# %%
def shots_for(amplitudes: np.ndarray, share: float) -> float:
    return len(amplitudes) / (2 * (amplitudes @ amplitudes) * share**2)


def measured(amplitudes: np.ndarray, shots: float, rng: np.random.Generator) -> np.ndarray:
    """The amplitudes, with their signs and their length, from counts alone."""
    r = len(amplitudes) ** -0.5
    chances = (np.r_[amplitudes + r, amplitudes - r] / 2) ** 2
    plus, minus = rng.multinomial(round(shots), [*chances, 0])[:-1].reshape(2, -1)  # the rest fail
    return (plus - minus) / round(shots) / r


rng = Stream.LINEAR_SOLVERS.rng(seed, 2)
kept = by_formula(*prepare(a4.toarray(), b4, 7)[:4])
errors = [error(measured(kept, shots_for(kept, 0.01), rng), kept) for _ in range(400)]
assert np.isclose(np.mean(np.square(errors)) ** 0.5, 0.01, rtol=0.1)

# %% [markdown]
# ### Three ways to help it
#
# **Precondition.** Dividing each row and column by the root of its diagonal entry costs nothing, and often lowers $\kappa$. A stronger choice is the grid's *spanning tree*: its strongest lines, without any loops, whose equations are easy to solve. On a radial feeder that is the whole grid, and $\kappa$ falls to 1. But a circuit would have to apply it too, so we use it only in the next section's ideal machine.
#
# **Refine.** A rough answer leaves a residual $b - Ax$, which a classical computer finds exactly. Solving for the residual and adding the result shrinks the error by a like factor each time. So a short clock and few shots can reach any accuracy.
#
# **Ask for one number** in place of all the angles. That removes the $N$ from the read-out, but the error is then a share of the *whole* answer's length. So it suits a sum over the grid, such as the losses. One line's flow is a tiny part of the whole, and costs more the larger the grid is.


# %%
def scaled(a: sparse.csc_array, b: np.ndarray) -> tuple[sparse.csc_array, np.ndarray]:
    """The system with ones on its diagonal, if that lowers its condition number."""
    d = sparse.diags_array(abs(a.diagonal()).clip(1e-12) ** -0.5)
    return min([(a, b), ((d @ a @ d).tocsc(), d @ b)], key=lambda system: condition(system[0]))


def refine(
    a: sparse.csc_array, b: np.ndarray, clock: int, share: float, rng: np.random.Generator
) -> list[tuple]:
    """The error, and the shots so far, after each solve that is read to within ``share``."""
    vectors, phases, _, inverse, factor = prepare(a.toarray(), b, clock)
    action = by_formula(vectors, phases, np.eye(len(b)), inverse)  # on any right-hand side
    x, truth, total, history = 0 * b, splu(a).solve(b), 0, []
    while len(history) < 40 and error(x, truth) > 1e-8:
        size = np.linalg.norm(residual := b - a @ x)
        amplitudes = action @ residual / size
        total += (shots := shots_for(amplitudes, share))
        x = x + factor / np.linalg.norm(b) * size * measured(amplitudes, shots, rng)
        history.append((error(x, truth), total, amplitudes @ amplitudes))
    return history


# %% tags=["hide-input"]
fits = len(power) < 500 and len(power) * condition(scaled(matrix, power)[0]) < MOST_SHARES / 4
studied = grid if fits else load_grid("case118")
table = []
for name, (a, b) in {
    "As it is": dc_system(studied),
    "Preconditioned": scaled(*dc_system(studied)),
}.items():
    k = int(np.log2(kappa := condition(a))) + 2
    if len(b) * 2**k > 4 * MOST_SHARES:
        continue
    runs = [refine(a, b, k, 0.3, Stream.LINEAR_SOLVERS.rng(each, 3)) for each in seeds]
    solves, shots = np.median([(len(run), run[-1][1]) for run in runs], axis=0)
    chances = runs[0][0][2], np.median([step[2] for run in runs for step in run[1:]])
    table.append((name, kappa, k, *chances, solves, shots, np.median([run[-1][0] for run in runs])))
columns = [
    "System",
    "Condition number",
    "Clock qubits",
    "Share of runs kept, first solve",
    "… later solves",
    "Solves",
    "Shots",
    "Final error",
]
show_table(
    pd.DataFrame(table, columns=columns),
    "refinement",
    f"Refining the DC power flow of **{escape(studied.name)}** to an error of 10⁻⁸, from counts alone, as "
    "medians over seeds. Each solve is measured to within 30%. "
    + "Your grid is too large to simulate so."
    * (not fits),
)
if np.median([run[-1][0] for run in runs]) <= 1e-8:
    say(
        f"Refinement gets there with {about(shots)} shots, where a single solve of the same accuracy would need "
        f"about {about(len(b) / (2 * chances[0] * 1e-16))}. A residual lies mostly along the large eigenvalues, so in the "
        "later solves the flag seldom reads 1, and those cost most."
    )
else:
    say(
        "Refinement did not get there in 40 solves. This matrix needs a longer clock, or more shots."
    )

# %% [markdown]
# ### VQLS: trading the clock for training
#
# The *variational quantum linear solver* (VQLS) needs no clock. It trains a short circuit until its state $\psi$ makes $A\psi$ parallel to $b$, by maximising
#
# $$
# \frac{(b^\top A \psi)^2}{\psi^\top A^2 \psi} .
# $$
#
# A machine cannot measure a matrix as a whole. It splits $A$ and $A^2$ into sums of *Pauli terms*, simple matrices that it can measure, and runs a circuit for each term. A gradient runs them again with each angle shifted, which is the [parameter-shift rule](05_shots_and_noise.ipynb). We count them all, on the smallest system.


# %%
def state(angles: np.ndarray) -> np.ndarray:
    """What the circuit below makes. It can reach any real state of two qubits."""
    turns = np.array([angles[0], angles[1] + angles[2], np.pi - angles[1] + angles[2]])
    c, s = np.cos(turns / 2), np.sin(turns / 2)
    return np.array([c[0] * c[1], c[0] * s[1], s[0] * c[2], s[0] * s[2]])


circuit = QuantumCircuit(2)
circuit.ry(0.3, 1)
circuit.ry(0.5, 0)
circuit.cx(1, 0)
circuit.ry(0.9, 0)
assert np.allclose(Statevector(circuit).data, state(np.array([0.3, 0.5, 0.9])))


def vqls(
    a: np.ndarray, b: np.ndarray, shots: int, rng: np.random.Generator, steps: int = 100
) -> tuple:
    """The trained state, and how many circuits that took."""
    splits = [SparsePauliOp.from_operator(m) for m in (a, a @ a)]
    terms = [(split.coeffs.real, split.paulis.to_matrix(array=True).real) for split in splits]

    def mean(k: int, angles: np.ndarray) -> float:
        """bᵀAψ for k = 0, and ψᵀA²ψ for k = 1, from the counts of each term."""
        psi = state(angles)
        chances = (1 + (psi if k else b) @ terms[k][1] @ psi).clip(0, 2) / 2
        return terms[k][0] @ (2 * rng.binomial(shots, chances) / shots - 1)

    angles, velocity, shifts = (
        np.array([1, 1, 0]) * np.pi / 2,
        0,
        np.pi * np.eye(3),
    )  # from equal amplitudes
    for k in range(steps):
        ratio = mean(0, angles) / max(mean(1, angles), 0.01)
        by_top = np.array([mean(0, angles + d) for d in shifts]) / 2
        by_bottom = (
            np.array([mean(1, angles + d / 2) - mean(1, angles - d / 2) for d in shifts]) / 2
        )
        velocity = 0.8 * velocity + np.clip(2 * ratio * by_top - ratio**2 * by_bottom, -1, 1)
        angles = angles + 0.3 * (1 - k / steps) * velocity
    return state(angles), steps * (4 * len(splits[0]) + 7 * len(splits[1]))


# %% tags=["hide-input"]
largest = np.linalg.norm(a4.toarray(), 2)
a, b = linalg.block_diag(a4.toarray() / largest, 1), np.r_[b4, 0] / np.linalg.norm(b4)
truth, table = np.linalg.solve(a, b), []
for shots in (10**2, 10**4, 10**6):
    found = [vqls(a, b, shots, Stream.LINEAR_SOLVERS.rng(each, 4)) for each in seeds]
    wrong = interval([100 * error(psi * (psi @ truth), truth) for psi, _ in found])
    table.append((shots, found[0][1], shots * found[0][1], wrong))
show_table(
    pd.DataFrame(table, columns=["Shots of each circuit", "Circuits", "Shots in all", "Error (%)"]),
    "vqls",
    "VQLS on the three unknown angles of the 4-bus system, with 95% intervals over seeds. We give it the "
    "answer's sign and scale for nothing.",
    formats=number,
)

# %% [markdown]
# That is the price of three unknowns, with one plain optimiser. The terms grow in number with the grid, and nothing promises that training finds the answer. So for large grids we follow the solvers that come with guarantees.
#
# ## On real grids
#
# Now we time the classical solvers, and set them beside the least time that an error-corrected machine would need. **Sparse LU** factorises the matrix, as power-flow programs do. With the same lines and new loads, the factors are **reused**. **Conjugate gradients** need only products with the matrix. They get the spanning tree too, and stop at the `accuracy` that we ask of the quantum side, by default 1%.
#
# The **textbook HHL** is the one above, with its diagonal scaled and as if every run succeeded: $S$ shots, each with $2\kappa$ steps of the clock. The **ideal** solver gets all of these gifts:
#
# - Loading the matrix and the powers is free, and every run succeeds.
# - The better of the two preconditioners is free too, although we have no circuit for the tree.
# - A run uses the preconditioned matrix only $\sqrt{\kappa}$ times. [Orsucci and Dunjko](https://arxiv.org/abs/2101.11868) show that $\kappa$ is needed in general, and that some positive definite matrices need only $\sqrt{\kappa}$. We grant that to all.
# - Each use takes $\log_2 N$ layers of gates, just enough to address a bus. Each layer takes `gate_seconds`, by default a microsecond.
# - All $N$ angles take only $N$ runs, whatever the accuracy. One grid-wide number takes $1/\varepsilon$ runs, as with *amplitude estimation*, which improves on the $1/\varepsilon^2$ of plain shots.
#
# Its time is a lower bound under those assumptions, for one machine. It is not a theorem about every quantum algorithm.


# %%
def spanning_tree(a: sparse.csc_array) -> sparse.csc_array:
    """The DC matrix of the strongest lines that join every bus to the slack, with no loops."""
    to_slack = sparse.csr_array(
        abs(a.sum(1))[:, None] * (abs(a.sum(1)) > 1e-9 * abs(a).sum(1))[:, None]
    )
    weights = sparse.triu(abs(sparse.block_array([[a, to_slack], [to_slack.T, None]])), 1, "csr")
    weights.indices, weights.indptr = weights.indices.astype("i"), weights.indptr.astype("i")
    tree = -minimum_spanning_tree(-weights)
    return (sparse.diags_array((tree + tree.T).sum(1)) - tree - tree.T).tocsc()[:-1, :-1]


def tree_condition(a: sparse.csc_array, tree: sparse.csc_array) -> float:
    if a.shape[0] < 100:
        values = abs(linalg.eigvalsh(a.toarray(), tree.toarray()))
    else:  # the largest eigenvalue, and the one nearest to zero
        options = {"v0": np.cos(np.arange(a.shape[0])), "tol": 1e-3}
        values = abs(np.ravel([eigsh(a, 1, tree, sigma, **options)[0] for sigma in (None, 0)]))
    return values.max() / values.min()


def quantum_seconds(unknowns: float, scaled_kappa: float, best_kappa: float) -> dict[str, float]:
    use = np.log2(max(unknowns, 2)) * gate_seconds
    return {
        "Textbook HHL": unknowns / (2 * accuracy**2) * 2 * scaled_kappa * use,
        "Ideal quantum, all angles": unknowns * best_kappa**0.5 * use,
        "Ideal quantum, one number": min(unknowns, 1 / accuracy) * best_kappa**0.5 * use,
    }


def classical_work(
    a: sparse.csc_array, b: np.ndarray, tree: sparse.csc_array
) -> dict[str, Callable]:
    options = {"relax": 1, "panel_size": 1, "options": {"SymmetricMode": True}}  # suit a grid
    factorise = partial(splu, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01, **options)
    lu, errors = factorise(a), []
    iterate = partial(
        cg, a, b, rtol=1e-10, M=LinearOperator(a.shape, factorise(tree).solve, dtype=float)
    )
    iterate(callback=lambda x, truth=lu.solve(b): errors.append(error(x, truth)))  # noqa: B008
    steps = next((k + 1 for k, each in enumerate(errors) if each < accuracy), len(errors) + 1)
    return {
        "Conjugate gradients": partial(iterate, maxiter=steps),
        "Sparse LU": lambda: factorise(a).solve(b),
        "LU, reused": partial(lu.solve, b),
        "Dot product": partial(np.dot, lu.solve(np.ones(len(b)), "T"), b),
    }


# %% tags=["hide-input"]
GRIDS = "4-bus case9 case14 case30 33-bus case57 case118 case_illinois200 case300 case1354pegase"
GRIDS += " GBnetwork case2869pegase case3120sp case6470rte case9241pegase"
sizes, times = [], []
for own in chain(map(load_grid, GRIDS.split()[:n_grids]), [grid]):
    a, b = dc_system(own)
    tree, key = spanning_tree(a), (own.name, own is grid, len(own.net.bus))
    kappas = condition(a), condition(scaled(a, b)[0]), tree_condition(a, tree)
    qubits = int(np.ceil(np.log2([max(len(b), 4), kappas[1]])).sum()) + 1
    sizes.append((*key, len(b), *kappas, qubits))
    times += [(*key, *item) for item in quantum_seconds(len(b), kappas[1], min(kappas)).items()]
    for name, work in classical_work(a, b, tree).items():
        calls = int(np.clip(1e-3 / timeit.timeit(work, number=1), 1, 100))
        times += [
            (*key, name, each / calls) for each in timeit.repeat(work, number=calls, repeat=5)
        ]
sizes = pd.DataFrame(
    sizes, columns=["grid", "yours", "buses", "unknowns", "kappa", "scaled", "tree", "qubits"]
)
times = pd.DataFrame(times, columns=["grid", "yours", "buses", "model", "seconds"])
typical = times.pivot_table("seconds", ["yours", "buses", "grid"], "model", "median", sort=False)
listed_times, your_times = typical.loc[False].sort_index(), typical.loc[True].iloc[0]
listed_sizes = sizes[~sizes.yours].sort_values("buses")

figure, ax = plt.subplots(figsize=(7.6, 4))
for name in (name for name in typical if name in COLOURS):
    buses = listed_times.index.get_level_values("buses")
    ax.loglog(
        buses,
        listed_times[name],
        "o--" if "uantum" in name or "HHL" in name else "o-",
        ms=3,
        color=COLOURS[name],
        label=name,
    )
    ax.plot(
        len(grid.net.bus), your_times[name], "*", ms=12, mec="white", color=COLOURS[name], zorder=3
    )
ax.plot([], [], "*", ms=10, color="0.4", label=f"This run's grid, {literal(grid.name)}")
marks = {1e-6: "1 µs", 1e-3: "1 ms", 1: "1 s", 3600: "1 hour", 3.156e7: "1 year"}
ax.set(xlabel="Buses", ylabel="Time for one DC power flow")
ax.set_yticks(list(marks), marks.values())
figure.legend(loc="outside right center")
show_figure(
    figure,
    "times",
    "The time to solve real grids. Solid lines are classical solvers, measured on one core as medians of five. "
    "Dashed lines are lower bounds for a future quantum machine: the textbook's HHL, and an ideal solver that "
    "gives all the angles or only one number. Lower is better. On the smallest grids, the classical times are "
    "mostly Python's overhead.",
    times,
)
shown = sizes.sort_values("buses").drop_duplicates(["grid", "buses"])
table = shown[["grid", "buses", "kappa", "scaled", "tree", "qubits"]]
show_table(
    table.set_axis(
        ["Grid", "Buses", "Condition number", "… scaled", "… with the tree", "Qubits"], axis=1
    ),
    "sizes",
    "The DC matrices. The qubits are HHL's, for the system, the flag and a clock of just κ ticks after scaling, which needs refinement, "
    "without any to store the grid's data.",
    sizes,
    formats={"Buses": number},
)

# %% [markdown]
# The qubits stay few, as promised. But the condition number climbs with the grid, and the time follows it. [Pareek et al.](https://arxiv.org/abs/2402.08617) reach the same obstacle in theory: they find that an advantage needs a narrow range of condition numbers, and little to read out.
#
# ### Could a larger grid change it?
#
# We fit a straight line to each cost on those logarithmic axes, over the larger half of the grids, and see where the fitted lines would meet. We also ask how fast the gates would have to be to tie on the largest grid.

# %% tags=["hide-input"]
larger = listed_times.iloc[-max(3, (len(listed_times) + 1) // 2) :]
buses, biggest = larger.index.get_level_values("buses").to_numpy(), listed_times.iloc[-1]


def growth(buses: np.ndarray, values: np.ndarray) -> tuple[Interval, float]:
    """The fitted power, and the size at which the fitted values fall to 1, if they ever do."""
    if len(set(buses)) < 3:
        return Interval(np.nan, np.nan, np.nan), np.nan
    fit = stats.linregress(np.log(buses), np.log(values))
    half = stats.t.ppf(0.975, len(buses) - 2) * fit.stderr
    meets = np.exp(min(-fit.intercept / fit.slope, 700)) if fit.slope + half < 0 else np.nan
    return Interval(fit.slope, fit.slope - half, fit.slope + half), meets


ALL, ONE = "Ideal quantum, all angles", "Ideal quantum, one number"
duels = [
    (ALL, "Sparse LU"),
    (ALL, "LU, reused"),
    (ONE, "Conjugate gradients"),
    (ONE, "Sparse LU"),
    (ONE, "Dot product"),
]
duels = {(q, c): (biggest[q] / biggest[c], *growth(buses, larger[q] / larger[c])) for q, c in duels}
table = [
    (f"{q.partition(', ')[2].capitalize()} ÷ {c.replace('Sp', 'sp').replace('Co', 'co').replace('Dot', 'a dot')}", ratio, slope, meets, duration(gate_seconds / ratio))
    for (q, c), (ratio, slope, meets) in duels.items()
]  # fmt: skip
show_table(
    pd.DataFrame(
        table,
        columns=[
            "Ideal quantum ÷ classical",
            f"At {buses[-1]:,} buses",
            "Growth exponent",
            "Ties at (buses)",
            "Gate time to tie",
        ],
    ),
    "duels",
    "Ratios of times. A negative exponent means that the quantum side gains as grids grow, and a dash that it "
    "does not clearly gain. Brackets are 95% intervals of the fit.",
    formats={f"At {buses[-1]:,} buses": about, "Ties at (buses)": partial(about, digits=1)},
)
say(
    f"Over all the grids, the condition number grows as the size to the power {growth(listed_sizes.buses, listed_sizes.kappa)[0]}, "
    f"and with the tree {growth(listed_sizes.buses, listed_sizes.tree)[0]}. A size at which they tie "
    "is an extrapolation far past any grid that we measured, and may be out by orders of magnitude. "
    "Our sparse LU also orders the matrix anew at every solve, which an outage does not call for. Keeping the ordering is much faster, and is not in this table. So none of these sizes is a tie with the best classical method."
)

# %% [markdown]
# The last row needs a word. A flow, or a sum of flows, is a weighted sum of the powers, whose weights engineers know as *distribution factors*. While the lines stay as they are, one solve gives those weights for good, and each new case costs a dot product. Merely to hand the $N$ new powers to a quantum machine takes as many steps.


# %% tags=["remove-input"]
def verdict(all_angles: pd.Series) -> str:
    """From the ideal solver's time over that of LU with its factors, by the number of buses."""
    if not len(wins := all_angles.index[all_angles < 1]):
        return f"No: up to {all_angles.index.max():,} buses, a classical solver is faster than an ideal quantum one."
    return (
        f"At {duration(gate_seconds)} a gate, an ideal quantum solver could match a classical one on "
        f"{len(wins)} of these {len(all_angles)} grids, the largest of them with {wins.max():,} buses."
    )


behind, slope, _ = duels[ALL, "Sparse LU"]
perfect = quantum_seconds(listed_sizes.unknowns.iloc[-1], 1, 1)
show_answer(
    f"**{verdict((listed_times[ALL] / listed_times['LU, reused']).droplevel('grid'))}** On the largest grid, the usual "
    f"solver (sparse LU) takes {duration(biggest['Sparse LU'])}. A future error-corrected machine, under generous assumptions, needs "
    f"{duration(biggest[ALL])}, and the gap {slope.against(0, 'narrows', 'widens', 'shows no clear trend')} among the larger grids. "
    f"The exponential speed-up leaves out reading the answer, which takes a run for each bus. Even with a perfect matrix, those runs would take {duration(perfect[ALL])}.\n\n"
    f"Asking for one total for the whole grid, and not every voltage, spares most of those runs. But while the lines stay the same, a classical dot product gives such a total in {duration(biggest['Dot product'])}.\n\n"
    f"On **{escape(grid.name)}** (the parameter `network`), all the angles take the ideal machine {duration(your_times[ALL])}. LU takes "
    f"{duration(your_times['Sparse LU'])}, or {duration(your_times['LU, reused'])} when only the loads have changed.",
    figure="times",
)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
show_advice(
    "engineer",
    f"**{'Keep' if behind > 1 else 'For now, keep'} sparse LU for the linear steps of a power flow.** It solves the DC equations of {buses[-1]:,} buses in "
    f"{duration(biggest['Sparse LU'])}, where an ideal quantum machine would need {duration(biggest[ALL])}. When you are offered an "
    "exponential speed-up, ask for the condition number and for the cost of reading the answer.",
)
show_advice(
    "researcher",
    "**Race a quantum linear solver against a classical one that reuses its work from case to case.** "
    f"On {buses[-1]:,} buses our ideal machine needs {duration(biggest[ALL])} for all the angles, and LU with its factors kept {duration(biggest['LU, reused'])}. "
    "That already grants the machine a strong preconditioner that runs as a circuit, and a way to take in the grid's data at no cost. We know of no way to build either.",
)

# %% [markdown]
# The chapter times the DC equations. A full power flow repeats such steps, and must read all the voltages after each to form the next. It says nothing of optimal power flow, of quantum annealers, or of searching many outages at once. Our classical times are SciPy's, and a solver made for grids would be faster still.
#
# ## Exercises
#
# **1.** Does Newton's method converge on your grid with HHL for its steps?

# %% tags=["solution"]
clock = int(np.log2(condition(jacobian := grid.equations.base_jacobian()))) + 4
if jacobian.shape[0] > 300 or jacobian.shape[0] * 2**clock > MOST_SHARES / 2:
    say(
        f"It would need a clock of {clock} qubits for {jacobian.shape[0]:,} unknowns, which is too much to simulate here."
    )
else:
    flow = solve(
        grid, *base_cases(grid)[:2], method="newton", linear_solver=partial(hhl, clock=clock)
    )
    say(
        f"With a clock of {clock} qubits it {'converges' if flow.converged[0] else 'has not converged'} after "
        f"{flow.iterations[0]} steps."
    )

# %% [markdown]
# **2.** How many two-qubit gates does it take to load a right-hand side, as the grid doubles?

# %% tags=["solution"]
counts = []
for qubits in range(3, 8):
    circuit = QuantumCircuit(qubits)
    circuit.prepare_state(rng.normal(size=2**qubits), normalize=True)
    counts.append(str(transpile(circuit, basis_gates=["u", "cx"]).count_ops()["cx"]))
say(
    f"For 8, 16, 32, 64 and 128 numbers, Qiskit takes {', '.join(counts)}. The ideal solver above pays for none of them."
)
