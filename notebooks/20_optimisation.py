# ---
# jupyter:
#   gridqml:
#     cost: 10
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
# # Annealers and QAOA
#
# Optimisation is what quantum vendors now offer to utilities, on two kinds of machine: a *quantum annealer*, and a computer with gates that runs the *quantum approximate optimisation algorithm*, or QAOA. Several of the studies in Paper 1's Table I use one or the other. Could either schedule a utility's generators better than the solver that it already has?
#
# We simulate QAOA exactly. For an annealer we can only count what it would have to hold, and run its usual rival on an ordinary computer, *simulated annealing*.

# %% tags=["hide-input"]
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import pairwise, product
from time import monotonic
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from scipy import optimize, sparse

from gridqml import quantum
from gridqml.io.commitment import CommitmentCase, ThermalUnit, read_commitment
from gridqml.notebook import confirm, draw_seeds, experiment, open_chapter
from gridqml.parameters import CommitmentFile, Duration, FleetSizes, Layers, LocalBackend, Rate
from gridqml.parameters import Seed, SeedCount, ToySizes, Trials
from gridqml.report import interval
from gridqml.runtime import Stream, progress
from gridqml.runtime.clocks import cpu_seconds, thread_time

# %% tags=["parameters"]
instance: CommitmentFile = ""  # your own case, as a JSON file in the format of PGLib-UC
seed: Seed = 0  # redraws everything
n_seeds: SeedCount = 12  # random cases of each small size, on which the methods are scored
n_past: SeedCount = 8  # other cases, on which they are tuned
toy_units: ToySizes = [2, 4, 5]  # the generators of the small cases, which last three hours
depth: Layers = 6  # the layers of QAOA, and the sweeps of simulated annealing
trials: Trials = 100  # the settings that each method may try
shot_seconds: Duration = 2.5e-4  # for one run of a quantum circuit
backend: LocalBackend = "fake_boston"  # the machine whose noise we model
fleet_units: FleetSizes = [3, 10, 30, 100]  # the generators of the large cases, which last a day
gap: Rate = 0.01  # on those and on yours, HiGHS stops once it is provably this near the optimum
time_limit: Duration = 120  # or else after so many seconds on one case

# %% tags=["hide-input"]
page, quick = open_chapter("20_optimisation", "0.4.0", globals())

# %% [markdown]
# ## Unit commitment
#
# *Unit commitment* decides which generators, or *units*, run in each hour. Those that are on must meet the demand, and keep a *reserve* in hand. A unit costs money to start, and once switched it must stay so for its *minimum up time* or *minimum down time*. With the schedule fixed, the outputs are easy to find: *dispatch* loads the cheapest units first. The hard part is on or off, where each unit and hour doubles the number of schedules.
#
# We draw fleets at random, with units of 30 to 100 MW, a load that rises and falls once, and a reserve of 10%.

# %%
HOURS, STEP_MW = 3, 10


class Fleet(NamedTuple):
    """Generators with straight cost curves and no ramp limits, and the hours that they serve."""

    low: np.ndarray  # each unit's least output when on, in MW
    high: np.ndarray  # and its most
    price: np.ndarray  # $ for a MWh
    idle: np.ndarray  # $ for being on for an hour
    start: np.ndarray  # $ for starting up
    hold: np.ndarray  # its minimum up time, and its minimum down time, in hours
    was_on: np.ndarray  # before the first hour
    demand: np.ndarray  # for each hour, in MW
    reserve: np.ndarray


def draw_fleet(n_units: int, hours: int, seed: int) -> Fleet:
    rng = Stream.COMMITMENT.rng(seed, n_units, hours)
    high = STEP_MW * rng.integers(3, 11, n_units)
    low = STEP_MW * np.round(high / STEP_MW * rng.uniform(0.2, 0.45, n_units))
    price, idle, start = rng.uniform([20, 3, 5], [50, 12, 30], (n_units, 3)).T
    hold, was_on = rng.integers(1, 1 + max(3, hours // 3), n_units), rng.integers(0, 2, n_units)
    level = 0.6 + 0.2 * np.sin(2 * np.pi * (np.arange(hours) / hours + rng.random()))
    demand = np.maximum(STEP_MW * np.round(level * high.sum() / STEP_MW), low.sum())
    reserve = STEP_MW * np.ceil(0.1 * demand / STEP_MW)
    return Fleet(low, high, price, idle * high, start * high, hold, was_on, demand, reserve)


# %% [markdown]
# ### The solver that a utility has
#
# Utilities write the problem as a *mixed-integer linear program*, or MILP: a linear cost, linear rules, and some variables that must be whole numbers. A solver first lets a unit be on by a fraction. That *relaxation* is quick, and gives a cost that no schedule can beat. It then tries whole values for the fractions, until its best schedule is within a stated *optimality gap* of such a bound.
#
# We use HiGHS, the free solver in SciPy, on [the model of PGLib-UC](https://github.com/power-grid-lib/pglib-uc), a public library of cases. We leave none of it out: it has ramp limits, cost curves, hot and cold starts, must-run units and renewables, though our own fleets need few of those. You can pass over its code, and go on at the priority list.


# %%
def as_case(fleet: Fleet) -> CommitmentCase:
    """The same fleet in the fields of PGLib-UC."""
    units = {}
    for k, (low, high, price, idle, start, hold, was_on) in enumerate(zip(*fleet[:7], strict=True)):
        units[str(k)] = {
            "must_run": False,
            "power_output_minimum": low,
            "power_output_maximum": high,
            **{f"ramp_{way}_limit": high for way in ("up", "down", "startup", "shutdown")},
            **{f"time_{way}_minimum": hold for way in ("up", "down")},
            "unit_on_t0": bool(was_on),
            "power_output_t0": was_on * low,
            "time_up_t0": was_on * hold,
            "time_down_t0": (1 - was_on) * hold,
            "startup": [{"lag": hold, "cost": start}],
            "piecewise_production": [{"mw": mw, "cost": idle + price * mw} for mw in (low, high)],
        }
    hourly = {"time_periods": len(fleet.demand), "demand": fleet.demand, "reserves": fleet.reserve}
    return CommitmentCase(**hourly, thermal_generators=units, renewable_generators={})


# %% [markdown]
# For each unit and hour the model has variables for being on, starting, stopping, output and spare capacity. Only the first must be whole, since the rules then settle the starts and stops. Each rule is a matrix with a row for every hour, so that the code reads like the algebra.


# %%
def switching_rules(unit: ThermalUnit, on, start, stop, kinds, one) -> list[np.ndarray]:
    """Minimum up and down times, and which kind of start applies. No row may be above zero."""
    t = np.arange(1, len(on) + 1)[:, None]

    def within(events: np.ndarray, first: int, last: int) -> np.ndarray:
        """How many happened at least ``first`` hours ago, and less than ``last``."""
        return ((first <= t - t.T) & (t - t.T < last)) @ events

    still_up = unit.unit_on_t0 & (t <= unit.time_up_minimum - unit.time_up_t0)
    still_down = (not unit.unit_on_t0) & (t <= unit.time_down_minimum - unit.time_down_t0)
    rows = [
        within(start, 0, max(unit.time_up_minimum, 1)) + still_up * one - on,
        within(stop, 0, max(unit.time_down_minimum, 1)) + still_down * one - (one - on),
        unit.must_run * one - on,
    ]
    for kind, (hot, cold) in zip(kinds, pairwise(unit.startup), strict=False):
        at_first = (t + unit.time_down_t0 <= cold.lag) * one
        rows.append(kind - np.where(t < cold.lag, at_first, within(stop, hot.lag, cold.lag)))
    return rows


# %%
def output_rules(unit: ThermalUnit, on, start, stop, extra, spare, one) -> tuple[list, np.ndarray]:
    """Limits and ramps, and what ties starts to stops. ``extra`` is the output above the least."""
    low, high = unit.power_output_minimum, unit.power_output_maximum
    was_on = np.vstack([unit.unit_on_t0 * one, on[:-1]])
    extra_before = np.vstack([unit.unit_on_t0 * (unit.power_output_t0 - low) * one, extra[:-1]])
    top, top_before = extra + spare, extra_before + np.vstack([0 * one, spare[:-1]])
    return [
        top - (high - low) * on + max(high - unit.ramp_startup_limit, 0) * start,
        top_before - (high - low) * was_on + max(high - unit.ramp_shutdown_limit, 0) * stop,
        top - extra_before - unit.ramp_up_limit * one,
        extra_before - extra - unit.ramp_down_limit * one,
    ], on - was_on - start + stop


# %%
def unit_model(unit: ThermalUnit, hours: int) -> dict:
    """One unit's part of the MILP. Each name is a matrix that picks a variable for every hour."""
    mw, fuel = np.array([(point.mw, point.cost) for point in unit.piecewise_production]).T
    fees = [kind.cost for kind in unit.startup]
    size = (4 + len(mw) + len(fees)) * hours + 1  # the last variable is fixed at 1
    on, start, stop, spare, *rest = np.eye(size - 1, size).reshape(-1, hours, size)
    one = np.eye(1, size, size - 1)[0]
    points, kinds = rest[: len(mw)], rest[len(mw) :]  # output is a blend of the curve's points
    extra = np.tensordot(mw - mw[0], points, 1)
    limits, tie = output_rules(unit, on, start, stop, extra, spare, one)
    rows = {
        "at_most_zero": limits + switching_rules(unit, on, start, stop, kinds, one),
        "zero": [tie, start - sum(kinds), on - sum(points)],
        "output": [extra + unit.power_output_minimum * on],
        "spare": [spare],
        "capacity": [unit.power_output_maximum * on],
    }
    return {name: sparse.csr_array(np.vstack(each)) for name, each in rows.items()} | {
        "cost": np.tensordot([*fuel, *fees], rest, 1).sum(0),
        "is_on": on.any(0),
        "least": one,
        "most": np.where(spare.any(0), np.inf, 1),
    }


# %%
def whole_model(case: CommitmentCase) -> dict:
    """The units' parts side by side, and the rows that join them in each hour."""
    units = [unit_model(unit, case.time_periods) for unit in case.thermal_generators.values()]
    part = {name: [unit[name] for unit in units] for name in units[0]}
    renewables = case.renewable_generators.values()
    least = np.subtract(case.demand, np.sum([r.power_output_maximum for r in renewables], 0))
    most = np.subtract(case.demand, np.sum([r.power_output_minimum for r in renewables], 0))
    rules = [
        (sparse.block_diag(part["at_most_zero"]), -np.inf, 0),
        (sparse.block_diag(part["zero"]), 0, 0),
        (sparse.hstack(part["output"]), least, most),
        (sparse.hstack(part["spare"]), case.reserves, np.inf),
        (sparse.hstack(part["capacity"]), least + case.reserves, np.inf),  # implied, but it helps
    ]
    vectors = ("cost", "is_on", "least", "most")
    return {name: np.hstack(part[name]) for name in vectors} | {"rules": rules}


# %%
def highs(
    model: dict, gap: float = 0, relax: bool = False, deadline: float = np.inf
) -> optimize.OptimizeResult:
    """With ``relax``, a unit may be on by a fraction. The result also holds the ``seconds``."""
    problem = {"bounds": (model["least"], model["most"]), "constraints": model["rules"]}
    options = {"mip_rel_gap": gap, "time_limit": max(deadline - monotonic(), 0)}
    whole, started = None if relax else model["is_on"], thread_time()
    found = optimize.milp(model["cost"], integrality=whole, **problem, options=options)
    return optimize.OptimizeResult(found, seconds=thread_time() - started)


# %% [markdown]
# An older method is the *priority list*. It switches units on, cheapest first, until each hour is covered. It then keeps them on for longer wherever a minimum time demands it.


# %%
def priority_list(fleet: Fleet) -> np.ndarray:
    """The schedule (hours, units)."""
    order = np.argsort(fleet.price + fleet.idle / fleet.high)
    ahead = (np.cumsum(fleet.high[order]) - fleet.high[order])[np.argsort(order)]
    on = ahead < (fleet.demand + fleet.reserve)[:, None]
    for column, hold, was_on in zip(on.T, fleet.hold, fleet.was_on, strict=True):
        for t in range(len(column)):
            if column[t] and not was_on:
                column[t : t + hold] = True
            elif was_on and column[t : t + hold].any():
                column[t] = True
            was_on = column[t]
    return on


# %% [markdown]
# ## From rules to penalties
#
# A quantum annealer accepts one kind of problem. The unknowns are *bits* $x_i$, each 0 or 1, and the cost is quadratic:
#
# $$
# E(x) = \sum_i \sum_j Q_{ij} x_i x_j .
# $$
#
# That is a *QUBO*, for quadratic unconstrained binary optimisation. Each bit takes a *qubit*, the machine's own bit, which can hold a blend of 0 and 1 until it is read. Each pair of bits with $Q_{ij} \neq 0$ takes a *coupling*, a physical link between two qubits. A cost of one bit alone goes on the diagonal, since $x_i x_i = x_i$.
#
# Give each unit a bit $u_t$ for being on in hour $t$. A start-up cost $S$ is then quadratic already: $S u_t (1 - u_{t-1})$. But a QUBO has no rules, so each rule becomes a *penalty*, a cost that is zero only where the rule holds.
#
# Our units have equal minimum up and down times, which spares the quantum side extra bits. Such a unit may switch at most once in any window of that length. So we count its switches in the window, each $(u_t - u_{t-1})^2$, and forgive one if it ends in another state than it began.


# %%
def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The Q of a sum of products. Each factor has a weight for every bit, and then a constant."""
    a, b = (each.reshape(-1, each.shape[-1]) for each in np.broadcast_arrays(a, b))
    q = (a.T @ b + b.T @ a) / 2
    return q[:-1, :-1] + np.diag(2 * q[:-1, -1])


def across_hours(fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
    """The Q of the start-up costs, and the Q that counts breaches of the minimum times."""
    hours, n_units = len(fleet.demand), len(fleet.high)
    bits, t = np.eye(hours * n_units + 1), np.arange(hours)[:, None]
    on, one = bits[:-1].reshape(hours, n_units, -1), bits[-1]
    history = np.concatenate([[fleet.was_on[:, None] * one], on])
    switches = np.diff(history, axis=0)
    windows = np.minimum(fleet.hold, hours - t)[..., None]  # how many hold each switch
    net = on - history[np.maximum(t + 1 - fleet.hold, 0), np.arange(n_units)]
    breaches = (multiply(windows * switches, switches) - multiply(net, net)) / 2
    return multiply(fleet.start[:, None] * on, one - history[:-1]), breaches


# %% [markdown]
# There are three ways to *encode* the rest.
#
# **The full QUBO** is the textbook's. It spells each unit's output in binary, in steps of 10 MW, and penalises the square of any shortfall or surplus. The reserve is an inequality, so further *slack* bits spell how much capacity is left over. Our data are multiples of 10 MW, so nothing is lost to rounding.


# %%
def binary(most: float) -> list[int]:
    """The fewest weights whose sums give every whole number up to ``most``: 1, 2, 4 and the rest."""
    most = int(np.ceil(most))
    return [min(2**k, most + 1 - 2**k) for k in range(most.bit_length())]


def full_hour(fleet: Fleet, t: int, penalty: float) -> np.ndarray:
    """One hour's Q, with the bits for on, then those for output, and then the slack."""
    steps = [binary(span / STEP_MW) for span in fleet.high - fleet.low]
    owner, sizes = np.repeat(range(len(steps)), list(map(len, steps))), STEP_MW * np.hstack(steps)
    needed = fleet.demand[t] + fleet.reserve[t]
    slack = STEP_MW * np.array(binary((fleet.high.sum() - needed) / STEP_MW))
    counts = np.cumsum([len(steps), len(sizes), len(slack)])
    on, output, unused, (one,) = np.split(np.eye(counts[-1] + 1), counts)
    cost = (fleet.idle + fleet.price * fleet.low) @ on + (fleet.price[owner] * sizes) @ output
    balance = fleet.low @ on + sizes @ output - fleet.demand[t] * one
    reserve = fleet.high @ on - slack @ unused - needed * one
    misses = np.array([balance, reserve]) / STEP_MW
    while_off = multiply(output, one - on[owner])
    return multiply(cost, one) + penalty * (multiply(misses, misses) + while_off)


# %% [markdown]
# **The exact cost** leaves dispatch to an ordinary computer, and so needs only the bits for on and off. For each hour we tabulate what every pattern of units costs, with a penalty on those that cannot serve it. That is generous: it is no QUBO, so no annealer takes it, and the table doubles with each unit.
#
# **The compact QUBO** fits a quadratic to each hour's table. It has as few bits, and an annealer would take it. But its lowest point may be the wrong schedule, and on a large fleet it could be fitted to only a sample of the patterns.


# %%
@cache
def patterns(n_bits: int) -> np.ndarray:
    """Every setting of so many bits. Row k spells the number k, with its lowest bit first."""
    return np.arange(2**n_bits)[:, None] >> np.arange(n_bits) & 1


def dispatch(fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
    """For each hour and pattern of units: the cost in merit order, and whether it breaks a rule."""
    on = patterns(len(fleet.high))
    cost, left = on @ (fleet.idle + fleet.price * fleet.low), fleet.demand[:, None] - on @ fleet.low
    fails = (left < 0) | (on @ fleet.high < (fleet.demand + fleet.reserve)[:, None])
    for k in np.argsort(fleet.price):
        extra = left.clip(0, on[:, k] * (fleet.high[k] - fleet.low[k]))
        cost, left = cost + fleet.price[k] * extra, left - extra
    dearest = (fleet.price + fleet.idle / fleet.high).max()  # for load that is left unserved
    return cost + dearest * left.clip(0), fails


# %%
class Cost(NamedTuple):
    """xᵀQx, plus a table's entry for each hour's pattern of units. A QUBO has a table of zeros."""

    q: np.ndarray
    table: np.ndarray


def exact_cost(parts: tuple, hour_penalty: float, time_penalty: float) -> Cost:
    starts, breaches, fuel, fails = parts
    return Cost(starts + time_penalty * breaches, fuel + hour_penalty * fails)


def compact_qubo(parts: tuple, hour_penalty: float, time_penalty: float) -> Cost:
    q, table = exact_cost(parts, hour_penalty, time_penalty)
    on = patterns(n_units := len(q) // len(table))
    i, j = np.triu_indices(n_units)
    terms = np.c_[on[:, i] * on[:, j], np.ones(len(on))]
    for t, costs in enumerate(table):
        weights = 1 / (1 + (costs - costs.min()) / 300)  # the cheap patterns matter most
        fitted = np.linalg.lstsq(weights[:, None] * terms, weights * costs)[0]
        q[t * n_units + i, t * n_units + j] += fitted[:-1]
    return Cost((q + q.T) / 2, 0 * table)


ENCODINGS = {"compact QUBO": compact_qubo, "exact cost": exact_cost}


# %% [markdown]
# A small case, or *toy*, has a few units and three hours. We can list all its schedules, and so check HiGHS. Each toy also keeps a *hint* for later: the mean of the relaxation and the priority list.


# %%
def energies(q: np.ndarray, table: np.ndarray | None = None) -> np.ndarray:
    """The cost of every setting of the bits, in the order of ``patterns``."""
    values, added = np.zeros(1), np.diag(q)[None]  # what each later bit would add
    for k in range(len(q)):
        values = np.concatenate([values, values + added[:, 0]])
        added = np.concatenate([added[:, 1:], added[:, 1:] + 2 * q[k, k + 1 :]])
    return values if table is None else values + reduce(np.add.outer, table[::-1]).ravel()


def true_costs(parts: tuple) -> np.ndarray:
    """Of every schedule. It is infinite for one that breaks a rule."""
    starts, breaches, fuel, fails = parts
    broken = energies(breaches)
    return np.where(broken > broken.min(), np.inf, energies(starts, np.where(fails, np.inf, fuel)))


# %%
class Toy(NamedTuple):
    fleet: Fleet
    parts: tuple
    is_best: np.ndarray  # for each schedule
    hint: np.ndarray  # for each bit, from 0 to 1
    hint_seconds: float


def make_toy(n_units: int, seed: int) -> Toy:
    fleet = draw_fleet(n_units, HOURS, seed)
    costs = true_costs(parts := (*across_hours(fleet), *dispatch(fleet)))
    relaxed = highs(model := whole_model(as_case(fleet)), relax=True)
    hint = (relaxed.x[model["is_on"]].reshape(n_units, HOURS).T + priority_list(fleet)) / 2
    return Toy(fleet, parts, costs < costs.min() + 1e-6, hint.ravel(), relaxed.seconds)


example = make_toy(4, seed=0)
page.schedule(example.fleet, patterns(12)[example.is_best.argmax()].reshape(HOURS, 4))
optimum = highs(whole_model(as_case(example.fleet))).fun
confirm(np.isclose(optimum, true_costs(example.parts).min()), "HiGHS finds the cheapest of all.")

# %% [markdown]
# ## What an annealer does
#
# Picture the cost as a landscape, in which one step flips one bit. Walking only downhill ends in the nearest hollow.
#
# A **quantum annealer** starts each qubit in an even blend of 0 and 1. It then fades that setting out and the cost in. If it goes slowly enough, the qubits end at the lowest point, and on the way they can pass through barriers. In practice it is run many times, and each run, or *read*, gives one schedule.
#
# **Simulated annealing** climbs over the barriers instead. In each *sweep* it offers every bit a flip, and accepts one that adds $\Delta$ to the cost with the chance $e^{-\Delta / T}$. The *temperature* $T$ falls from sweep to sweep. Despite its name, it does not simulate a quantum annealer, and says nothing of how one would fare.


# %%
@njit
def metropolis(x, allowed, q, table, now, n_units):
    """Flips each bit of each read in turn, unless that adds more to the cost than is allowed."""
    for read, sweep, k in np.ndindex(allowed.shape):
        pull = 0.0
        for j in range(len(q)):
            pull += q[k, j] * x[read, j]
        change = q[k, k] + 2 * (1 - 2 * x[read, k]) * pull
        t, flip = (k // n_units, 1 << k % n_units) if k < len(table) * n_units else (0, 0)
        change += table[t, now[read, t] ^ flip] - table[t, now[read, t]]
        if change < allowed[read, sweep, k]:
            x[read, k], now[read, t] = 1 - x[read, k], now[read, t] ^ flip


def anneal(cost: Cost, start, temperatures, reads: int, rng: np.random.Generator) -> np.ndarray:
    """Each read's pattern of units in each hour. ``start`` is each bit's chance to begin as 1."""
    hours, n_units = len(cost.table), cost.table.shape[1].bit_length() - 1
    x = (rng.random((reads, len(cost.q))) < start).astype(float)
    now = (x[:, : hours * n_units].reshape(reads, hours, -1) @ 2 ** np.arange(n_units)).astype(int)
    allowed = temperatures[:, None] * rng.exponential(size=(reads, len(temperatures), len(cost.q)))
    metropolis(x, allowed, *cost, now, n_units)
    return now


# %% [markdown]
# ### What the encoding loses, and what the solver loses
#
# A run can fail in two ways. The *encoding* fails if the lowest point of its cost is not the best schedule, and then even a perfect annealer is wrong. The *solver* fails if it misses that lowest point. We find the lowest point by listing, and give simulated annealing 100 sweeps to reach its schedule. The penalty's weight is the price of one breach, or in the full QUBO of a miss by one step.


# %%
def full_qubo(toy: Toy, penalty: float) -> tuple[Cost, Cost]:
    """The QUBO, with the bits for on first. And the cost of each schedule at its best other bits."""
    blocks = [full_hour(toy.fleet, t, penalty) for t in range(HOURS)]
    across, n_units = exact_cost(toy.parts, 0, penalty), len(toy.fleet.high)
    is_other = np.hstack([np.arange(len(block)) >= n_units for block in blocks])
    order = np.argsort(is_other, kind="stable")
    q = sparse.block_diag(blocks).toarray()[order][:, order]
    q[: len(across.q), : len(across.q)] += across.q
    lowest = np.array([energies(block).reshape(-1, 2**n_units).min(0) for block in blocks])
    return Cost(q, 0 * lowest), Cost(across.q, lowest)


def numbered(hourly: np.ndarray, toy: Toy) -> np.ndarray:
    """The place among all schedules, from each hour's pattern."""
    return hourly @ 2 ** (len(toy.fleet.high) * np.arange(HOURS))


# %%
def try_penalty(toy: Toy, penalty: float, seed: int) -> Iterator[dict]:
    costs = {"full QUBO": full_qubo(toy, penalty)}
    costs |= {name: [encode(toy.parts, penalty, penalty)] * 2 for name, encode in ENCODINGS.items()}
    for name, (cost, by_schedule) in costs.items():
        levels = energies(*by_schedule)
        temperatures = np.geomspace(10 * penalty + 1000, 30, 100)
        ends = anneal(cost, 0.5, temperatures, 64, Stream.COMMITMENT.rng(seed))
        row = {"encoding": name, "penalty": penalty, "seed": seed, "qubits": len(cost.q)}
        row["couplings"] = np.sum(abs(np.triu(cost.q, 1)) > 1e-6)
        row["reached"] = np.mean(levels[numbered(ends, toy)] < levels.min() + 1e-3)
        yield row | {"is_right": toy.is_best[levels.argmin()]}


# %%
@experiment
def weigh_penalties(seed, n_seeds):
    rows, larger = [], []
    for each in progress(draw_seeds(seed, n_seeds)):
        four, six = make_toy(4, each), make_toy(6, each)
        for penalty in [100, 300, 1000, 3000, 10_000, 30_000, 100_000]:
            rows += try_penalty(four, penalty, each)
            lowest = energies(*compact_qubo(six.parts, penalty, penalty)).argmin()
            larger.append({"penalty": penalty, "is_right": six.is_best[lowest]})
    return {"losses": pd.DataFrame(rows), "six_units": pd.DataFrame(larger)}


weighed = weigh_penalties()
page.losses(weighed)

# %% [markdown]
# ## QAOA, gate by gate
#
# QAOA is annealing in a few coarse steps, on a computer with *gates*: operations on one or two qubits, which a *circuit* applies in order. The state of $n$ qubits has a complex *amplitude* for each of the $2^n$ schedules, which you may think of as a phasor. One run, or *shot*, gives one schedule, with a chance that is the square of its phasor's length.
#
# 1. **Start.** An RY gate tilts each qubit, which sets its chance of reading 1. A *cold start* makes that a half. A [*warm start*](../book/bibliography.md#Ideas-that-we-know-second-hand) leans each qubit towards the hint. Neither has to do with starting a generator.
# 2. **Apply the cost.** Turn each schedule's phasor by an angle $\gamma$ times its cost. That takes an RZ gate on each qubit, and an RZZ gate, which turns by whether two bits agree, for each coupling. No chance has changed yet.
# 3. **Mix.** Undo each tilt, turn the qubit by an angle $\beta$, and tilt it again. That adds to each phasor a part of those that differ from it in a bit or more. They reinforce or cancel by the angles that step 2 gave them, and with the right $\gamma$ and $\beta$ the cheap schedules grow.
#
# Steps 2 and 3 make a *layer*, and the number of layers is the *depth*. The second function below does the same to the phasors directly, which is faster and also takes the exact cost.


# %%
def qaoa_circuit(q: np.ndarray, start: np.ndarray, gammas, betas) -> QuantumCircuit:
    circuit, tilts = QuantumCircuit(len(q)), 2 * np.arcsin(np.sqrt(start))
    for k, tilt in enumerate(tilts):
        circuit.ry(tilt, k)
    for gamma, beta in zip(gammas, betas, strict=True):
        for k, row in enumerate(q):
            circuit.rz(-gamma * row.sum(), k)
        for j, k in np.argwhere(abs(np.triu(q, 1)) > 1e-6):
            circuit.rzz(gamma * q[j, k], j, k)
        for k, tilt in enumerate(tilts):
            circuit.ry(-tilt, k)
            circuit.rz(-beta, k)
            circuit.ry(tilt, k)
    return circuit


# %%
def qaoa(cost: Cost, start: np.ndarray, gammas, betas) -> np.ndarray:
    """The chance of each schedule. It mixes three qubits at a time, with one matrix."""
    energy, off, on = energies(*cost).astype(np.float32), np.sqrt(1 - start), np.sqrt(start)
    tilts = np.array([[off, -on], [on, off]], np.float32).T.swapaxes(1, 2)
    groups = [reduce(np.kron, each[::-1]) for each in tilts.reshape(-1, HOURS, 2, 2)]
    state = reduce(np.kron, [each[:, 0] for each in groups[::-1]])
    ones = patterns(HOURS).sum(1)
    for gamma, beta in zip(np.float32(gammas), betas, strict=True):
        state = state * (np.cos(gamma * energy) - 1j * np.sin(gamma * energy))
        turns = np.exp(-1j * beta * ones).astype(np.complex64)
        for tilt in groups:  # each product also brings the next group's bits to the last place
            state = ((tilt * turns) @ tilt.T @ state.reshape(-1, len(tilt)).T).ravel()
    return abs(state) ** 2


smallest = compact_qubo(make_toy(2, seed=0).parts, 3000, 1000)
page.circuit_diagram(qaoa_circuit(smallest.q, np.full(6, 0.5), [3e-4], [1]))
drill = np.linspace(0.1, 0.8, 6), [3e-4, 7e-4], [1.2, 0.4]
by_gates = Statevector(qaoa_circuit(smallest.q, *drill)).probabilities()
confirm(np.allclose(qaoa(smallest, *drill), by_gates, atol=1e-5), "It matches Qiskit's gates.")

# %% [markdown]
# ## The race
#
# If one sample is the best schedule with a chance $p$, then to see it with 99% certainty takes
#
# $$
# N = \ln 0.01 \, / \ln (1 - p)
# $$
#
# samples. A sample is a shot of QAOA, or a read of simulated annealing, which gets as many sweeps as QAOA has layers. A sweep and a layer are not equal work, so the times matter more. Both get the same help: dispatch is solved for them, they may start warm, and their settings are tuned.
#
# Those settings are two penalties, how far to trust the hint, and the first and last angles or temperatures, which change steadily in between. A utility schedules every day, so we tune once, on past cases whose best schedules are known, and score on new ones. The first guesses came from trials on yet other cases. To see what the layers add, we also tune a warm start with none.

# %%
READS = 256
GUESSES = {
    "QAOA": {"gamma_first": 0.6, "gamma_last": 2, "beta_first": 1.4, "beta_last": 0.3},
    "Simulated annealing": {"hot": 1500, "cold": 30},
}


def start_of(toy: Toy, settings: dict) -> np.ndarray:
    """Each bit's chance to begin as 1. The odds are those of going against a hint of 0 or of 1."""
    odds_on, odds_off = settings.get("odds_on", 1), settings.get("odds_off", 1)
    return np.interp(toy.hint, [0, 1], [odds_on / (1 + odds_on), 1 / (1 + odds_off)])


def angles(settings: dict, depth: int) -> list[np.ndarray]:
    gammas = np.linspace(settings["gamma_first"], settings["gamma_last"], depth)
    betas = np.linspace(settings["beta_first"], settings["beta_last"], depth)
    return [gammas / settings["hour_penalty"], betas]


def samples_needed(chance: float) -> float:
    return max(1, np.log(0.01) / np.log1p(-np.clip(chance, 1e-12, 0.999)))


# %%
def attempt(toy: Toy, solver: str, encode: Callable, settings: dict, depth: int, reads: int):
    """The chance of the best schedule in one sample. For annealing, also a function to draw some."""
    cost = encode(toy.parts, settings["hour_penalty"], settings["time_penalty"])
    start, rng = start_of(toy, settings), Stream.COMMITMENT.rng(0)
    if solver == "QAOA":
        return qaoa(cost, start, *angles(settings, depth)) @ toy.is_best, None
    temperatures = np.geomspace(settings["cold"], settings["hot"], depth)[::-1]
    draw = partial(anneal, cost, start, temperatures, rng=rng)
    hits = toy.is_best[numbered(draw(reads), toy)]
    return max(hits.mean(), toy.is_best.mean()), draw  # with no hit, a blind guess's chance


def tune(past: list[Toy], solver: str, encode: Callable, warm: bool, depth: int, trials: int):
    """The settings with the fewest samples, by Nelder and Mead's search, and the samples spent."""
    guess = {"hour_penalty": 3000, "time_penalty": 1000} | GUESSES[solver]
    guess |= {"odds_on": 0.3, "odds_off": 0.6} if warm else {}

    def named(logs: np.ndarray) -> dict:
        return {name: guess[name] * np.exp(log) for name, log in zip(guess, logs, strict=True)}

    def loss(logs: np.ndarray) -> float:
        chances = [attempt(toy, solver, encode, named(logs), depth, READS)[0] for toy in past]
        return np.mean(np.log([samples_needed(chance) for chance in chances]))

    options = {"maxfev": trials, "initial_simplex": np.eye(len(guess) + 1, len(guess), -1) / 2}
    found = optimize.minimize(loss, np.zeros(len(guess)), method="Nelder-Mead", options=options)
    return named(found.x), found.nfev * len(past) * READS


# %% [markdown]
# Classical times are measured. A shot takes `shot_seconds`, by default the 250 µs that an IBM machine waits for its qubits to reset. Its gates are perfect and take no time, and checking its samples is free. No method pays for writing down its cost, but a warm start pays for the relaxation, and random feasible schedules for listing them. Tuning is charged apart, at 256 samples for each setting and past case, although QAOA is given its exact chances.


# %%
def plain_rivals(toy: Toy) -> list[dict]:
    costs, listing = true_costs(toy.parts), cpu_seconds(partial(true_costs, toy.parts))
    draws = np.ceil(samples_needed(toy.is_best.sum() / np.isfinite(costs).sum()))
    model = whole_model(as_case(toy.fleet))
    return [
        {"model": "Random feasible schedules", "samples": draws, "seconds": listing},
        {"model": "Listing every schedule", "samples": len(costs), "seconds": listing},
        {"model": "HiGHS", "seconds": min(highs(model).seconds for _ in range(2))},
    ]


def toss_seconds(toy: Toy) -> float:
    """The time to toss a coin for each bit of one schedule."""
    bits, rng = len(toy.is_best).bit_length() - 1, np.random.default_rng(0)
    return cpu_seconds(lambda: rng.random((READS, bits)) < 0.5) / READS


def try_priority_list(toy: Toy) -> dict[str, float]:
    costs, on = true_costs(toy.parts), priority_list(toy.fleet).ravel()
    excess = costs[on @ 2 ** np.arange(len(on))] / costs.min() - 1
    return {"excess": excess, "seconds": cpu_seconds(partial(priority_list, toy.fleet))}


# %%
def race_size(past: list, toys: dict, depth: int, trials: int, shot_seconds: float) -> Iterator:
    entrants = [(each[0], *each, depth) for each in product(GUESSES, ENCODINGS, [False, True])]
    entrants.append(("Warm start alone", "QAOA", "exact cost", True, 0))
    for model, solver, encoding, warm, layers in entrants:
        settings, spent = tune(past, solver, ENCODINGS[encoding], warm, layers, trials)
        for each, toy in toys.items():
            chance, draw = attempt(toy, solver, ENCODINGS[encoding], settings, layers, 16 * READS)
            samples = int(np.ceil(samples_needed(chance)))
            if draw:
                seconds = cpu_seconds(partial(draw, min(samples, READS))) * max(1, samples / READS)
                tuning = cpu_seconds(partial(draw, READS)) * spent / READS
            else:  # with no layers it is a toss of coins, which needs no machine
                one_sample = shot_seconds if layers else toss_seconds(toy)
                seconds, tuning = np.array([samples, spent]) * one_sample
            row = {"model": model, "encoding": encoding, "warm": warm, "seed": each}
            row |= {"samples": samples, "seconds": seconds + warm * toy.hint_seconds}
            yield row | {"tuning_seconds": tuning, "chance": chance} | settings
    yield from (row | {"seed": each} for each, toy in toys.items() for row in plain_rivals(toy))


# %%
def past_and_new(n_units: int, seed: int, n_seeds: int, n_past: int) -> tuple[list, dict]:
    """The toys to tune on, and by their seeds those to score on."""
    seeds = draw_seeds(seed, n_seeds + n_past)
    past = [make_toy(n_units, each) for each in seeds[n_seeds:]]
    return past, {each: make_toy(n_units, each) for each in seeds[:n_seeds]}


@experiment
def race(seed, n_seeds, n_past, toy_units, depth, trials, shot_seconds):
    runs, lists = [], []
    for n_units in progress(toy_units):
        past, toys = past_and_new(n_units, seed, n_seeds, n_past)
        size = {"qubits": n_units * HOURS}
        runs += [size | row for row in race_size(past, toys, depth, trials, shot_seconds)]
        lists += [size | {"seed": each} | try_priority_list(toy) for each, toy in toys.items()]
    return {"runs": pd.DataFrame(runs), "lists": pd.DataFrame(lists)}


raced = race()
page.race(raced)

# %%
page.growth(raced)

# %% [markdown]
# More layers, or a mixing step that keeps the rules by itself, may well put QAOA clearly ahead of HiGHS. On a toy that means little, since HiGHS is built for large problems and has an overhead on every call. It also proves its answer, while a sampler never knows when it may stop.
#
# So the verdict holds QAOA against every classical method, on the largest toys. Timings drift, so a lead counts only if its whole 95% interval is beyond a factor of `MARGIN`. To be called a win, it must also hold on the compact QUBO, with both sides paying for their tuning.

# %%
MARGIN = 2


def standing(runs: pd.DataFrame) -> str:
    """Whether some QAOA is "ahead" of every classical method, "level" with them, or "behind"."""
    times = runs.groupby(["model", "encoding", "warm"], dropna=False).seconds.agg(list)
    ratios = [[interval(np.divide(q, c)) for c in times.drop("QAOA")] for q in times["QAOA"]]
    if any(all(ratio.high < 1 / MARGIN for ratio in row) for row in ratios):
        return "ahead"
    return "behind" if all(any(ratio.low > MARGIN for ratio in row) for row in ratios) else "level"


@experiment
def judge(raced):
    runs = raced.runs[raced.runs.qubits == raced.runs.qubits.max()]
    strict = runs[(runs.model != "QAOA") | (runs.encoding == "compact QUBO")]
    strict = strict.assign(seconds=strict.seconds + strict.tuning_seconds.fillna(0))
    return {"standing": standing(runs), "wins": standing(runs) == standing(strict) == "ahead"}


judged = judge()
page.verdict(raced | judged)

# %% [markdown]
# ## On a noisy machine
#
# We lay the smallest circuit out on [a model of an IBM machine](16_devices.ipynb#Laying-a-circuit-out): two units, three hours, the compact QUBO and a cold start. The machine links each qubit to only a few others, so it must add gates that move bits next to each other. The angles are tuned without noise.


# %%
@experiment
def add_noise(seed, n_seeds, n_past, depth, trials, backend):
    machine, rows = quantum.Device(backend or "fake_boston"), []
    past, toys = past_and_new(2, seed, n_seeds, n_past)
    for layers in progress(sorted({1, (depth + 1) // 2, depth})):
        settings, _ = tune(past, "QAOA", compact_qubo, False, layers, trials)
        for each, toy in list(toys.items())[:6]:
            cost = compact_qubo(toy.parts, settings["hour_penalty"], settings["time_penalty"])
            recipe = start_of(toy, settings), *angles(settings, layers)
            circuit = machine.transpile(quantum.with_measurements(qaoa_circuit(cost.q, *recipe)))
            ((counts,),) = machine.counts([(circuit, [[]])], 10_000, Stream.COMMITMENT.rng(each))
            noisy = sum(count for bits, count in counts.items() if toy.is_best[int(bits, 2)]) / 1e4
            chances = qaoa(cost, *recipe)[toy.is_best].sum(), noisy, toy.is_best.mean()
            gates = sum(len(step.qubits) == 2 for step in circuit.data)
            rows.append((layers, each, *chances, gates, machine.shot_seconds(circuit)))
    columns = ["depth", "seed", "perfect", "noisy", "blind", "gates", "shot_seconds"]
    return {"noise": pd.DataFrame(rows, columns=columns), "machine": machine.backend.name}


noised = add_noise()
page.noise(noised)

# %% [markdown]
# ## From a toy to a utility
#
# We cannot simulate QAOA on a real fleet, but we can count what a machine would have to hold. Balancing an hour couples every unit to every other, so the couplings grow as the square of the fleet. We set the counts beside [the design of D-Wave's Advantage2 annealer](../book/bibliography.md#Annealers-and-QAOA), with 4,800 qubits and 45,864 couplings. Each of its qubits has at most 20 links, so a bit that needs more takes a chain of several qubits. We do not count those chains.
#
# HiGHS gets a common shortcut here. It keeps every on or off that the relaxation has settled, and searches the rest. If that is not provably within the `gap`, it solves the whole problem as well. In a large fleet any one unit matters little, so the relaxation is nearly right, and a smaller fleet can take longer. If a case uses up its `time_limit`, we report the gap that was proved by then.

# %%
OUT_OF_TIME = 1  # SciPy's status for a search that met its deadline


def proved_gap(cost: float, bound: float) -> float:
    return max(cost - bound, 0) / abs(cost or 1) if np.isfinite(cost) else np.inf


# %%
def relax_and_fix(case: CommitmentCase, gap: float, time_limit: float = np.inf) -> dict:
    """A cost, how near the optimum it provably is, and HiGHS's time for all the steps."""
    model, solve = whole_model(case), partial(highs, deadline=monotonic() + time_limit)
    is_on, steps = model["is_on"], [guide := solve(model, relax=True)]
    cost, bound = np.inf, guide.fun if guide.success else -np.inf
    left_open = np.sum(is_on & (abs(guide.x - 0.5) < 0.5 - 1e-6)) if guide.success else np.nan
    while guide.success and len(steps) < 6:
        least = np.where(is_on, np.floor(guide.x + 1e-6), model["least"])
        most = np.where(is_on, np.ceil(guide.x - 1e-6), model["most"])
        steps.append(found := solve(model | {"least": least, "most": most}, gap / 2))
        if found.x is not None:
            cost = found.fun
            break  # or else turn the fractions on, and relax again
        steps.append(guide := solve(model | {"least": np.where(is_on, most, least)}, relax=True))
    if proved_gap(cost, bound) > gap and steps[-1].status != OUT_OF_TIME:
        steps.append(found := solve(model, gap))
        if found.x is not None:
            cost, bound = min(cost, found.fun), max(bound, found.mip_dual_bound)
        elif found.status != OUT_OF_TIME:
            raise ValueError(f"HiGHS finds no schedule that keeps every rule. {found.message}")
    proved, seconds = proved_gap(cost, bound), sum(step.seconds for step in steps)
    row = {"cost": cost, "gap": proved, "seconds": seconds, "left_open": left_open}
    return row | {"out_of_time": proved > gap and steps[-1].status == OUT_OF_TIME}


# %% [markdown]
# To add [your own case](../book/reference/own-commitment.md), set `instance`. HiGHS solves all of its model. The counts leave out ramps, the bends of cost curves, kinds of start, curtailment and unequal minimum times, which would each take more bits. Nor do they drop the bits that could be fixed beforehand, such as a must-run unit's.

# %%
ANNEALER = {"qubits": 4800, "couplings": 45_864}


def count_qubits(case: CommitmentCase) -> dict[str, int]:
    """The qubits and the couplings of both QUBOs, without building either."""
    units, hours = case.thermal_generators.values(), case.time_periods
    spans = [unit.power_output_maximum - unit.power_output_minimum for unit in units]
    n, bits = len(units), sum(1 + len(binary(span / STEP_MW)) for span in spans)
    free = np.sum([each.power_output_maximum for each in case.renewable_generators.values()], 0)
    capacity = sum(unit.power_output_maximum for unit in units) + free
    room = capacity - np.add(case.demand, case.reserves)
    slack = np.array([len(binary(max(each, 0) / STEP_MW)) for each in room])
    holds = [min(unit.time_up_minimum, unit.time_down_minimum) for unit in units]
    across = sum(hours - 1 + (1 < hold < hours) * (hours - hold) for hold in holds)
    within = bits * (bits - 1) // 2 + slack * n + slack * (slack - 1) // 2
    return {
        "qubits": n * hours,
        "couplings": hours * n * (n - 1) // 2 + across,
        "full_qubits": hours * bits + slack.sum(),
        "full_couplings": within.sum() + across,
    }


# %%
@experiment
def scale_up(instance, seed, n_seeds, fleet_units, gap, time_limit):
    drawn = product(fleet_units, draw_seeds(seed, min(n_seeds, 3)))
    cases = [(as_case(draw_fleet(n_units, 24, each)), each) for n_units, each in drawn]
    cases += [(read_commitment(instance), None)] if instance else []
    rows = []
    for case, each in progress(cases):
        row = {"units": len(case.thermal_generators), "hours": case.time_periods, "seed": each}
        row |= {"yours": each is None} | count_qubits(case)
        rows.append(row | relax_and_fix(case, gap, time_limit))
    unknown = cases[-1][0].unknown_fields()
    return {"sizes": pd.DataFrame(rows), "annealer": ANNEALER, "unknown": unknown}


scaled = scale_up()
page.scale(scaled)

# %% tags=["remove-input"]
page.answer(raced | judged | scaled)

# %% [markdown]
# ## What this means

# %% tags=["remove-input"]
page.advice(raced | judged | scaled)

# %% [markdown]
# This does not show that scheduling is easy. HiGHS can take far longer to close the last tenth of a percent, which is real money, and we leave out the network and its outages. Nor does the race have other mixing steps, or a method that splits a problem into pieces small enough for a machine. Vendors' *hybrid* solvers do much of their work on ordinary computers, so ask what the same solver achieves with its quantum part switched off.
#
# ## Exercises
#
# Replace each `...`, and run the cell to have your answer checked.
#
# **1.** A steam turbine, bit 0, may run only while its gas turbine, bit 1, is on. Write that rule as a penalty: a 2 × 2 matrix $Q$ whose cost is zero wherever the rule holds, and positive where it does not.

# %% tags=["exercise"]
my_q = ...  # such as [[1, 0], [0, 1]]
page.check_penalty(my_q)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_penalty([[1, -0.5], [-0.5, 0]], solution=True)

# %% [markdown]
# **2.** With more layers, QAOA comes nearer to a slow anneal. Find a depth at which, from a cold start and on the compact QUBO, it needs fewer than half as many samples as random feasible schedules do. The settings in `quick` keep the race short. What happens to simulated annealing meanwhile?

# %% tags=["exercise"]
my_depth = ...  # up to 64
page.check_depth(race(quick, toy_units=[3], n_seeds=6, depth=my_depth))

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_depth(race(quick, toy_units=[3], n_seeds=6, depth=32), solution=True)

# %% [markdown]
# **3.** Are a few sweeps enough for more than a toy? Here are ten units for a whole day. Choose temperatures, one for each sweep, with which the best of 16 reads comes within 1% of HiGHS's schedule.


# %% tags=["exercise"]
def anneal_a_day(temperatures: np.ndarray) -> tuple[float, dict]:
    """The cost of the best read that keeps every rule, and what HiGHS finds."""
    day, t, rng = draw_fleet(10, 24, seed=0), np.arange(24), np.random.default_rng(0)
    starts, breaches, fuel, fails = parts = *across_hours(day), *dispatch(day)
    hourly = anneal(exact_cost(parts, 5000, 2000), 0.5, np.array(temperatures, float), 16, rng)
    x, unchanged = patterns(10)[hourly].reshape(16, -1), np.tile(day.was_on, 24)
    none = unchanged @ breaches @ unchanged
    is_broken = fails[t, hourly].any(1) | ((x @ breaches * x).sum(1) > none)
    costs = (x @ starts * x).sum(1) + fuel[t, hourly].sum(1)
    return np.where(is_broken, np.inf, costs).min(), relax_and_fix(as_case(day), 0.01)


my_temperatures = ...  # such as np.geomspace(1500, 30, 6)
page.check_temperatures(my_temperatures, anneal_a_day)

# %% jupyter={"source_hidden": true} tags=["solution"]
# The solution
page.check_temperatures(np.geomspace(3000, 50, 1000), anneal_a_day, solution=True)
