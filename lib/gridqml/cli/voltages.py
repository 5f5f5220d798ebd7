"""The commands ``solve`` and ``predict``: a table of voltages, and a report on it."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
import pandas as pd

from gridqml.grid import load_grid
from gridqml.grid.voltage_table import describe_violations, solve_profiles
from gridqml.io.writing import check_output, write_numbers
from gridqml.publish import BookError


def write_solved(
    network: str, profiles: str | None, out: Path, limits: Sequence[float], encoding: str | None
) -> None:
    with _reporting():
        _check(out, [network, profiles or network], limits)
        table, notes = solve_profiles(load_grid(network), profiles, encoding)
        _finish(table, out, [*describe_violations(table, limits), *notes])


def write_predicted(
    model: str, profiles: str, out: Path, limits: Sequence[float], encoding: str | None
) -> None:
    from gridqml.io.saved.files import load_model  # it imports torch, which solve does not need
    from gridqml.io.saved.predicting import OUTSIDE, predict_profiles

    with _reporting():
        _check(out, [model, profiles], limits)
        table = predict_profiles(saved := load_model(model), profiles, encoding)
        notes = [f"Predicted by the model {saved.name!r}, with no power flow."]
        notes += describe_violations(table, limits)
        if outside := table[OUTSIDE].eq(True).sum():
            notes.append(
                f"{outside:,} of {len(table):,} rows are outside the training range, and marked in "
                f"the column {OUTSIDE}. Check those with gridqml solve."
            )
        _finish(table, out, notes)


def _check(out: Path, inputs: Sequence[str], limits: Sequence[float]) -> None:
    check_output(out, inputs)
    if out.suffix.lower().startswith((".xls", ".ods")):
        raise ValueError(f"The table is written as CSV, so {out.name} is the wrong name for it.")
    if not limits[0] < limits[1]:
        raise ValueError("--voltage-limits takes two different numbers.")


def _finish(table: pd.DataFrame, out: Path, notes: list[str]) -> None:
    write_numbers(table, out)
    if empty := table.filter(like="vm_pu").isna().all(axis=1).sum():
        notes.append(f"Rows left empty, for a missing value or for lack of a solution: {empty:,}.")
    click.echo("\n".join([*notes, f"The voltages: {out}"]))


@contextmanager
def _reporting() -> Iterator[None]:
    """Shows warnings as notes, and bad input as an error with no traceback."""
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Note: {message}", err=True)
        try:
            yield
        except (ValueError, OSError) as error:
            raise BookError(str(error)) from None
