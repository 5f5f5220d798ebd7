"""The commands ``solve`` and ``predict``: a table of voltages, and a report on it."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
import pandas as pd

from gridqml.grid import load_grid, summary
from gridqml.grid.profiles import as_profiles, read_series
from gridqml.grid.regulation import Regulation
from gridqml.grid.voltage_table import voltage_table
from gridqml.io.writing import check_output, write_numbers
from gridqml.publish import BookError


def write_solved(
    network: str,
    profiles: str | None,
    out: Path,
    limits: Sequence[float],
    encoding: str | None,
    control: bool,
    q_limits: bool,
) -> None:
    """A test case keeps the literature's convention, with no controllers and no reactive limits."""
    with _reporting():
        _check(out, [network, profiles or network], limits)
        grid = load_grid(network)
        control, q_limits = control and not grid.test_case, q_limits and not grid.test_case
        grid.net.get("user_pf_options", {}).pop("enforce_q_lims", None)  # the flag decides
        series = read_series(grid.net, profiles, encoding)
        if not (complete := series.complete).any():
            raise ValueError(f"{profiles} has no complete row.")
        read, times = as_profiles(grid, series), series.times
        click.echo("\n".join(summary.describe_input(series, read)))
        del series  # a second copy of the profiles, which may be large

        flow = Regulation(read.grid, read.cases, q_limits, control).solve()
        table = voltage_table(times, complete, grid.net.bus.index, flow.vm_pu, flow.va_degree)
        notes = [
            *summary.describe_regulation(read, flow, control, q_limits),
            *summary.describe_voltages(table, limits),
            *summary.describe_loadings(read, flow),
            *summary.describe_losses_of_supply(read, flow),
        ]
        _finish(table, out, notes)


def write_predicted(
    model: str, profiles: str, out: Path, limits: Sequence[float], encoding: str | None
) -> None:
    from gridqml.io.saved.files import load_model  # it imports torch, which solve does not need
    from gridqml.io.saved.predicting import OUTSIDE, predict_profiles

    with _reporting():
        _check(out, [model, profiles], limits)
        table = predict_profiles(saved := load_model(model), profiles, encoding)
        notes = [f"Predicted by the model {saved.name!r}, with no power flow."]
        notes += summary.describe_voltages(table, limits)
        if outside := table[OUTSIDE].eq(True).sum():
            notes.append(
                f"{outside:,} of {len(table):,} rows are outside the training range, and marked in "
                f"the column {OUTSIDE}. Check those with gridqml solve."
            )
        _finish(table, out, notes)


def _check(out: Path, inputs: Sequence[str], limits: Sequence[float]) -> None:
    check_output(out, inputs)
    if out.suffix.lower() not in (".csv", ".txt", ""):
        raise ValueError(
            f"The table is written as CSV, so {out.name} is the wrong name for it. "
            f"Give --out {out.name.partition('.')[0] or 'voltages'}.csv."
        )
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
