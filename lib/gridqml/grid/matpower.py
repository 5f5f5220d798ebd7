"""MATPOWER cases. A ``.m`` file is a program, so we read its statements and never run it."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from pandapower.auxiliary import pandapowerNet
from pandapower.converter.pypower import from_ppc
from pandapower.pypower.idx_brch import BR_B, BR_R, BR_STATUS, BR_X, F_BUS, SHIFT, T_BUS, TAP
from pandapower.pypower.idx_bus import BASE_KV, BS, BUS_I, PD, QD
from pandapower.pypower.idx_gen import GEN_STATUS

Case = dict[str, Any]

_COLUMNS = {"bus": 13, "gen": 10, "branch": 11}  # the least that each table must have
_COLUMN_NAMES = {
    "idx_bus": "PQ PV REF NONE BUS_I BUS_TYPE PD QD GS BS BUS_AREA VM VA BASE_KV ZONE VMAX VMIN",
    "idx_brch": "F_BUS T_BUS BR_R BR_X BR_B RATE_A RATE_B RATE_C TAP SHIFT BR_STATUS",
}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(
    r"""(?P<skip>^[ \t]*%\{[ \t]*\n.*?^[ \t]*%\}|%[^\n]*|\.\.\.[^\n]*\n)"""
    r"""|'[^'\n]*'|"[^"\n]*"|[^%'"\[\]{}();,\n.]+|.""",
    re.MULTILINE | re.DOTALL,
)


def read_m(path: Path) -> pandapowerNet:
    """Read the tables, and apply the unit conversions of MATPOWER's distribution cases."""
    case: Case = {}
    names: dict[str, float] = {}
    for line, statement in _statements(path.read_text("utf-8-sig", errors="replace")):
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


def read_mat(path: Path) -> pandapowerNet:
    """Read a struct with the tables, under any name, or the tables by themselves."""
    contents = scipy.io.loadmat(path, simplify_cells=True)
    structs = [value for value in contents.values() if isinstance(value, dict) and "bus" in value]
    if len(structs) > 1:
        raise ValueError(f"it holds {len(structs)} cases. Save the one that you mean by itself.")
    return _to_net(structs[0] if structs else contents)


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each statement without its comments, with the line that it starts on."""
    line, first, depth = 1, 1, 0
    parts: list[str] = []
    for match in _TOKEN.finditer(text + "\n"):
        token = " " if match["skip"] else match[0]
        depth += (token in ("[", "{", "(")) - (token in ("]", "}", ")"))
        if depth == 0 and token in (";", ",", "\n"):
            if parts:
                yield first, "".join(parts).strip()
            parts = []
        elif parts or token.strip():
            first = first if parts else line
            parts.append(token)
        line += match[0].count("\n")
    if parts:
        raise ValueError(f"the bracket that opens on line {first} never closes. Is it cut short?")


def _apply(statement: str, case: Case, names: dict[str, float]) -> bool:
    """Carry out a statement if it is one of the known few."""
    if match := re.fullmatch(r"mpc\.([\w.]+)\s*=\s*([\[{][^\[\]]*[\]}]|'[^']*')", statement):
        if match[1] in (*_COLUMNS, "dcline"):
            rows = io.StringIO(match[2][1:-1].replace(";", "\n").replace(",", " "))
            case[match[1]] = np.loadtxt(rows, ndmin=2)
        return match[1] != "baseMVA"
    if match := re.fullmatch(r"\[([\w\s,]+)\]\s*=\s*(idx_\w+)", statement):
        usual = _COLUMN_NAMES.get(match[2], "").split()
        return all(a == b for a, b in zip(re.findall(r"\w+", match[1]), usual, strict=False))
    if re.fullmatch(r"function\s+(mpc|\[\s*mpc\s*\])\s*=\s*\w+(\(\))?", statement):
        return not case
    code = re.sub(r"[\s,]", "", statement)
    if match := re.fullmatch(rf"(mpc\.baseMVA|pf|Vbase|Sbase)=({_NUMBER})(?:/({_NUMBER}))?", code):
        value = float(match[2]) / float(match[3] or 1)
        (case if "." in match[1] else names)[match[1].removeprefix("mpc.")] = value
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
    else:
        return code in ("define_constants", "end")
    return True


def _to_net(case: Case) -> pandapowerNet:
    """The buses keep the file's numbers as their ids."""
    if missing := [name for name in ("baseMVA", *_COLUMNS) if name not in case]:
        raise ValueError(f"it is not a MATPOWER case, because it has no mpc.{missing[0]}.")
    if np.size(case.get("dcline", [])) and np.atleast_2d(case["dcline"])[:, 2].any():
        raise ValueError("its DC lines cannot be converted. Model them in pandapower as dcline.")
    tables = {name: np.array(case[name], float, ndmin=2) for name in _COLUMNS}
    for name, table in tables.items():
        if table.shape[1] < _COLUMNS[name]:
            raise ValueError(f"mpc.{name} has {table.shape[1]} columns, not {_COLUMNS[name]}.")
    bus, gen, branch = tables.values()
    row_of = {number: row for row, number in enumerate(bus[:, BUS_I])}
    if unknown := set(branch[:, [F_BUS, T_BUS]].flat).union(gen[:, 0]) - set(row_of):
        raise ValueError(f"it refers to bus {min(unknown):g}, which is not in mpc.bus.")
    bus[bus[:, BASE_KV] <= 0, BASE_KV] = 1  # any base gives the same result in per unit

    # pandapower's converter puts every tap on the higher voltage, makes a transformer's charging
    # inductive, and switches some branches back on. So hand it an equal case without those.
    branch = branch[branch[:, BR_STATUS] > 0]
    branch[branch[:, TAP] == 0, TAP] = 1
    for row in branch[:]:
        if row[TAP] == 1 and row[SHIFT] == 0:
            continue
        start, end = bus[row_of[row[F_BUS]]], bus[row_of[row[T_BUS]]]
        start[BS] += row[BR_B] / 2 / row[TAP] ** 2 * case["baseMVA"]
        end[BS] += row[BR_B] / 2 * case["baseMVA"]
        row[BR_B] = 0
        if start[BASE_KV] < end[BASE_KV]:
            row[[BR_R, BR_X]] *= row[TAP] ** 2
            row[[F_BUS, T_BUS, TAP, SHIFT]] = row[T_BUS], row[F_BUS], 1 / row[TAP], -row[SHIFT]
    gen = gen[gen[:, GEN_STATUS] > 0]
    return from_ppc({"baseMVA": float(case["baseMVA"]), "bus": bus, "gen": gen, "branch": branch})
