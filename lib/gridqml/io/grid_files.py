"""Grids from files. No code that a file names is imported or run."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

import pandapower as pp
import pandapower.control  # its classes must exist before a file can name them
import pandas as pd
from pandapower.auxiliary import pandapowerNet
from pandapower.io_utils import FromSerializableRegistry, JSONSerializableClass

from gridqml.io.matpower import read_m, read_mat
from gridqml.io.workbook import read_sheets
from gridqml.runtime.quiet import ignoring_warnings

MAX_BYTES = 200 * 2**20

_TABLES = {"DataFrame", "Series"}
_DATA = {
    "pandapower.auxiliary": {"pandapowerNet"},
    "pandas": {*_TABLES, "Index", "RangeIndex"},
    "pandas.core.frame": _TABLES,
    "pandas.core.series": _TABLES,
    "geopandas.geodataframe": {"GeoDataFrame"},
    "shapely": {"Point", "LineString", "Polygon"},
    "builtins": {"tuple", "set", "frozenset", "complex"},
    "numpy": {"array", "bool", "bool_", "int32", "int64", "uint32", "uint64", "float32", "float64"},
}
_IN_PYTHON = """
    import pandapower
    from pandapower.converter.{module} import {function}
    net = {function}({{path!r}})
    pandapower.to_json(net, "grid.json")"""
_CONVERSIONS = {
    (".raw", ".rawx", ".sav"): "If it is from PSS/E, export it as RAW, version 33. Then install "
    "MATPOWER in Octave or MATLAB, and run there: psse2mpc('grid.raw', 'converted.m')",
    (".xml", ".rdf", ".zip"): "If it is CGMES, convert it in Python. Give from_cim the ZIP file, "
    "or a list of all the model's files, with its boundary set. For CGMES 3 add "
    "cgmes_version='3.0'. If the model names no slack, set net.gen.slack for one generator before "
    "you save it." + _IN_PYTHON.format(module="cim.cim2pp.from_cim", function="from_cim"),
    (".uct", ".ucte"): "If it is UCTE, convert it in Python:"
    + _IN_PYTHON.format(module="ucte", function="from_ucte"),
    (".dss",): "If it is from OpenDSS, run pip install OpenDSSDirect.py, and convert its master "
    "file to a balanced grid in Python:"
    + _IN_PYTHON.format(module="opendss", function="from_opendss"),
}
_ONE_AT_A_TIME = threading.Lock()


def read_net(path: Path) -> pandapowerNet:
    """Read pandapower's ``.json`` or ``.xlsx``, or MATPOWER's ``.m`` or ``.mat``."""
    readers = {".json": _read_json, ".xlsx": _read_excel, ".m": read_m, ".mat": read_mat}
    if (suffix := path.suffix.lower()) not in readers:
        advice = "".join(f" {how}" for suffixes, how in _CONVERSIONS.items() if suffix in suffixes)
        advice = advice.format(path=str(path))
        raise ValueError(f"Cannot read {path}. A grid's formats are: {', '.join(readers)}.{advice}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB.")
    logging.getLogger("pandapower.converter").setLevel(logging.ERROR)
    try:
        with ignoring_warnings(), _only_data():
            net = readers[suffix](path)
    except Exception as error:  # a damaged file raises nearly anything in those libraries
        raise ValueError(f"Cannot read a grid from {path}: {error}") from None
    if not isinstance(net, pandapowerNet) or not isinstance(net.bus, pd.DataFrame) or net.bus.empty:
        raise ValueError(f"{path} is not a grid: it holds no pandapower network with buses.")
    return net


def _read_json(path: Path) -> object:
    document = json.loads(path.read_bytes())
    if not isinstance(document, dict) or not (document.keys() & {"_object", "bus"}):
        return None
    # CGMES may give the largest float for "no limit", and pandapower rounds it up past that.
    text = json.dumps(document).replace("1.79769313486232e+308", "1e308")
    return pp.from_json_string(text, convert=True)


def _read_excel(path: Path) -> object:
    names = [name for name, _ in read_sheets(path)]  # which also holds it to the limits
    return pp.from_excel(str(path)) if "bus" in names else None


@contextmanager
def _only_data() -> Iterator[None]:
    """Refuses any other object at the one place where pandapower turns a name into a class.

    pandapower imports whichever module a file names. It parses parts of a file with different
    parsers, so no look at the file beforehand can know which names it will see.
    """
    refusals: list[ValueError] = []

    def checked(entry: FromSerializableRegistry) -> Callable:
        if fault := _fault(entry):
            refusals.append(ValueError(fault))
            raise refusals[0]
        return resolve.__get__(entry, type(entry))

    with _ONE_AT_A_TIME:
        resolve = FromSerializableRegistry.from_serializable
        FromSerializableRegistry.from_serializable = property(checked)
        try:
            yield
        finally:
            FromSerializableRegistry.from_serializable = resolve
            if refusals:  # pandapower catches some errors, and reads on
                raise refusals[0]


def _fault(entry: FromSerializableRegistry) -> str | None:
    module, name = str(entry.module_name), str(entry.class_name)
    if name not in _DATA.get(module, ()) and (module, name) not in _pandapower_classes():
        return (
            f"it asks for {module}.{name}, and a file's code is never run. "
            "Remove that object from the network, and save it again."
        )
    if name in _TABLES and not str(entry.obj).lstrip().startswith(("{", "[")):
        return "a table in it is not JSON."  # pandas would take it for a path
    if name in _TABLES and entry.d.keys() & {"engine", "lines", "storage_options", "compression"}:
        return "a table in it has options that pandapower does not write."
    return None


def _pandapower_classes() -> set[tuple[str, str]]:
    """pandapower's controllers, characteristics and enums, which hold only data."""
    classes: list[type] = [JSONSerializableClass, Enum]
    for each in classes:
        classes += type.__subclasses__(each)
    return {(c.__module__, c.__name__) for c in classes if c.__module__.startswith("pandapower.")}
