"""Checks that speak in words and never stop a notebook: of its own steps, and of answers."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from gridqml.report.intervals import escape
from gridqml.report.output import say


def confirm(holds: Any, statement: str) -> None:
    """Show whether a statement that the chapter makes about its own code is true."""
    if holds:
        say(f"✓ {statement}", holds=True)
    else:
        say(
            f"✗ **This does not hold here:** “{statement}” "
            "If you have changed the code, remember that the text describes the original.",
            holds=False,
        )


def exercise(judge: Callable[..., tuple[Any, str]]) -> Callable[..., None]:
    """Make a check of an exercise from a function of the reader's answers.

    The function returns whether they are right, and the explanation or else a hint. The check
    passes over a blank, ``...``. With ``solution=True`` it folds what it says.
    """

    @wraps(judge)
    def check(*answers: Any, solution: bool = False) -> None:
        if any(answer is ... for answer in answers):
            return say("*Replace each `...` above, and run the cell.*", exercise="blank")
        try:
            right, words = judge(*answers)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            right, words = False, f"That is not the kind of answer asked for: {escape(error)}"
        if solution:
            words = f"<details><summary>What the solution finds</summary>\n\n{words}\n\n</details>"
        else:
            words = f"{'✓ **Right.**' if right else '✗ **Not yet.**'} {words}"
        return say(words, exercise="right" if right else "wrong")

    return check
