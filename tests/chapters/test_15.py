import numpy as np
import pandas as pd

NAMES = ["Residual test", "RBF SVM", "Projected kernel", "Fidelity kernel", "<mine>"]


def scores(*means):
    return pd.DataFrame(np.c_[[-3, -1, 1, 3]] + means, columns=NAMES)


def test_the_answer_follows_each_size(chapter):
    sizes = {1: scores(5, 5, 5, 5, 5), 4: scores(5, 50, 50, 50, 9), 8: scores(5, 80, 79, 79, 90)}
    text = chapter(15).answer(sizes, 0.05)
    assert text.startswith("**A classical learner catches") and "neither quantum kernel" in text
    assert "catches 80% of the attacks and the check 5%" in text
    assert "ahead of the check at sizes 4 and 8." in text
    assert text.endswith(r"is a tie at sizes 1 and 4, and goes to *\<mine\>* at size 8.")


def test_quantum_kernels_that_tie_only_with_each_other_have_won(chapter):
    text = chapter(15).answer({2: scores(5, 5, 30, 30, 5)}, 0.05)
    assert "does not clearly beat the control room's check" in text and "ahead" not in text
    assert "only quantum kernels hold first place at size 2." in text
