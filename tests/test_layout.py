"""The library's plan, as "The layout" in the manual's page on writing gives it."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from gridqml.runtime.fingerprint import ROOT, library

LAYERS = [
    ["choices"],
    ["runtime"],
    ["io"],
    ["grid", "quantum", "report"],
    ["io.saved", "fdi"],
    ["learn"],
    ["trial"],
    ["parameters"],
    ["notebook"],
    ["publish"],
    ["cli"],
]
"""A part may import itself, and those in the lists before its own."""

LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}
TREES = {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in library()}


def part_of(module: str) -> str:
    return "io.saved" if f"{module}.".startswith("io.saved.") else module.partition(".")[0]


def imported(tree: ast.Module) -> set[str]:
    """The parts of the library that a module imports, also within its functions."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {part_of(name.partition(".")[2]) for name in names if name.startswith("gridqml.")}


def test_imports_go_one_way():
    upward = [
        f"{path} imports {other}"
        for path, tree in TREES.items()
        if path != Path("__init__.py")
        for part in [part_of(".".join(path.with_suffix("").parts))]
        for other in imported(tree) - {part}
        if LEVELS[other] >= LEVELS[part]
    ]
    assert upward == []


def test_no_two_modules_or_public_classes_share_a_name():
    places = defaultdict(list)
    for path, tree in TREES.items():
        places[path.parent.name if path.stem == "__init__" else path.stem].append(str(path))
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(str(path))
    shared = [f"{name}: {paths}" for name, paths in places.items() if len(paths) > 1]
    assert not shared, "; ".join(shared)


def test_solve_starts_without_torch():
    script = "import sys, gridqml.cli.voltages; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
