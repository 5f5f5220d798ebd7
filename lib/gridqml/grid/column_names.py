"""Which quantity of which element a name in a table of profiles means."""

import re
import unicodedata
from functools import cache

import pandas as pd

from gridqml.choices import did_you_mean
from gridqml.grid.quantities import DRAWS, NAMES, QUANTITIES, Key, Tables
from gridqml.io.columns import as_word

POWERS = {"mw": 1, "kw": 1e-3, "w": 1e-6, "mvar": 1, "kvar": 1e-3, "var": 1e-6}
"""Each unit of power in lower case, in MW or Mvar. An energy's unit has an h after it."""
SETTINGS = dict.fromkeys(["vm_pu", "pu", "p.u."], "vm_pu") | {"closed": "closed"}
SETTINGS |= dict.fromkeys(["tap_pos", "tap pos", "tap"], "tap_pos")
SETTINGS |= dict.fromkeys(["in_service", "in service"], "in_service")
"""What may stand in place of a unit, and the column of the net that it sets."""
UNITS = rf"[mk]?(?:w|var)h?|milliwatts|{'|'.join(map(re.escape, SETTINGS))}"
UNKNOWN = "?"
"""The unit of values that state none, and may be other than active powers."""
_SUFFIX = re.compile(rf"(.+?)[ ._:/-]+(?:[pq]_)?({UNITS})", re.IGNORECASE)

Element = tuple[str, int]
"""An element's table, and its row there."""


def plain_name(name: str) -> str:
    """With single spaces, one way to encode each letter, and no mW that would fold into MW."""
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    return re.sub(r"(?<![^\W_])mWh?\b", "milliwatts", name)


class ElementNames:
    """A net's elements by name, as it is written or in any letter case, and by table and id."""

    def __init__(self, net: Tables) -> None:
        self.net = net
        self._of = cache(self._index)

    def _index(self, *tables: str) -> dict[str, list[Element]]:
        written: dict[str, list[Element]] = {}
        folded: dict[str, list[Element]] = {}
        ids = {}
        for table in tables:
            for row, (label, name) in enumerate(self.net[table].name.items()):
                ids[f"{table} {label}"] = [(table, row)]
                if pd.notna(name) and (name := plain_name(as_word(name))):
                    written.setdefault(name, []).append((table, row))
                    folded.setdefault(name.casefold(), []).append((table, row))
        return folded | ids | written

    def _find(self, name: str, unit: str) -> list[Element]:
        """A load or a static generator comes before any namesake."""
        groups = [self._of("load", "sgen"), self._of("storage", "gen")]
        if unit in SETTINGS:
            groups = [self._of(*(table for table, column in NAMES if column == SETTINGS[unit]))]
        by_id = re.sub(r"^(ext.grid|[a-z]+(?:3w)?)[ ._:-]?0*(\d+)$", r"\1 \2", name.casefold())
        forms = name, name.casefold(), by_id.replace("ext grid", "ext_grid")
        return next((known[form] for known in groups for form in forms if form in known), [])

    def match(self, name: str, unit: str = "") -> tuple[list[Element], str]:
        """The elements that a name may mean, and its unit or setting in lower case."""
        name, unit = plain_name(name), plain_name(unit).lower()
        if (suffix := _SUFFIX.fullmatch(name)) and not self._find(name, unit):
            name, stated = suffix[1], suffix[2].lower()
            agrees = stated in (unit, SETTINGS.get(unit)) or not re.fullmatch(UNITS, unit)
            unit = stated if agrees else f"{stated} and {unit}"
        return self._find(name, unit), unit

    def quantity(self, name: str, unit: str, what: str) -> tuple[Key, str]:
        """What a column gives, and its unit. A refusal calls the column ``what``."""
        found, unit = self.match(name, unit)
        if not found:
            raise ValueError(f"{what} {self._why_not_found(name, unit)}")
        if len(found) > 1:
            raise ValueError(f"{what} is the name of {len(found)} elements. Use ids like 'load 3'.")
        ((table, row),) = found
        if table in (*DRAWS, "ext_grid") and not self.net[table].in_service.iloc[row]:
            raise ValueError(f"{what} belongs to an element that is out of service.")
        if unit in SETTINGS:
            return (NAMES[table, SETTINGS[unit]], row), unit
        if unit and unit.removesuffix("h") not in POWERS:
            raise ValueError(
                f"{what} has {'no unit' if unit == UNKNOWN else f'the unit {unit!r}'}. Give one in "
                "the header, as in [kW]: MW, kW, W, Mvar, kvar or var, or an energy such as kWh."
            )
        if table == "gen" and "var" in unit:
            raise ValueError(
                f"{what} is a generator's reactive power, which follows from its voltage."
            )
        return (NAMES[table, "q_mvar" if "var" in unit else "p_mw"], row), unit

    def namesake(self, name: str, key: Key) -> str:
        """The name of another element, such as "Load 1", that a column's id "load 1" hides."""
        table = QUANTITIES[key[0]].table
        if not name.casefold().startswith(table):
            return ""
        names = self.net[table].name.astype(str)
        alike = names.str.casefold() == name.casefold()
        return names[alike].iloc[0] if alike.any() and not alike.iloc[key[1]] else ""

    def _why_not_found(self, name: str, unit: str) -> str:
        suffix, known = _SUFFIX.fullmatch(name), list(self._of(*DRAWS))
        if unit in SETTINGS and (suffix[1] if suffix else name).casefold() in known:
            return (
                "gives what cannot be set for that element. For one that is off, give a power of 0."
            )
        for (table, column), quantity in NAMES.items():
            if QUANTITIES[quantity].kind != "power":
                known += [f"{each} {column}" for each in self._of(table)]
        garbled = " If the name is garbled, give the file's encoding." * (not name.isascii())
        advice = "Remove it, or give an element's name or id and a unit, as in 'load 3 [kW]'."
        guess = did_you_mean(name, known, cutoff=0.5)
        return f"matches no load or other element. {advice}{garbled} {guess}".rstrip()
