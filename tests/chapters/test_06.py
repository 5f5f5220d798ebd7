"""The wording of chapter 6's answer, and the layers of its diagram."""

import pandas as pd
import pytest
from torch.nn import Identity

from gridqml.learn import QCNN, count_weights, hidden_widths
from gridqml.quantum import QuantumLayer, power_flow_circuit
from gridqml.report import Interval

HALF = [True] * 10 + [False] * 10


def stalls(moved):
    columns = {"nothing changed": HALF, "no ReLU, and flat point moved": moved}
    return pd.DataFrame(columns | {"the NN, for comparison": [True] + [False] * 19})


@pytest.mark.parametrize(
    ("tried", "chosen", "ratio", "finding"),
    [
        (7, 4, Interval(2, 1.5, 3), "are not the best number"),
        (7, 4, Interval(0.5, 0.4, 0.6), "do better than"),
        (7, 4, Interval(1.3, 0.2, 6), "cannot tell"),
        (7, 6, Interval(1, 1, 1), "of 7 sizes of circuit we choose six"),
        (1, 6, Interval(1, 1, 1), "only the paper's six qubits were tried"),
    ],
)
def test_the_answer_follows_the_choice_of_width(chapter, tried, chosen, ratio, finding):
    text = chapter(6).answer(tried, chosen, ratio, stalls(HALF))
    assert finding in text.split("**")[1]
    assert (f"choose {chosen}, and six give {ratio.value} times" in text) == (chosen != 6)


@pytest.mark.parametrize(
    ("moved", "effect"),
    [(False, "rarer: 0%"), (True, "more common: 100%"), (HALF, "no clear difference: 50%")],
)
def test_the_answer_follows_the_stalls(chapter, moved, effect):
    text = chapter(6).answer(7, 6, Interval(1, 1, 1), stalls(moved))
    assert "50% of 20 trainings stall" in text and "network's, 5% do" in text and effect in text


@pytest.mark.parametrize("width", [4, 6, 64, 198])
def test_the_diagram_has_every_weight(chapter, width):
    narrow, wide = hidden_widths(width)
    ours = chapter(6, narrow=narrow, wide=wide, width=width, Arctan=Identity)
    layers = ours.diagram_layers(ours.hybrid(QuantumLayer(*power_flow_circuit(6))))
    assert layers.weights.sum() == count_weights(QCNN(), width)
    if width == 6:
        assert layers.weights.tolist() == [0, 42, 84, 78, 12, 42, 84, 78, 42]


def test_a_change_is_said_to_help_only_if_it_rescues_more_seeds_than_it_spoils(chapter):
    ours, before = chapter(6), pd.Series([True] * 10 + [False] * 10)
    after = {
        "cure": before & False,
        "poison": before | True,
        "shuffle": ~before,
        "nothing": before,
    }
    effects = {name: ours.rescued(before, stalls) for name, stalls in after.items()}
    assert ours.what_helps(effects) == (
        "**Fewer stalls:** cure. **More stalls:** poison. "
        "**No clear change in stalls:** shuffle; nothing."
    )
