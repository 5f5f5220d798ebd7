"""MATPOWER cases. A ``.m`` file is a program, so we read its statements and never run it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from pandapower.auxiliary import pandapowerNet
from pandapower.converter.pypower import from_ppc
from pandapower.pypower.idx_brch import BR_B, BR_R, BR_STATUS, BR_X, F_BUS, SHIFT, T_BUS, TAP
from pandapower.pypower.idx_bus import BASE_KV, BS, BUS_I, BUS_TYPE, NONE, PD, PQ, PV, QD, REF
from pandapower.pypower.idx_gen import GEN_BUS, GEN_STATUS, VG

from gridqml.io.matlab import statements, table, value

Case = dict[str, Any]

_COLUMNS = {"bus": 13, "gen": 10, "branch": 11}  # the least that each table must have
_COLUMN_NAMES = {
    "idx_bus": "PQ PV REF NONE BUS_I BUS_TYPE PD QD GS BS BUS_AREA VM VA BASE_KV ZONE VMAX VMIN",
    "idx_brch": "F_BUS T_BUS BR_R BR_X BR_B RATE_A RATE_B RATE_C TAP SHIFT BR_STATUS",
}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VERSION_1 = re.compile(r"function\s*\[\s*baseMVA\b|bus\s*=\s*\[")
_HARMLESS = re.compile(
    r"(disp|fprintf|warning)\s*\(.*\)|(clc|close all|format \w+|define_constants|end)"
    r"|mpc\.(?!(baseMVA|bus|gen|branch|dcline)\b)[\w.]+\s*(\([^=]*\)|\{[^=]*\})?\s*=.*",
    re.DOTALL,
)


def read_m(path: Path) -> pandapowerNet:
    """Read the tables, and apply the unit conversions of MATPOWER's distribution cases."""
    case: Case = {}
    names: dict[str, float] = {}
    program = statements(path.read_text("utf-8-sig", errors="replace"))
    for line, statement in program:
        if statement == "return":
            break
        switch = re.fullmatch(r"if\b[\s(]*(\w+)[\s)]*", statement)
        if switch and names.get(switch[1]) == 0 and _skip_block(program):
            continue
        if _VERSION_1.match(statement):
            raise ValueError(
                "it is a case in MATPOWER's version 1 format. Open it with loadcase, and save it "
                "with savecase, which writes version 2."
            )
        try:
            known = _apply(statement, case, names)
        except (KeyError, IndexError, ValueError) as error:
            cause = f"{error} is not defined" if isinstance(error, KeyError) else error
            raise ValueError(f"line {line} cannot be read ({cause}): {statement[:60]}") from None
        if not known:
            raise ValueError(
                f"line {line} is code that may change the data, and a file's code is never run: "
                f"{' '.join(statement.split())[:200]}\nRun it in MATPOWER, and save with savecase."
            )
    return _to_net(case)


def _skip_block(program: Iterator[tuple[int, str]]) -> bool:
    """Move past the block of an ``if``. False if it has another branch, or an inner block."""
    keywords = (re.match(r"(end|else|elseif|if|for|while|switch|try)\b", s) for _, s in program)
    return next((keyword[0] for keyword in keywords if keyword), None) == "end"


def read_mat(path: Path) -> pandapowerNet:
    """Read a struct with the tables, under any name, or the tables by themselves."""
    contents = scipy.io.loadmat(path, simplify_cells=True)
    structs = [value for value in contents.values() if isinstance(value, dict) and "bus" in value]
    if len(structs) > 1:
        raise ValueError(f"it holds {len(structs)} cases. Save the one that you mean by itself.")
    return _to_net(structs[0] if structs else contents)


def _apply(statement: str, case: Case, names: dict[str, float]) -> bool:
    """Carry out a statement if it is one of the known few."""
    if match := re.fullmatch(r"mpc\.(bus|gen|branch|dcline)\s*=\s*\[([^\[\]]*)\]", statement):
        case[match[1]] = table(match[2], names)
        return True
    if match := re.fullmatch(r"\[([\w\s,]+)\]\s*=\s*(idx_\w+)", statement):
        usual = _COLUMN_NAMES.get(match[2], "").split()
        return all(a == b for a, b in zip(re.findall(r"\w+", match[1]), usual, strict=False))
    if re.fullmatch(r"function\s+(mpc|\[\s*mpc\s*\])\s*=\s*\w+(\(\))?|clear( all)?", statement):
        return not case
    code = re.sub(r"[\s,]", "", statement)
    if match := re.fullmatch(r"mpc\.baseMVA\s*=(.*)", statement):
        case["baseMVA"] = value(match[1], names)
    elif match := re.fullmatch(rf"Vbase=mpc\.bus\(1BASE_KV\)\*({_NUMBER})", code):
        names["Vbase"] = case["bus"][0, BASE_KV] * float(match[1])
    elif match := re.fullmatch(rf"Sbase=mpc\.baseMVA\*({_NUMBER})", code):
        names["Sbase"] = case["baseMVA"] * float(match[1])
    elif code == "mpc.branch(:[BR_RBR_X])=mpc.branch(:[BR_RBR_X])/(Vbase^2/Sbase)":
        case["branch"][:, [BR_R, BR_X]] /= names["Vbase"] ** 2 / names["Sbase"]
    elif re.fullmatch(r"(mpc\.bus\(:\[PDQD\]\))=\1/(1e3|1000)", code):
        case["bus"][:, [PD, QD]] /= 1e3
    elif code == "mpc.bus(:QD)=mpc.bus(:PD)*sin(acos(pf))":
        case["bus"][:, QD] = case["bus"][:, PD] * np.sin(np.arccos(names["pf"]))
    elif code == "mpc.bus(:PD)=mpc.bus(:PD)*pf":
        case["bus"][:, PD] *= names["pf"]
    elif match := re.fullmatch(r"(?!mpc\b)([A-Za-z]\w*)\s*=(.*)", statement, re.DOTALL):
        try:
            names[match[1]] = value(match[2], names)
        except ValueError:  # text, say, which matters only if it is used
            names.pop(match[1], None)
        return match[1] not in " ".join(_COLUMN_NAMES.values()).split()
    else:
        return bool(_HARMLESS.fullmatch(statement))
    return True


def _to_net(case: Case) -> pandapowerNet:
    """The buses keep the file's numbers as their ids."""
    if missing := [name for name in ("baseMVA", *_COLUMNS) if name not in case]:
        raise ValueError(f"it is not a MATPOWER case, because it has no mpc.{missing[0]}.")
    if np.size(case.get("dcline", [])) and np.atleast_2d(case["dcline"])[:, 2].any():
        raise ValueError("its DC lines cannot be converted. Model them in pandapower as dcline.")
    tables = {name: np.array(case[name], float, ndmin=2) for name in _COLUMNS}
    for name, rows in tables.items():
        if rows.shape[1] < _COLUMNS[name]:
            raise ValueError(f"mpc.{name} has {rows.shape[1]} columns, not {_COLUMNS[name]}.")
    bus, gen, branch = tables.values()
    row_of = {number: row for row, number in enumerate(bus[:, BUS_I])}
    if unknown := set(branch[:, [F_BUS, T_BUS]].flat).union(gen[:, 0]) - set(row_of):
        raise ValueError(f"it refers to bus {min(unknown):g}, which is not in mpc.bus.")
    bus[bus[:, BASE_KV] <= 0, BASE_KV] = 1  # any base gives the same result in per unit
    gen, branch = _in_service(bus, gen, branch)

    # pandapower's converter puts every tap on the higher voltage, makes a transformer's charging
    # inductive, and switches some branches back on. So hand it an equal case without those.
    branch[branch[:, TAP] == 0, TAP] = 1
    for row in branch[:]:
        if row[TAP] == 1 and row[SHIFT] == 0:
            continue
        start, end = bus[row_of[row[F_BUS]]], bus[row_of[row[T_BUS]]]
        start[BS] += row[BR_B] / 2 / row[TAP] ** 2 * case["baseMVA"]
        end[BS] += row[BR_B] / 2 * case["baseMVA"]
        row[BR_B] = 0
        row[BR_X] = row[BR_X] or 1e-6 * row[BR_R]  # a transformer there must have some reactance
        if start[BASE_KV] < end[BASE_KV]:
            row[[BR_R, BR_X]] *= row[TAP] ** 2
            row[[F_BUS, T_BUS, TAP, SHIFT]] = row[T_BUS], row[F_BUS], 1 / row[TAP], -row[SHIFT]
    net = from_ppc({"baseMVA": float(case["baseMVA"]), "bus": bus, "gen": gen, "branch": branch})
    net.impedance["max_loading_percent"] = 100.0  # which marks its sn_mva as the branch's rating

    # Of several generators on a bus, one holds the voltage and the others become static. So the
    # first gets the reactive range that the others have left.
    for limit in ("min_q_mvar", "max_q_mvar") if len(net.sgen) and len(net.gen) else ():
        spare = (net.sgen[limit] - net.sgen.q_mvar).groupby(net.sgen.bus).sum()
        net.gen[limit] += spare.reindex(net.gen.bus, fill_value=0).to_numpy()
        net.sgen.loc[net.sgen.bus.isin(net.gen.bus), limit] = np.nan
    return net


def _in_service(bus: np.ndarray, gen: np.ndarray, branch: np.ndarray) -> tuple[np.ndarray, ...]:
    """The generators and branches that MATPOWER would use. Bus types are set as it would."""
    for number, kind in bus[~np.isin(bus[:, BUS_TYPE], [PQ, PV, REF, NONE])][:1, [BUS_I, BUS_TYPE]]:
        raise ValueError(
            f"bus {number:g} has the type {kind:g}. The types are 1 for PQ, 2 for PV, 3 for the "
            "slack and 4 for an isolated bus."
        )
    isolated = bus[bus[:, BUS_TYPE] == NONE, BUS_I]
    gen = gen[(gen[:, GEN_STATUS] > 0) & ~np.isin(gen[:, GEN_BUS], isolated)]
    touches = np.isin(branch[:, [F_BUS, T_BUS]], isolated).any(axis=1)
    branch = branch[(branch[:, BR_STATUS] > 0) & ~touches]
    for start, end in branch[~branch[:, [BR_R, BR_X]].any(axis=1)][:1, [F_BUS, T_BUS]]:
        raise ValueError(
            f"the branch from bus {start:g} to bus {end:g} has no impedance. Give it a small one, "
            "or merge the two buses."
        )

    last_set_point = dict(gen[:, [GEN_BUS, VG]])
    gen[:, VG] = [last_set_point[number] for number in gen[:, GEN_BUS]]
    bus[~np.isin(bus[:, BUS_I], [*last_set_point, *isolated]), BUS_TYPE] = PQ
    if REF not in bus[:, BUS_TYPE]:
        bus[np.flatnonzero(bus[:, BUS_TYPE] == PV)[:1], BUS_TYPE] = REF
    return gen, branch
