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
# A power flow spends most of its time on linear equations, and a quantum computer is said to solve those exponentially faster. Could it beat a laptop on a real grid? We build the algorithm of [Harrow, Hassidim and Lloyd](https://arxiv.org/abs/0811.3171) (HHL) from gates, rerun a published demonstration, and then count what the speed-up leaves out.

# %% tags=["hide-input"]
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit.library import QFTGate, StatePreparation, UCRYGate
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_aer import AerSimulator
from scipy import linalg, sparse, stats
from scipy.sparse.linalg import LinearOperator, cg, eigsh, splu

from gridqml import grid, report
from gridqml.grid.factor import factorise
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import Count, Duration, Network, Networks, Rate, Seed, SeedCount
from gridqml.runtime import Stream, progress
from gridqml.runtime.clocks import cpu_seconds

# %% tags=["parameters"]
network: Network = "case14"  # your grid: 4-bus, 33-bus, a pandapower.networks name or a file
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 8  # independent repeats
accuracy: Rate = 0.01  # the error that a quantum answer may have, as a share of its size
gate_seconds: Duration = 1e-6  # for one layer of error-corrected gates
gate_grids: Networks = ["4-bus", "case14", "33-bus"]  # whose circuits we build, where they fit
n_grids: Count = 15  # how many of the 15 grids, from 4 to 9,241 buses, show how the costs grow

# %% tags=["hide-input"]
page, quick = open_chapter("17_linear_solvers", "0.4.0", globals())

# %% [markdown]
# ## Every step is a linear system
#
# A *power flow* finds the voltage at every *bus*, or node, of a grid. Each usual method comes down to solving $A x = b$ for $x$:
#
# - The **DC power flow** keeps only the angles $\theta$ of the voltages. The power on a line is its *susceptance*, one over its reactance, times the difference of the angles at its ends. Summing at each bus gives $B \theta = P$, for the powers $P$ that the buses inject.
# - The **fast-decoupled** method repeats such a step for the angles, and one with a similar matrix $B''$ for the magnitudes, until the powers balance.
# - [**Newton's method**](01_power_flow.ipynb#Newton–Raphson) solves with the Jacobian, which is not symmetric and changes at every step.
#
# One number says how hard a system is for a quantum computer. The *condition number* $\kappa$ is the most that $A$ stretches any vector, divided by the least. For a symmetric matrix that is the ratio of its largest eigenvalue to its smallest, in size. A bus has few neighbours, so all these matrices are *sparse*: most entries are zero.


# %%
def dc_system(power_grid: grid.Grid) -> tuple[sparse.csc_array, np.ndarray]:
    """B and P, without the slack bus, whose angle is the reference."""
    if (equations := power_grid.equations) is None:
        raise ValueError(f"Only pandapower can model {power_grid.name!r}, so we lack its matrix.")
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
class Problem(NamedTuple):
    """A x = b, as HHL sees it."""

    vectors: np.ndarray  # the eigenvectors, as columns
    phases: np.ndarray  # the eigenvalues, in ticks
    b: np.ndarray  # scaled to a length of 1
    inverse: np.ndarray  # 1/j for each tick j
    factor: float  # from the kept amplitudes to x


def prepare(a: np.ndarray, b: np.ndarray, clock: int, top: float | None = None) -> Problem:
    """The problem for a clock of so many qubits.

    The largest eigenvalue falls on the tick ``top``. By default that is three quarters of the way
    up, or it would leak round the clock to the first ticks, where 1/j is large.
    """
    if not np.allclose(a, a.T, atol=1e-12 * abs(a).max(), rtol=0):
        a, b = np.block([[0 * a, a], [a.T, 0 * a]]), np.r_[b, 0 * b]
    values, vectors = np.linalg.eigh(a)
    ticks = np.arange(2**clock) if values[0] > 0 else np.fft.fftfreq(2**clock, 2.0**-clock)
    scale = (top or 0.75 * ticks.max()) / abs(values).max()
    inverse, length = np.r_[0, 1 / ticks[1:]], np.linalg.norm(b)
    return Problem(vectors, scale * values, b / length, inverse, scale * length)


# %% [markdown]
# The next cell builds stages 1 to 4 from gates. Qiskit's simulator, Aer, runs them, and stage 5 picks the amplitudes that we keep.


# %%
def hhl_circuit(problem: Problem) -> QuantumCircuit:
    vectors, phases, b, inverse, _ = problem
    system = QuantumRegister(max(2, (len(b) - 1).bit_length()), "system")
    clock = QuantumRegister(len(inverse).bit_length() - 1, "clock")
    flag = QuantumRegister(1, "flag")
    spare = 2**system.size - len(b)  # amplitudes that stay at zero

    estimate = QuantumCircuit(system, clock)
    estimate.h(clock)
    for k, qubit in enumerate(clock):  # if this qubit is 1, evolve for a time of 2**k
        turn = (vectors * np.exp(2j * np.pi * phases * 2**k / len(inverse))) @ vectors.T
        controlled = linalg.block_diag(np.eye(2**system.size), turn, np.eye(spare))
        estimate.unitary(controlled, [*system, qubit])
    estimate.append(QFTGate(clock.size).inverse(), clock)

    circuit = QuantumCircuit(system, clock, flag)
    circuit.append(StatePreparation(np.pad(b, (0, spare)), label="1. Load b"), system)
    circuit.append(estimate.to_gate(label="2. Estimate"), [*system, *clock])
    divide = UCRYGate(list(2 * np.arcsin(inverse)))  # one turn of the flag for each tick
    divide.label = "3. Divide"
    circuit.append(divide, [*flag, *clock])
    circuit.append(estimate.inverse().to_gate(label="4. Undo"), [*system, *clock])
    return circuit


# %%
def by_gates(problem: Problem) -> np.ndarray:
    """The system's amplitudes where the flag is 1 and the clock 0."""
    aer = AerSimulator(method="statevector")
    circuit = transpile(hhl_circuit(problem), aer, optimization_level=0)
    circuit.save_statevector()
    state = aer.run(circuit).result().get_statevector().data
    return state[len(state) // 2 :][: len(problem.b)].real


four_bus = grid.load_grid("4-bus")
a4, b4 = dc_system(four_bus)
example = prepare(a4.toarray(), b4, clock=3)
page.circuit_diagram(hhl_circuit(example))

# %%
page.worked_example(example.phases, np.array([example.b, by_gates(example)]) @ example.vectors)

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
def by_formula(problem: Problem) -> np.ndarray:
    vectors, phases, b, inverse, _ = problem
    count = len(inverse)

    def gain(phase: float) -> float:
        off = (phase - np.arange(count) + count / 2) % count - count / 2  # the clock goes round
        return (np.sinc(off) / np.sinc(off / count)) ** 2 @ inverse

    return vectors @ ([gain(phase) for phase in phases] * (b @ vectors)).T


def hhl(
    a: np.ndarray, b: np.ndarray, clock: int, run: Callable = by_formula, top: float | None = None
) -> np.ndarray:
    """HHL's answer to A x = b. ``run`` is ``by_formula`` or ``by_gates``."""
    problem = prepare(a.toarray() if sparse.issparse(a) else a, b, clock, top)
    return problem.factor * run(problem)[-len(b) :]


def error(x: np.ndarray, truth: np.ndarray) -> float:
    return np.linalg.norm(x - truth) / np.linalg.norm(truth)


confirm(error(by_gates(example), by_formula(example)) < 1e-10, "The gates match the closed form.")

# %% [markdown]
# Now we put the gates inside a power flow. Our `solve` takes any function for Newton's linear step. That step need not be exact, because the next one corrects it.


# %%
def newton(linear_solver: Callable | None = None) -> grid.PowerFlow:
    """The power flow of the 4-bus system at its usual loads."""
    p_mw, q_mvar, *_ = grid.base_cases(four_bus)
    return grid.solve(four_bus, p_mw, q_mvar, method="newton", linear_solver=linear_solver)


quantum_flow, usual_flow = newton(partial(hhl, clock=6, run=by_gates)), newton()
same_magnitudes = np.allclose(quantum_flow.vm_pu, usual_flow.vm_pu, atol=1e-9, rtol=0)
same_angles = np.allclose(quantum_flow.va_degree, usual_flow.va_degree, atol=1e-7, rtol=0)
confirm(same_magnitudes and same_angles, "With the gates, Newton's method finds the same voltages.")
page.newton_steps(quantum_flow, usual_flow)

# %% [markdown]
# ### How long a clock?
#
# The largest eigenvalue must fit on the clock, and the smallest must reach its first tick. That takes at least $\kappa$ ticks, and each tick is one use of $e^{iAt}$. So a clock qubit more doubles the circuit's work.
#
# We lengthen the clock on several grids. Where the shortest clock that meets the `accuracy` is small enough, we also build its gates and count them. Up to 16 qubits, we run them too.

# %%
MOST_SHARES = 2**25  # what the closed form can do in seconds


def errors_by_clock(a: sparse.csc_array, b: np.ndarray) -> dict[int, float]:
    """The error of one solve for each number of clock qubits. A large system gets none."""
    if len(b) >= 500:
        return {}
    longest = min(int(np.log2(condition(a))) + 7, int(np.log2(MOST_SHARES / len(b))))
    truth = splu(a).solve(b)
    return {k: max(error(hhl(a, b, k), truth), 1e-16) for k in range(2, longest + 1)}


def build_and_run(problem: Problem) -> dict[str, float]:
    gates = transpile(hhl_circuit(problem), basis_gates=["u", "cx"], optimization_level=1)
    gap = abs(by_gates(problem) - by_formula(problem)).max() if gates.num_qubits <= 16 else np.nan
    return {"cx": gates.count_ops().get("cx", 0), "gap": gap}


# %%
@experiment
def lengthen_clock(network, gate_grids, accuracy):
    grids = {each.name: each for each in map(grid.load_grid, [*gate_grids, network])}
    sweep, gates = [], []
    for name, power_grid in progress(grids.items()):
        a, b = dc_system(power_grid)
        kappa, errors = condition(a), errors_by_clock(a, b)
        sweep += [(name, k, 2**k / kappa, errors[k]) for k in errors]
        shortest = min((k for k in errors if errors[k] < accuracy), default=None)
        fits = shortest and len(b) <= 32 and (len(b) - 1).bit_length() + shortest < 19
        built = build_and_run(prepare(a.toarray(), b, shortest)) if fits else {}
        gates.append({"grid": name, "kappa": kappa, "clock": shortest} | built)
    return {
        "sweep": pd.DataFrame(sweep, columns=["grid", "clock_qubits", "ticks_over_kappa", "error"]),
        "gates": pd.DataFrame(gates, columns=["grid", "kappa", "clock", "cx", "gap"]),
    }


clocked = lengthen_clock()
page.error_by_clock(clocked)
page.gate_counts(clocked)
confirm(all(clocked.gates.gap.dropna() < 1e-10), "All gates that we ran match the closed form.")

# %% [markdown]
# Nothing works until the ticks reach $\kappa$. After that the error falls unevenly, since it depends on how near the smallest eigenvalues happen to lie to a tick. A short clock can thus be lucky.
#
# These gate counts say nothing about large grids. We computed each $e^{iAt}$ classically, as a dense matrix, which is more work than solving the system. A real machine would build it from the sparse entries.
#
# ## The published demonstration
#
# [Feng, Zhou and Zhang](https://arxiv.org/abs/2104.04888) ran a fast-decoupled power flow on five buses, with a simulated HHL and four clock qubits. **We could not open their paper, so all its values here are second hand.** They come from [a public reproduction](https://github.com/TravisCao/quantum-power-flow), which transcribes its table.
#
# The grid is two triangles that share the slack bus. The paper omits the lines' impedances. The reproduction found that one impedance for all six fits the printed voltages, and we infer it in the same way. Each seed redraws those voltages within their rounding. Since the lines are inferred, we allow a count of iterations to differ by three.

# %% tags=["claims"]
feng = partial(report.Claim, source="Feng et al., second hand", family="linear-solvers", log=False)
claims = [
    feng("qpf-first-step", claim="HHL's first iteration gives the voltages in Table I", statistic="Largest difference (pu or radians)", paper_value=0, tolerance=2e-4, value_from="ours"),
    feng("qpf-stressed", claim="Near voltage collapse it still converges, in 34 iterations", statistic="Iterations", paper_value=34, tolerance=3),
    feng("qpf-clock", claim="An accurate solve takes four clock qubits", statistic="Fewest clock qubits for an error under 0.1%", paper_value=4, tolerance=0.5),
]  # fmt: skip
report.declare(claims)

# %%
LINES = np.array([(0, 4), (0, 1), (1, 4), (2, 4), (2, 3), (3, 4)])  # the slack is the last bus
NORMAL = np.array([-0.55 - 0.2j, -0.55 - 0.18j, -0.95 - 0.01j, 0.2 + 0.2j])  # injected, in pu
LOADS = {"Ordinary": NORMAL, "Stressed": np.r_[-2.2 - 0.8j, NORMAL[1:]]}
PRINTED = np.array([  # magnitudes and angles at buses 3 and 4, after steps 1, 2, 3 and 6
    [1.0141, 1.0282, -0.1143, -0.0368], [0.9946, 1.0181, -0.1139, -0.0340],
    [0.9950, 1.0183, -0.1144, -0.0393], [0.9948, 1.0182, -0.1144, -0.0393],
])  # fmt: skip


def admittance(of_lines: np.ndarray) -> np.ndarray:
    ends = np.eye(5)[LINES[:, 0]] - np.eye(5)[LINES[:, 1]]
    return (ends.T * of_lines) @ ends


def inferred(seed: int) -> complex:
    """The lines' one admittance that best explains the last printed voltages."""
    last = PRINTED[-1] + Stream.LINEAR_SOLVERS.rng(seed).uniform(-5e-5, 5e-5, 4)
    v = np.r_[0, 0, last[:2] * np.exp(1j * last[2:]), 1.002]
    return np.linalg.lstsq((v.conj() * (admittance(1) @ v))[2:4, None], NORMAL[2:].conj())[0][0]


# %% [markdown]
# The fast-decoupled method takes any function for its linear steps. The paper's is HHL with four clock qubits, and the largest eigenvalue on the last tick, 15.


# %%
def fast_decoupled(
    y: np.ndarray, injected: np.ndarray, linear: Callable, most_steps: int = 200
) -> pd.DataFrame:
    """Buses 3 and 4 at the start and after each step, until the powers balance to 1e-5 pu."""
    vm, va, steps = np.r_[1, 1, 1, 1, 1.002], np.zeros(5), []
    for step in range(most_steps + 1):
        v = vm * np.exp(1j * va)
        mismatch = injected - (v * (y @ v).conj())[:4]
        steps.append((step, *vm[2:4], *va[2:4], abs(np.r_[mismatch.real, mismatch.imag]).max()))
        if steps[-1][-1] < 1e-5:
            break
        va[:4] += linear(-y.imag[:4, :4], mismatch.real / vm[:4]) / vm[:4]
        vm[:4] += linear(-y.imag[:4, :4], mismatch.imag / vm[:4])
    return pd.DataFrame(steps, columns=["step", "vm_3", "vm_4", "va_3", "va_4", "mismatch"])


def five_bus_solver(a: np.ndarray, b: np.ndarray, run: Callable = by_formula) -> np.ndarray:
    return hhl(a, b, clock=4, run=run, top=15)


# %% [markdown]
# The first seed runs on the gates, for the table. The claims use the closed form, so we test that it still gives what the paper's four clock qubits would.


# %%
def try_clocks(y: np.ndarray) -> pd.DataFrame:
    """One solve's error in percent, for two places of the largest eigenvalue on each clock."""
    a, b = -y.imag[:4, :4], NORMAL.real
    rows = [
        (place, k, 100 * error(hhl(a, b, k, top=top), np.linalg.solve(a, b)))
        for k in range(2, 9)
        for place, top in [("15/16 of a turn", 15 / 16 * 2**k), ("The last tick", 2**k - 1)]
    ]
    return pd.DataFrame(rows, columns=["place", "clock", "error"])


def is_papers(solver: Callable) -> bool:
    """Whether it leaks as a 16-tick clock must, on eigenvalues that fall between the ticks."""
    values, ticks = np.array([1, 1.7, 2.2, 3]), np.arange(1, 16)
    off = 5 * values[:, None] - ticks  # the largest is on tick 15
    expected = 5 * ((np.sinc(off) / np.sinc(off / 16)) ** 2 / ticks).sum(axis=1)
    answers = [solver(np.diag(values), np.ones(4), run=run) for run in (by_formula, by_gates)]
    return np.allclose(answers, expected, rtol=1e-9, atol=0)


# %%
@experiment
def rerun_feng(seed, n_seeds, five_bus_solver):
    ys = {each: admittance(inferred(each)) for each in draw_seeds(seed, n_seeds)}
    steps = pd.concat(
        fast_decoupled(y, injected, five_bus_solver).assign(seed=each, loads=name)
        for each, y in ys.items()
        for name, injected in LOADS.items()
    )
    first = next(iter(ys.values()))
    on_gates = fast_decoupled(first, NORMAL, partial(five_bus_solver, run=by_gates), 10)
    exact = fast_decoupled(first, NORMAL, np.linalg.solve)
    return {
        "steps": steps,
        "clocks": pd.concat(try_clocks(y).assign(seed=each) for each, y in ys.items()),
        "on_gates": on_gates,
        "is_exact": len(on_gates) == len(exact) and np.allclose(on_gates, exact, 0, 1e-9),
        "changed": "" if is_papers(five_bus_solver) else "the circuit",
    }


rerun = rerun_feng()
confirm(rerun.is_exact, "On this grid, the gates take the same steps as exact solves.")

# %%
page.against_printed(rerun, PRINTED)
gaps = abs(rerun.steps.query("loads == 'Ordinary' and step == 1").filter(regex="^v") - PRINTED[0])
report.show_verdict(claims[0], gaps.max(axis=1), rerun.settings, changed=rerun.changed)

page.convergence(rerun)
taken = rerun.steps.query("loads == 'Stressed'").groupby("seed", sort=False).step.max()
report.show_verdict(claims[1], taken, rerun.settings, changed=rerun.changed)

page.short_clocks(rerun)
accurate = rerun.clocks.assign(clock=rerun.clocks.clock.where(rerun.clocks.error < 0.1))
fewest = accurate.groupby(["place", "seed"], sort=False).clock.min()
readings = {"the largest eigenvalue on the last tick": fewest["The last tick"]}
_ = report.show_verdict(
    claims[2], fewest["15/16 of a turn"], rerun.settings, readings, changed=rerun.changed
)

# %% [markdown]
# ### Why four qubits are exact there
#
# With equal lines, each triangle has two eigenvalues, of once and three times a line's susceptance. A clock whose last tick is 15 puts them exactly on 5 and 15, so nothing leaks. Let us make the lines differ.


# %%
def with_unequal_lines(solver: Callable, seed: int, spread: float) -> dict[str, float]:
    """One solve's error and the power flow's extra steps, if lines differ by ``spread`` percent."""
    factors = 1 + spread / 100 * Stream.LINEAR_SOLVERS.rng(seed, 1).uniform(-1, 1, 6)
    y = admittance(inferred(seed) / factors)
    a, b = -y.imag[:4, :4], NORMAL.real
    steps, exact_steps = (len(fast_decoupled(y, NORMAL, f)) for f in (solver, np.linalg.solve))
    ticks = {f"eigenvalue_{k}": each for k, each in enumerate(prepare(a, b, 4, top=15).phases)}
    percent = 100 * error(solver(a, b), np.linalg.solve(a, b))
    return {"error": percent, "extra_steps": steps - exact_steps} | ticks


@experiment
def vary_lines(seed, n_seeds, five_bus_solver):
    rows = [
        {"seed": each, "spread": spread} | with_unequal_lines(five_bus_solver, each, spread)
        for each in draw_seeds(seed, n_seeds)
        for spread in (0, 1, 3, 10, 30, 50)
    ]
    return {"unequal": pd.DataFrame(rows)}


varied = vary_lines()
page.unequal_lines(varied)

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


kept, generator = by_formula(prepare(a4.toarray(), b4, clock=7)), np.random.default_rng(0)
misses = [error(measured(kept, shots_for(kept, 0.01), generator), kept) for _ in range(400)]
typical_miss = np.mean(np.square(misses)) ** 0.5
confirm(np.isclose(typical_miss, 0.01, rtol=0.1), "The formula's shots for 1% give an error of 1%.")

# %% [markdown]
# ### Three ways to help it
#
# **Precondition.** Dividing each row and column by the root of its diagonal entry costs nothing, and often lowers $\kappa$. A stronger choice is the grid's *spanning tree*: its strongest lines, without any loops, whose equations are easy to solve. On a radial feeder that is the whole grid, and $\kappa$ falls to 1. But a circuit would have to apply it too, so we use it only in the ideal machine [further down](#On-real-grids).
#
# **Refine.** A rough answer leaves a residual $b - Ax$, which a classical computer finds exactly. Solving for the residual and adding the result shrinks the error by a like factor each time. So a short clock and few shots can reach any accuracy.
#
# **Ask for one total** in place of all the angles. That removes the $N$ from the read-out, but the error is then a share of the *whole* answer's length. So it suits a total over the grid, such as the mean angle. One line's flow is a tiny part of the whole, and costs more the larger the grid is.


# %%
def scaled(a: sparse.csc_array, b: np.ndarray) -> tuple[sparse.csc_array, np.ndarray]:
    """The system with ones on its diagonal, if that lowers its condition number."""
    d = sparse.diags_array(abs(a.diagonal()).clip(1e-12) ** -0.5)
    return min([(a, b), ((d @ a @ d).tocsc(), d @ b)], key=lambda system: condition(system[0]))


def refine(
    a: sparse.csc_array, b: np.ndarray, clock: int, share: float, rng: np.random.Generator
) -> pd.DataFrame:
    """A row for each solve, whose amplitudes are measured to within ``share``."""
    problem = prepare(a.toarray(), b, clock)
    action = by_formula(problem._replace(b=np.eye(len(b))))  # on any right-hand side
    x, truth, total, history = 0 * b, splu(a).solve(b), 0, []
    while len(history) < 40 and error(x, truth) > 1e-8:
        size = np.linalg.norm(residual := b - a @ x)
        amplitudes = action @ residual / size
        total += (shots := shots_for(amplitudes, share))
        x = x + problem.factor / np.linalg.norm(b) * size * measured(amplitudes, shots, rng)
        history.append((len(history) + 1, total, error(x, truth), amplitudes @ amplitudes))
    return pd.DataFrame(history, columns=["solves", "shots", "error", "kept"])


# %% [markdown]
# We refine the DC power flow of your grid, with and without the scaling, on a clock of only two to four times $\kappa$ ticks.


# %%
def short_clock(a: sparse.csc_array) -> int:
    return int(np.log2(condition(a))) + 2


def cost_of_refining(a: sparse.csc_array, b: np.ndarray, seeds: list[int]) -> dict[str, float]:
    clock = short_clock(a)
    runs = [refine(a, b, clock, 0.3, Stream.LINEAR_SOLVERS.rng(each, 3)) for each in seeds]
    at_the_end = pd.concat([run.tail(1) for run in runs]).median()
    return {
        "kappa": condition(a),
        "clock": clock,
        "kept_first": runs[0].kept[0],
        "kept_later": pd.concat([run.iloc[1:] for run in runs]).kept.median(),
        **at_the_end[["solves", "shots", "error"]],
        "shots_in_one_solve": len(b) / (2 * runs[0].kept[0] * 1e-8**2),
    }


# %%
@experiment
def refine_angles(network, seed, n_seeds):
    yours = grid.load_grid(network)
    matrix, power = dc_system(yours)
    fits = len(power) < 500 and len(power) * condition(scaled(matrix, power)[0]) < MOST_SHARES / 4
    studied = yours if fits else grid.load_grid("case118")
    systems = {"As it is": dc_system(studied), "Preconditioned": scaled(*dc_system(studied))}
    rows = [
        {"system": name} | cost_of_refining(a, b, draw_seeds(seed, n_seeds))
        for name, (a, b) in systems.items()
        if len(b) * 2 ** short_clock(a) <= 4 * MOST_SHARES
    ]
    return {"costs": pd.DataFrame(rows), "studied": studied.name, "is_yours": fits}


refined = refine_angles()
page.refinement(refined)

# %% [markdown]
# ### VQLS: trading the clock for training
#
# The *variational quantum linear solver* (VQLS) of [Bravo-Prieto et al.](https://arxiv.org/abs/1909.05820) needs no clock. It trains a short circuit until its state $\psi$ makes $A\psi$ parallel to $b$, by maximising
#
# $$
# \frac{(b^\top A \psi)^2}{\psi^\top A^2 \psi} .
# $$
#
# A machine cannot measure a matrix as a whole. It splits $A$ and $A^2$ into sums of *Pauli terms*, simple matrices that it can measure, and runs a circuit for each term. A gradient runs them again with each angle shifted, which is the [parameter-shift rule](05_shots_and_noise.ipynb). We count them all, on the smallest system.


# %%
def trial_state(angles: np.ndarray) -> np.ndarray:
    """What the circuit below makes. It can reach any real state of two qubits."""
    turns = np.array([angles[0], angles[1] + angles[2], np.pi - angles[1] + angles[2]])
    c, s = np.cos(turns / 2), np.sin(turns / 2)
    return np.array([c[0] * c[1], c[0] * s[1], s[0] * c[2], s[0] * s[2]])


ansatz = QuantumCircuit(2)
ansatz.ry(0.3, 1)
ansatz.ry(0.5, 0)
ansatz.cx(1, 0)
ansatz.ry(0.9, 0)
same_state = np.allclose(Statevector(ansatz).data, trial_state(np.array([0.3, 0.5, 0.9])))
confirm(same_state, "The formula that we train gives this circuit's state.")

# %% [markdown]
# Training starts from equal amplitudes, and climbs the gradient with momentum. Every mean that it uses comes from the counts of each Pauli term.


# %%
def vqls(
    a: np.ndarray, b: np.ndarray, shots: int, rng: np.random.Generator, steps: int = 100
) -> tuple[np.ndarray, int]:
    """The trained state, and how many circuits that took."""
    splits = [SparsePauliOp.from_operator(m) for m in (a, a @ a)]
    terms = [(split.coeffs.real, split.paulis.to_matrix(array=True).real) for split in splits]

    def mean(k: int, angles: np.ndarray) -> float:
        """bᵀAψ for k = 0, and ψᵀA²ψ for k = 1."""
        (coefficients, paulis), psi = terms[k], trial_state(angles)
        chances = (1 + (psi if k else b) @ paulis @ psi).clip(0, 2) / 2
        return coefficients @ (2 * rng.binomial(shots, chances) / shots - 1)

    angles, velocity, shifts = np.array([1, 1, 0]) * np.pi / 2, 0, np.pi * np.eye(3)
    for step in range(steps):
        ratio = mean(0, angles) / max(mean(1, angles), 0.01)
        by_top = np.array([mean(0, angles + d) for d in shifts]) / 2
        by_bottom = np.array([mean(1, angles + d) - mean(1, angles - d) for d in shifts / 2]) / 2
        velocity = 0.8 * velocity + np.clip(2 * ratio * by_top - ratio**2 * by_bottom, -1, 1)
        angles = angles + 0.3 * (1 - step / steps) * velocity
    return trial_state(angles), steps * (4 * len(splits[0]) + 7 * len(splits[1]))


# %%
@experiment
def train_vqls(seed, n_seeds):
    a = linalg.block_diag(a4.toarray() / np.linalg.norm(a4.toarray(), 2), 1)  # padded to two qubits
    b = np.r_[b4, 0] / np.linalg.norm(b4)
    truth, rows = np.linalg.solve(a, b), []
    for shots in (10**2, 10**4, 10**6):
        for each in draw_seeds(seed, n_seeds):
            psi, circuits = vqls(a, b, shots, Stream.LINEAR_SOLVERS.rng(each, 4))
            rows.append((shots, circuits, each, 100 * error(psi * (psi @ truth), truth)))
    return {"trainings": pd.DataFrame(rows, columns=["shots", "circuits", "seed", "error"])}


trained = train_vqls()
page.vqls_costs(trained)

# %% [markdown]
# That is the price of three unknowns, with one plain optimiser. The terms grow in number with the grid, and nothing promises that training finds the answer. So for large grids we follow the solvers that come with guarantees.
#
# ## On real grids
#
# Now we race the classical solvers against a generous estimate for an error-corrected machine. The task is to find **all the angles**, or only **one total**, a weighted sum of them. Since the last case, either the **loads** alone have changed, or the **lines** too.
#
# ### The classical side
#
# **Sparse LU** eliminates the buses one by one, in an order that keeps the matrix sparse. SciPy works out that order, and the place of every entry, at each solve. But a line that trips or changes its reactance alters only the matrix's values, and not their places. So we can plan the elimination once for a grid, and then **refactorise** for each case: repeat the arithmetic alone. We time that, and not the plan.


# %%
def plan_elimination(a: sparse.csc_array) -> tuple[np.ndarray, ...]:
    """The entries of a symmetric matrix by columns, with room for those that elimination adds."""
    later = [set(row) for row in sparse.triu(a, 1, "lil").rows]  # each bus's later neighbours
    for joined in filter(None, later):  # eliminating a bus joins them to one another
        later[min(joined)] |= joined - {min(joined)}
    columns = [sorted(joined) for joined in later]
    pairs = [(i, k) for k, column in enumerate(columns) for i in [k, *column]]
    place = {pair: n for n, pair in enumerate(pairs)}
    targets = [place[i, j] for column in columns for j in column for i in column if i >= j]
    starts, (rows, across) = np.cumsum([0, *(1 + len(c) for c in columns)]), np.array(pairs).T
    return a[rows, across], *(np.array(each, np.uint32) for each in (starts, rows, targets))


# %% [markdown]
# Numba compiles the arithmetic to machine code. The matrix is symmetric, so one triangle is enough.


# %%
@njit(error_model="numpy")
def refactorise(b, entries, starts, rows, targets):
    """x with A x = b. Each update of an entry finds its place in ``targets``."""
    factors, x, update = entries.copy(), b.copy(), 0
    for k in range(len(x)):
        inverse = 1 / factors[starts[k]]
        for p in range(starts[k] + 1, starts[k + 1]):
            multiplier = factors[p] * inverse
            for q in range(p, starts[k + 1]):
                factors[targets[update]] -= multiplier * factors[q]
                update += 1
            factors[p] = multiplier
            x[rows[p]] -= multiplier * x[k]
        x[k] *= inverse
    for k in range(len(x) - 1, -1, -1):
        for p in range(starts[k] + 1, starts[k + 1]):
            x[k] -= factors[p] * x[rows[p]]
    return x


# %% [markdown]
# **Conjugate gradients** need only products with the matrix. They get the spanning tree as their preconditioner, and stop at the `accuracy` that we ask of the quantum side, by default 1%.


# %%
def spanning_tree(a: sparse.csc_array) -> sparse.csc_array:
    """The DC matrix of the strongest lines that join every bus to the slack, with no loops."""
    row_sums = abs(a.sum(1))  # what joins each bus to the slack
    to_slack = sparse.csr_array((row_sums * (row_sums > 1e-9 * abs(a).sum(1)))[:, None])
    weights = sparse.triu(abs(sparse.block_array([[a, to_slack], [to_slack.T, None]])), 1, "csr")
    weights.indices, weights.indptr = weights.indices.astype("i"), weights.indptr.astype("i")
    tree = -sparse.csgraph.minimum_spanning_tree(-weights)
    return (sparse.diags_array((tree + tree.T).sum(1)) - tree - tree.T).tocsc()[:-1, :-1]


def tree_condition(a: sparse.csc_array, tree: sparse.csc_array) -> float:
    if a.shape[0] < 100:
        values = abs(linalg.eigvalsh(a.toarray(), tree.toarray()))
    else:  # the largest eigenvalue, and the one nearest to zero
        options = {"v0": np.cos(np.arange(a.shape[0])), "tol": 1e-3}
        values = abs(np.ravel([eigsh(a, 1, tree, sigma, **options)[0] for sigma in (None, 0)]))
    return values.max() / values.min()


# %% [markdown]
# While the lines stay as they are, the factors are **reused**. A total is then a weighted sum of the powers, whose weights engineers know as *distribution factors*, and each case costs one **dot product**. A study runs many loads on the same lines, so we time these two methods on 16 cases at once, and divide by 16.


# %%
def time_methods(a: sparse.csc_array, b: np.ndarray, plan: tuple, accuracy: float) -> dict:
    """Seconds for a case. The first three methods can do any task, and the last only one."""
    options = {"relax": 1, "panel_size": 1, "options": {"SymmetricMode": True}}  # suit a grid
    lu = partial(splu, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01, **options)
    truth, batch, errors = lu(a).solve(b), np.tile(b, (16, 1)), []
    iterate = partial(cg, a, b, rtol=1e-10, M=LinearOperator(a.shape, lu(spanning_tree(a)).solve))
    iterate(callback=lambda x: errors.append(error(x, truth)))
    steps = min((k for k, each in enumerate(errors) if each < accuracy), default=len(errors)) + 1
    is_right = error(refactorise(b, *plan), truth) < 1e-6  # it cannot avoid a pivot of zero
    return {
        "conjugate gradients": cpu_seconds(partial(iterate, maxiter=steps)),
        "sparse LU": cpu_seconds(lambda: lu(a).solve(b)),
        "refactorising": cpu_seconds(partial(refactorise, b, *plan)) if is_right else np.inf,
        "reusing the factors": cpu_seconds(partial(factorise(a).solve, batch.T)) / 16,
        "a dot product": cpu_seconds(partial(batch.dot, lu(a).solve(np.ones(len(b))))) / 16,
    }


# %% [markdown]
# ### The quantum side
#
# We let every run succeed. Each use of the matrix takes $\log_2 N$ layers of gates, just enough to address a bus, and each layer takes `gate_seconds`, by default a microsecond. One total takes $1/\varepsilon$ runs, as with *amplitude estimation*, which improves on the $1/\varepsilon^2$ of plain shots. The **ideal** machine gets four gifts besides:
#
# - **Free loading.** Without it, each run first loads the powers, with $N$ gates in a row.
# - **The tree** as a free preconditioner, although we have no circuit for it. Without it, the diagonal is scaled.
# - **The square root.** A run uses the matrix $\sqrt{\kappa}$ times, and not $\kappa$ times. [Orsucci and Dunjko](https://arxiv.org/abs/2101.11868) show that some positive definite matrices allow that, though not all.
# - **A quick read-out.** All $N$ angles take $N$ runs, and not $N/\varepsilon$.
#
# In 2026 [Khanpour and Talkington](https://arxiv.org/abs/2607.19263) proved two limits, for grids whose susceptances are all positive:
#
# - **The grid's shape forces $\kappa$ up.** If a few buses, with a few lines each, split a grid into two large parts, $\kappa$ grows at least as fast as the sum of all the susceptances over the largest. With similar lines, that is as fast as $N$.
# - **A solver that works for all loads pays for $\kappa$.** On the hardest loads it must load the powers of the order of $\kappa$ times. Reading all the angles out of its state takes of the order of $N\kappa/\varepsilon$ loadings.
#
# So a machine that is handed the powers as they are cannot count on the tree, the square root or the quick read-out. The bounds say how the cost grows, and give no time in seconds. Easier loads may cost less. We read these statements in [the authors' repository of proofs](https://github.com/eigenergy/quantum-power-flow-limits), and could not open the paper.

# %%
GIFTS = ["free loading", "the tree", "the square root", "the quick read-out"]
FEWER = {f"Without {gift}": {*GIFTS} - {gift} for gift in GIFTS}
MACHINES = {"Ideal quantum": GIFTS, **FEWER, "Quantum, only free loading": GIFTS[:1], "No gift": []}


def quantum_layers(n: int, kappas: dict, gifts: list[str], accuracy: float) -> dict[str, float]:
    """The layers of gates in all the runs, for ``n`` unknowns."""
    kappa = min(kappas.values()) if "the tree" in gifts else kappas["scaled"]
    uses = kappa**0.5 if "the square root" in gifts else kappa
    run = uses * np.log2(max(n, 2)) + (0 if "free loading" in gifts else n)
    runs = n if "the quick read-out" in gifts else n / accuracy
    return {"All the angles": runs * run, "One total": min(runs, 1 / accuracy) * run}


# %% [markdown]
# On each grid, each task goes to the fastest classical method that can do it. We also count the multiplications that elimination needs for it, since a count shows growth with no noise.


# %%
def measure_grid(power_grid: grid.Grid, accuracy: float, gate_seconds: float) -> tuple[dict, list]:
    """Its DC system's condition numbers and classical times, and a row for each side and task."""
    a, b = dc_system(power_grid)
    order, n, rows = factorise(a).targets, len(b), []  # an order that keeps the matrix sparse
    kappas = {"kappa": condition(a), "scaled": condition(scaled(a, b)[0])}
    kappas["tree"] = tree_condition(a, spanning_tree(a))
    a, b = a[order][:, order], b[order]
    entries, *_, targets = plan = plan_elimination(a)
    seconds = time_methods(a, b, plan, accuracy)
    for answer, model, n_methods, operations in [
        ("All the angles", "Classical, new lines", 3, len(targets) + 3 * len(entries)),
        ("All the angles", "Classical, new loads", 4, 2 * len(entries)),
        ("One total", "Classical, new lines", 3, len(targets) + 3 * len(entries)),
        ("One total", "Classical, new loads", 5, n),
    ]:
        fastest = min(list(seconds)[:n_methods], key=seconds.get)
        rows.append((answer, model, fastest, operations, seconds[fastest]))
    for model, gifts in MACHINES.items():
        for answer, layers in quantum_layers(n, kappas, gifts, accuracy).items():
            rows.append((answer, model, "quantum", layers, layers * gate_seconds))
    qubits = int(np.ceil(np.log2([max(n, 4), kappas["scaled"]])).sum()) + 1
    return {"unknowns": n, **kappas, "qubits": qubits, **seconds}, rows


# %%
GRIDS = [
    "4-bus", "case9", "case14", "case30", "33-bus", "case57", "case118", "case_illinois200", "case300",
    "case1354pegase", "GBnetwork", "case2869pegase", "case3120sp", "case6470rte", "case9241pegase",
]  # fmt: skip


@experiment
def race(network, n_grids, accuracy, gate_seconds):
    sizes, times = [], []
    for name, yours in progress([*((name, False) for name in GRIDS[:n_grids]), (network, True)]):
        power_grid = grid.load_grid(name)
        which = {"grid": power_grid.name, "yours": yours, "buses": len(power_grid.net.bus)}
        size, rows = measure_grid(power_grid, accuracy, gate_seconds)
        sizes.append(which | size)
        columns = ["answer", "model", "method", "operations", "seconds"]
        times.append(pd.DataFrame(rows, columns=columns).assign(**which))
    return {"sizes": pd.DataFrame(sizes), "times": pd.concat(times, ignore_index=True)}


raced = race()
page.times(raced)
confirm(np.isfinite(raced.sizes.refactorising).all(), "Refactorising gives SciPy's angles.")

# %%
page.gifts(raced)
page.sizes(raced)

# %% [markdown]
# The qubits stay few, as promised. But the condition number climbs with the grid, and the time follows it. [Pareek et al.](https://arxiv.org/abs/2402.08617) reach the same obstacle in theory: they find that an advantage needs a narrow range of condition numbers, and little to read out.
#
# For the answer, the machine gets its best task on each grid, and the lines have changed. Timings drift, so a side is faster only if it leads by a factor of two. The gifts are made to suit the machine, so the book counts a win only without them.


# %%
@experiment
def judge(raced):
    seconds = raced.times[~raced.times.yours].pivot_table("seconds", "buses", ["model", "answer"])
    classical = seconds["Classical, new lines"]
    ideal, no_gift = ((seconds[m] / classical).min(axis=1) for m in ("Ideal quantum", "No gift"))
    return {"is_ahead": ideal < 1 / 2, "keeps_up": ideal < 2, "wins": (no_gift < 1 / 2).any()}


judged = judge()

# %% [markdown]
# ### Could a larger grid change it?
#
# We divide the machine's layers of gates by the classical multiplications, and fit a power of the size to that ratio, over the larger half of the grids. Where it clearly falls, we follow it from the largest grid's measured times to a tie.


# %%
def growth(values: pd.Series) -> report.Interval:
    """The fitted power of the number of buses, by which the values are indexed."""
    if len(values) < 3:
        return report.Interval(np.nan, np.nan, np.nan)
    fit = stats.linregress(np.log(values.index), np.log(values))
    half = stats.t.ppf(0.975, len(values) - 2) * fit.stderr
    return report.Interval(fit.slope, fit.slope - half, fit.slope + half)


@experiment
def extrapolate(raced):
    listed, duels = raced.times[~raced.times.yours].set_index("buses"), []
    quantum = listed.method == "quantum"
    for (answer, rival), classical in listed[~quantum].groupby(["answer", "model"]):
        for model, machine in listed[quantum & (listed.answer == answer)].groupby("model"):
            ratio = (machine.seconds / classical.seconds).iloc[-1]
            counts = machine.operations / classical.operations
            power = growth(counts.tail(max(3, (len(counts) + 1) // 2)))
            tie = np.exp(min(-np.log(ratio) / power.value, 700)) if power.high < 0 else np.nan
            duels.append((answer, rival, model, classical.method.iloc[-1], ratio, power, tie))
    columns = ["answer", "rival", "model", "method", "ratio", "exponent", "times_larger_to_tie"]
    return {"duels": pd.DataFrame(duels, columns=columns)}


trends = extrapolate()
page.duels(raced | judged | trends)

# %% [markdown]
# Those exponents leave loading out. Merely to hand $N$ new powers to any machine takes as many steps as the dot product that gives the total.

# %% tags=["remove-input"]
page.answer(raced | judged)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
page.advice(raced | judged)

# %% [markdown]
# The chapter times the DC equations. A full power flow repeats such steps, and must read all the voltages after each to form the next. It says nothing of optimal power flow, of quantum annealers, or of searching many outages at once. Our classical side could be faster still: after a single outage, engineers correct the old answer and do not refactorise. The quantum times follow from our assumptions, for one machine. They are no theorem about every quantum algorithm.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** Newton's method corrects its own errors, so it can live with a rough solver. What is the shortest clock with which it converges on the 4-bus system? Guess from the Jacobian's condition number, and then try.


# %% tags=["exercise"]
def newton_with_clock(clock: int) -> grid.PowerFlow:
    return newton(partial(hhl, clock=clock))


my_clock = ...  # see condition(four_bus.equations.base_jacobian()), and newton_with_clock(8)
page.check_shortest_clock(my_clock, newton_with_clock)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
converging = [k for k in range(2, 9) if newton_with_clock(k).converged[0]]
page.check_shortest_clock(min(converging, default=0), newton_with_clock, solution=True)

# %% [markdown]
# **2.** The ideal solver loads its right-hand side for nothing. Build a circuit that loads these 64 powers, on as few qubits as can hold them. How many two-qubit gates do you expect?

# %% tags=["exercise"]
powers = np.random.default_rng(0).normal(size=64)
my_loader = ...  # a QuantumCircuit, as in stage 1 of hhl_circuit
page.check_loading(my_loader, powers)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
loader = QuantumCircuit(6)
loader.append(StatePreparation(powers / np.linalg.norm(powers)), range(6))
page.check_loading(loader, powers, solution=True)

# %% [markdown]
# **3.** Repair the demonstration for unequal lines. Give it an HHL whose mean error stays under 1% however much the lines differ, and run that experiment again. The settings in `quick` keep it short.

# %% tags=["exercise"]
my_solver = ...  # a function of a and b, such as partial(hhl, clock=5)
page.check_unequal_lines(vary_lines(quick, five_bus_solver=my_solver))

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
repaired = vary_lines(quick, five_bus_solver=partial(hhl, clock=9))
page.check_unequal_lines(repaired, solution=True)
