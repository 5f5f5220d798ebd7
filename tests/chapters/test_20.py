"""Chapter 20's models against brute force, its QAOA against Qiskit, and its answer."""

import json
import re
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import DiagonalGate
from qiskit.quantum_info import Statevector
from scipy.optimize import linprog

from gridqml.io.commitment import CommitmentCase, read_commitment
from gridqml.notebook import Results

RTS = Path(__file__).parents[3] / "shared/data/commitment/rts_gmlc_2020-07-06.json"


@pytest.fixture(scope="module")
def ours(method):
    return method(20)


def switching_cost(unit, on):
    """Of one unit's starts, from the lengths of its spells. Infinite if one is too short."""
    before = [int(unit.unit_on_t0)] * (unit.time_up_t0 + unit.time_down_t0)
    spells = [(state, len([*hours])) for state, hours in groupby([*before, *on])]
    cost = np.inf if unit.must_run and not all(on) else 0
    for state, length in spells[:-1]:
        if length < (unit.time_up_minimum if state else unit.time_down_minimum):
            return np.inf
        cost += 0 if state else max(kind.cost for kind in unit.startup if kind.lag <= length)
    return cost


def running_cost(case, on):
    """Of a schedule (units, hours): a linear program in each output, reserve and hourly cost."""
    units, hours = case.thermal_generators.values(), case.time_periods
    p, r, c = np.eye(3 * on.size).reshape(3, *on.shape, -1)
    rows = [(-r[:, t].sum(0), -case.reserves[t]) for t in range(hours)]
    for t, wind in product(range(hours), case.renewable_generators.values()):
        rows.append((p[:, t].sum(0), case.demand[t] - wind.power_output_minimum[t]))
        rows.append((-p[:, t].sum(0), wind.power_output_maximum[t] - case.demand[t]))
    for (g, unit), t in product(enumerate(units), range(hours)):
        was_on = on[g, t - 1] if t else unit.unit_on_t0
        earlier, at_t0 = (p[g, t - 1], 0) if t else (0, unit.power_output_t0)
        low, top = unit.power_output_minimum * on[g, t], p[g, t] + r[g, t]
        step = low - unit.power_output_minimum * was_on + at_t0  # ramps count above the minimum
        rows += [(-p[g, t], -low), (top, unit.power_output_maximum * on[g, t])]
        rows += [(top - earlier, unit.ramp_up_limit + step)]
        rows += [(earlier - p[g, t], unit.ramp_down_limit - step)]
        if on[g, t] > was_on:
            rows.append((top, unit.ramp_startup_limit))
        if on[g, t] < was_on:
            rows.append((bool(t) * (earlier + r[g, t - 1]), unit.ramp_shutdown_limit - at_t0))
        for a, b in zip(unit.piecewise_production, unit.piecewise_production[1:], strict=False):
            slope = (b.cost - a.cost) / (b.mw - a.mw)
            rows.append((slope * p[g, t] - c[g, t], on[g, t] * (slope * a.mw - a.cost)))
    found = linprog(c.sum((0, 1)), *map(np.array, zip(*rows, strict=True)))
    return found.fun if found.success else np.inf


def hard_case(seed, ramp_down=(22, 50)):
    """Two units and five hours, with every rule of PGLib-UC."""
    rng, units = np.random.default_rng(seed), {}
    for name, price in zip("AB", rng.uniform(10, 40, 2), strict=True):
        was_on, (up, down) = bool(name == "A" or seed % 2), rng.integers(1, 4, 2)
        limits = rng.uniform([22, ramp_down[0], 22, 22], [50, ramp_down[1], 50, 50])
        ramps = zip(("up", "down", "startup", "shutdown"), limits, strict=True)
        units[name] = {f"ramp_{way}_limit": limit for way, limit in ramps} | {
            "must_run": name == "A" and seed % 3 == 0,
            "power_output_minimum": 10,
            "power_output_maximum": 60,
            "time_up_minimum": up,
            "time_down_minimum": down,
            "unit_on_t0": was_on,
            "power_output_t0": was_on * rng.uniform(10, 45),
            "time_up_t0": was_on * 1,
            "time_down_t0": (not was_on) * 1,
            "startup": [{"lag": down, "cost": 40}, {"lag": down + 1, "cost": 160}],
            "piecewise_production": [
                {"mw": mw, "cost": 200 + price * mw + mw**2 / 9} for mw in (10, 30, 60)
            ],
        }
    wind = {"power_output_minimum": [2] * 5, "power_output_maximum": rng.uniform(5, 25, 5)}
    hourly = {"time_periods": 5, "demand": rng.uniform(25, 75, 5), "reserves": [6] * 5}
    return CommitmentCase(**hourly, thermal_generators=units, renewable_generators={"W": wind})


@pytest.mark.parametrize("recipe", [(0,), (2,), (4,), (5,), (6,), (1, (12, 30)), (3, (12, 30))])
def test_highs_finds_what_trying_every_schedule_finds_under_all_the_rules(ours, recipe):
    """Each of a unit's rules decides the optimum in at least one of these cases."""
    case = hard_case(*recipe)
    allowed = [
        {on: cost for on in product((0, 1), repeat=5) if (cost := switching_cost(unit, on)) < 1e9}
        for unit in case.thermal_generators.values()
    ]
    best = min(
        allowed[0][a] + allowed[1][b] + running_cost(case, np.array([a, b]))
        for a, b in product(*allowed)
        if all(np.add(a, b))  # the wind alone never meets the demand
    )
    assert ours.relax_and_fix(case, 1e-9)["cost"] == pytest.approx(best)
    rough = ours.relax_and_fix(case, 0.3)
    assert rough["cost"] * (1 - rough["gap"]) - 1e-6 <= best <= rough["cost"] + 1e-6


def test_rules_that_conflict_are_an_error(ours):
    case = hard_case(0).model_copy(update={"demand": [3] * 5})  # below a must-run unit's least
    with pytest.raises(ValueError, match="no schedule that keeps every rule"):
        ours.relax_and_fix(case, 0.01)


def test_out_of_time_it_keeps_what_the_shortcut_proved(ours, monkeypatch):
    case, names = ours.as_case(ours.draw_fleet(10, 24, 0)), ours.highs.__globals__
    clock = iter([0, 0, 0, 60])  # the time is up as the whole problem's turn comes
    monkeypatch.setitem(names, "monotonic", lambda: next(clock))
    found = ours.relax_and_fix(case, 1e-4, 60)
    assert found["out_of_time"] and 1e-4 < found["gap"] < 0.1
    assert found["cost"] * (1 - found["gap"]) < 312_000 < found["cost"]


def test_with_no_time_there_is_no_schedule_and_the_page_says_so(ours, tmp_path, page, shown):
    (path := tmp_path / "case.json").write_text(hard_case(1).model_dump_json())
    found = ours.scale_up.__wrapped__(str(path), 0, 2, [10], 0.01, 1e-9)
    page("optimisation").scale(Results({"gap": 0.01}, **found))
    assert "ran out of time on 3 of the 3 cases" in shown[-1]
    assert not {"nan", "inf"} & set(re.findall(r"\w+", "".join(shown)))


def test_one_hour_of_a_unit_with_one_output(ours):
    unit = hard_case(0).thermal_generators["A"].model_dump()
    unit |= {"power_output_maximum": 10, "power_output_t0": 10}
    unit["piecewise_production"] = [{"mw": 10, "cost": 7}]
    fields = {"time_periods": 1, "demand": [10], "reserves": [0], "renewable_generators": {}}
    case = CommitmentCase(**fields, thermal_generators={"A": unit})
    assert ours.relax_and_fix(case, 0.01)["cost"] == 7
    assert list(ours.count_qubits(case).values()) == [1, 0, 1, 0]


@pytest.mark.skipif(not RTS.exists(), reason="The case of PGLib-UC is not beside the clone.")
def test_the_known_cost_of_a_real_case_lies_within_the_proved_gap(ours):
    found = ours.relax_and_fix(case := read_commitment(RTS), 0.01)
    assert found["cost"] * (1 - found["gap"]) < 3_729_195 < found["cost"] * 1.0001
    assert found["gap"] < 0.01 and ours.count_qubits(case)["qubits"] == 3504


@pytest.mark.parametrize("seed", range(6))
def test_the_listing_agrees_with_highs_and_the_priority_list_keeps_the_rules(ours, seed):
    fleet = ours.draw_fleet(3, 5, seed)
    costs = ours.true_costs((*ours.across_hours(fleet), *ours.dispatch(fleet)))
    assert costs.min() == pytest.approx(ours.highs(ours.whole_model(ours.as_case(fleet))).fun)
    assert np.isfinite(costs[ours.priority_list(fleet).ravel() @ 2 ** np.arange(15)])


@pytest.mark.parametrize(("hold", "was_on"), [*product([1, 2, 3, 7], [0, 1])])
def test_the_penalty_is_zero_just_where_the_minimum_times_hold(ours, hold, was_on):
    fleet = ours.draw_fleet(1, 6, 0)._replace(hold=np.array([hold]), was_on=np.array([was_on]))
    (unit,) = ours.as_case(fleet).thermal_generators.values()
    starts, breaches = map(ours.energies, ours.across_hours(fleet))
    expected = [switching_cost(unit, on) for on in ours.patterns(6)]
    np.testing.assert_allclose(np.where(breaches > breaches.min(), np.inf, starts), expected)


def test_the_full_qubos_lowest_point_is_the_best_schedule_at_its_true_cost(ours):
    numbers = [10, 10], [30, 20], [20, 30], [150, 50], [99, 300], [2, 1], [0, 1], [20, 30, 10]
    fleet = ours.Fleet(*map(np.array, numbers), reserve=np.array([10, 10, 10]))
    parts = *ours.across_hours(fleet), *ours.dispatch(fleet)
    cost, by_schedule = ours.full_qubo(ours.Toy(fleet, parts, None, None, 0), 5000)
    levels, true = ours.energies(cost.q).reshape(-1, 64).min(0), ours.true_costs(parts)
    np.testing.assert_allclose(levels, ours.energies(*by_schedule))
    allowed = np.isfinite(true)
    assert levels.argmin() == true.argmin() and allowed.sum() > 2
    np.testing.assert_allclose((levels - levels.min())[allowed], (true - true.min())[allowed])


@pytest.mark.parametrize("n_units", [3, 4])
def test_the_counts_are_those_of_the_qubos_as_built(ours, n_units):
    toy = ours.make_toy(n_units, 1)
    built = ours.compact_qubo(toy.parts, 3000, 1000).q, ours.full_qubo(toy, 3000)[0].q
    sizes = [size for q in built for size in (len(q), np.sum(abs(np.triu(q, 1)) > 1e-6))]
    assert sizes == list(ours.count_qubits(ours.as_case(toy.fleet)).values())


def test_binary_weights_spell_every_number_and_no_more(ours):
    for most in range(20):
        weights = ours.binary(most)
        assert set(ours.patterns(len(weights)) @ weights) == set(range(most + 1))


def test_qaoa_matches_qiskit_on_a_qubo_and_on_the_exact_cost(ours):
    parts, start = ours.make_toy(3, 2).parts, np.linspace(0.1, 0.9, 9)
    cost, angles = ours.compact_qubo(parts, 3000, 1000), ([2e-4, 9e-4, 5e-4], [1.3, 0.8, -0.2])
    expected = Statevector(ours.qaoa_circuit(cost.q, start, *angles)).probabilities()
    np.testing.assert_allclose(ours.qaoa(cost, start, *angles), expected, atol=1e-6)

    cost = ours.exact_cost(parts, 3000, 1000)
    circuit = ours.qaoa_circuit(cost.q, start, [7e-4], [0.9])
    tables = circuit.copy_empty_like()
    tables.data = circuit.data[:9]  # the tilts
    for t, row in enumerate(cost.table):
        tables.append(DiagonalGate(list(np.exp(-7e-4j * row))), range(3 * t, 3 * t + 3))
    tables.data = [*tables.data, *circuit.data[9:]]
    expected = Statevector(tables).probabilities()
    np.testing.assert_allclose(ours.qaoa(cost, start, [7e-4], [0.9]), expected, atol=1e-6)


def test_at_one_temperature_annealing_gives_boltzmanns_distribution(ours):
    rng = np.random.default_rng(0)
    q, table = rng.normal(size=(5, 5)) / 4, rng.normal(size=(2, 4))  # one bit is in no table
    hourly = ours.anneal(ours.Cost(q + q.T, table), 0.5, np.ones(30), 20_000, rng)
    x = np.array(list(product((0, 1), repeat=5)))[:, ::-1]
    energy = (x @ (q + q.T) * x).sum(1) + table[0, x[:, :2] @ [1, 2]] + table[1, x[:, 2:4] @ [1, 2]]
    weights = np.exp(-energy).reshape(2, 16).sum(0)
    shares = np.bincount(hourly @ [1, 4], minlength=16) / 20_000
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.012)


def test_the_samples_for_99_percent(ours):
    needed = [ours.samples_needed(chance) for chance in (1, 0.9, 0.5, 1e-3)]
    assert needed == pytest.approx([1, 2, 6.644, 4603], rel=1e-3)


def test_the_race_tunes_on_other_toys_and_charges_for_shots_tuning_and_hints(ours):
    past, toys = ours.past_and_new(2, 0, 2, 3)
    prices = {toy.fleet.price[0] for toy in [*past, *toys.values()]}
    runs = pd.DataFrame(ours.race_size(past, toys, 2, 10, 1.0)).query("model == 'QAOA'")
    assert len(prices) == 5 and set(runs.tuning_seconds) == {10 * 3 * 256}
    assert ((1 - runs.chance) ** runs.samples <= 0.01).all()
    hints = runs.seed.map({seed: toy.hint_seconds for seed, toy in toys.items()})
    np.testing.assert_allclose(runs.seconds, runs.samples + hints * runs.warm.astype(float))


def test_a_readers_case_comes_last_with_its_unknown_fields(ours, tmp_path, page, shown, undrawn):
    (path := tmp_path / "case.json").write_text(json.dumps(hard_case(1).model_dump() | {"<b>": 1}))
    found = ours.scale_up.__wrapped__(str(path), 0, 2, [2], 0.01, 60)
    assert found["sizes"].hours.tolist() == [24, 24, 5]
    page("optimisation").scale(Results({"gap": 0.01}, **found))
    assert r"left them out: \<b\>." in shown[-1] and "| Yours | 2 | 5 |" in "".join(shown)


@pytest.fixture
def results_of(ours):
    def judged(*args, **kwargs):
        results = made_up(*args, **kwargs)
        return results | Results(**ours.judge.__wrapped__(results))

    return judged


def made_up(shot_seconds=2.5e-4, couplings=123_000, yours=False, gap=0.002, tuning=99):
    """Skewed over the seeds, so that two summaries would differ."""
    rows = []
    for seed, luck in enumerate([1, 1.1, 1.2, 1.3, 1.4, 2.5]):
        row = {"qubits": 15, "seed": seed}
        for model, samples, each in [("QAOA", 40, shot_seconds), ("Simulated annealing", 9, 2e-6)]:
            for encoding, warm in product(["compact QUBO", "exact cost"], [False, True]):
                costs = {"seconds": samples * luck * each + warm / 500}
                costs["tuning_seconds"] = each * tuning
                form = {"model": model, "encoding": encoding, "warm": warm}
                rows.append(row | form | costs | {"samples": samples * luck})
        plain = {"HiGHS": 7e-3, "Listing every schedule": 3e-4, "Random feasible schedules": 4e-4}
        for model, seconds in (plain | {"Warm start alone": 2e-3}).items():
            rows.append(row | {"model": model, "samples": 300, "seconds": seconds * luck})
    size = {"yours": yours, "units": 100, "hours": 24, "qubits": 2400, "couplings": couplings}
    return Results(
        {"toy_units": [5], "gap": 0.01, "depth": 6, "shot_seconds": shot_seconds, "time_limit": 9},
        runs=pd.DataFrame(rows),
        lists=pd.DataFrame({"qubits": 15, "excess": [0, 0.1], "seconds": 2e-5}),
        sizes=pd.DataFrame([size | {"seconds": 0.33, "gap": gap, "out_of_time": gap > 0.01}]),
        annealer={"qubits": 4800, "couplings": 45_864},
    )


@pytest.mark.parametrize(
    ("shot_seconds", "verdict", "short"),
    [(2.5e-4, "**No,", "No:"), (5e-7, "**Not clearly", "Perhaps"), (1e-8, "**On toys", "On toy")],
)
def test_the_answer_and_the_advice_follow_the_times(
    page, shown, monkeypatch, results_of, shot_seconds, verdict, short
):
    module, findings = page("optimisation"), []
    monkeypatch.setattr(module.report, "show_finding", lambda *a, **k: findings.append((*a, k)))
    module.answer(results_of(shot_seconds))
    module.advice(results_of(shot_seconds))
    (answer, for_engineers, _), ((_, finding, options),) = shown, findings
    assert verdict in answer and "does not fit" in answer and "no annealing hardware" in answer
    assert finding.startswith(short) and options == {"quantum_wins": short == "On toy"}
    assert for_engineers.startswith("**Keep" if short == "No:" else "**For now, keep")
    assert ("outlasts" in answer) == (short == "No:")


def test_a_lead_that_tuning_eats_up_is_no_win(page, shown, results_of):
    results = results_of(1e-8, tuning=1e6)
    page("optimisation").verdict(results)
    assert (results.standing, results.wins) == ("ahead", False) and "fails the strict" in shown[0]


@pytest.mark.parametrize(("gap", "words"), [(0.034, "within 3.4% of"), (np.inf, "no schedule")])
def test_an_unfinished_case_is_told_as_it_is(page, shown, results_of, gap, words):
    module, results = page("optimisation"), results_of(yours=True, gap=gap)
    module.answer(results)
    module.advice(results)
    for text in shown[:2]:
        assert words in text and "stopped it after 9 s" in text and "within 1%" not in text


def test_a_small_case_is_not_called_too_large(page, shown, results_of):
    module, results = page("optimisation"), results_of(couplings=900, yours=True)
    module.answer(results)
    module.advice(results)
    assert "Your case has 100" in shown[0] and "do not rule it out" in shown[0]
    assert "too large" not in "".join(shown)


def test_the_answers_times_are_drawn(page, shown, undrawn, results_of):
    module = page("optimisation")
    module.race(results_of())
    assert "best one in 1 of the 2 toys, and on average it costs 5% too much" in shown[-1]
    module.answer(results_of())
    times = shown[-1].partition("certainty")[2].partition("\n")[0]
    assert "13 ms" in times and undrawn(times) == []


def test_wrong_answers_get_a_hint(page, shown):
    checks, solved = page("optimisation"), {"cost": 100, "gap": 0}
    for q in ([1, 2], [[1, 0], [0, 0]], [[0, -0.5], [-0.5, 1]]):
        checks.check_penalty(q)
    slow = made_up()
    slow.runs.loc[slow.runs.model == "QAOA", "samples"] = 200
    checks.check_depth(slow)
    for cost in (np.inf, 103):
        checks.check_temperatures([1], lambda _, cost=cost: (cost, solved))
    hints = ["two rows", "gas at 1, it costs 1", "steam at 0", "deeper", "breaks a rule", "3% more"]
    assert all("Not yet" in text and hint in text for text, hint in zip(shown, hints, strict=True))
