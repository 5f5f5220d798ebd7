"""The API page. It reads the library's source, since importing it all would slow every build."""

import ast
import re
import textwrap
from functools import cache
from pathlib import Path

from gridqml.report import escape

PACKAGES = ("grid", "quantum", "learn", "fdi", "report")
_NAMES = r"\*{0,2}\w+(?:, \w+)*"


def write_api() -> str:
    """A section for each package, with an entry for each name in its ``__all__``."""
    parts = []
    for package in (f"gridqml.{name}" for name in PACKAGES):
        parts += [f"## {package}", f"```{{py:module}} {package}\n```", _prose(_parse(package))]
        listed = _define(package, "__all__")[0]
        assert isinstance(listed, ast.Assign)
        for name in sorted(ast.literal_eval(listed.value), key=str.lower):
            parts.append(_entry(name, *_define(package, name)))
    return "\n\n".join(parts)


@cache
def _parse(module: str) -> ast.Module:
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    return ast.parse(
        (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    )


def _define(module: str, name: str) -> tuple[ast.stmt, ast.stmt | None]:
    """The statement that defines a name, and the next one, which may be a constant's docstring."""
    body = _parse(module).body
    for node, after in zip(body, [*body[1:], None], strict=True):
        match node:
            case ast.ImportFrom(str(origin), names) if name in [alias.name for alias in names]:
                return _define(origin, name)
            case (
                ast.FunctionDef(found)
                | ast.ClassDef(found)
                | ast.Assign([ast.Name(found)])
                | ast.AnnAssign(ast.Name(found))
            ) if found == name:
                return node, after
    raise LookupError(f"{module} does not define {name}.")


def _entry(name: str, node: ast.stmt, after: ast.stmt | None) -> str:
    if isinstance(node, ast.FunctionDef):
        return _directive("function", name + _signature(node), _prose(node))
    if not isinstance(node, ast.ClassDef):
        assert isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        value = textwrap.shorten(ast.unparse(node.value), 100, placeholder=" …")
        docstring = ast.Module([after] if after else [], [])
        return _directive("data", name, f"`{value}`\n\n{_prose(docstring)}")

    # A dataclass or a named tuple takes its fields.
    fields = [_field(line) for line in node.body if isinstance(line, ast.AnnAssign)]
    bases = [ast.unparse(base) for base in node.bases]
    record = node.decorator_list or "NamedTuple" in bases
    signature, body = f"({', '.join(fields)})" if record else "", [_prose(node)]
    if bases:
        body.append(f"Extends {', '.join(f'`{base}`' for base in bases)}.")
    for method in (line for line in node.body if isinstance(line, ast.FunctionDef)):
        if method.name == "__init__":
            signature = _signature(method).removesuffix(" -> None")
        elif re.match(r"_(?!_call__)", method.name) or not ast.get_docstring(method):
            continue  # private, or else a base class describes it
        elif any("property" in ast.unparse(each) for each in method.decorator_list):
            body.append(_directive("property", method.name, _prose(method)))
        else:
            body.append(_directive("method", method.name + _signature(method), _prose(method)))
    return _directive("class", name + signature, "\n\n".join(body))


def _field(line: ast.AnnAssign) -> str:
    """A field as an argument. A ``field(...)`` with no factory gives it no default."""
    text = re.sub(r"field\(default_factory=.*", "...", ast.unparse(line))
    return text.partition(" = field(")[0]


def _directive(kind: str, signature: str, body: str) -> str:
    fence = "`" * {"class": 5}.get(kind, 4)
    return f"{fence}{{py:{kind}}} {signature}\n\n{body}\n{fence}"


def _signature(function: ast.FunctionDef) -> str:
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args))
    return f"({arguments})" + (f" -> {ast.unparse(function.returns)}" if function.returns else "")


def _prose(node: ast.Module | ast.ClassDef | ast.FunctionDef) -> str:
    """A docstring in Google's style, as Markdown. Only ``code`` is markup in it."""
    blocks = []
    for block in (ast.get_docstring(node) or "").split("\n\n"):
        if section := re.fullmatch(r"(\w+):\n(.*)", block, re.S):
            items = re.split(rf"\n(?={_NAMES}: )", textwrap.dedent(section[2]))
            named = (re.sub(rf"^({_NAMES}): ", r"``\1``: ", item) for item in items)
            blocks += [f"*{section[1]}*", "\n".join(f"- {_text(item)}" for item in named)]
        elif block.startswith((">>>", " ")):
            blocks.append(f"```text\n{textwrap.dedent(block)}\n```")
        elif block.startswith("- "):
            blocks.append("\n".join(f"- {_text(item)}" for item in block[2:].split("\n- ")))
        else:
            blocks.append(_text(block))
    return "\n\n".join(blocks)


def _text(text: str) -> str:
    def keep_code(part: re.Match[str]) -> str:
        return f"`{part[1]}`" if part[1] else escape(part[0])

    return re.sub(r"``(.+?)``|[^\w\s]|_", keep_code, " ".join(text.split()))
