"""Makes a ``full`` build the reference: its claims, and the README's findings and picture."""

import base64
import json
import re
import shutil
import sys
from pathlib import Path

import nbformat
import yaml

from gridqml.publish.claims_file import read_claims
from gridqml.publish.findings import group, tally, write_findings

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "book" / "reference-claims.json"
BLOCK = re.compile(r"(?<=<!-- make reference writes these findings -->\n).*?(?=<!-- end -->)", re.S)


def readme() -> str:
    """The README, with the findings that follow from the reference."""
    claims, _ = read_claims(REFERENCE)
    families = group(yaml.safe_load((ROOT / "book" / "families.yml").read_bytes()), claims)
    findings = f"\n{write_findings(families, linked=False)}\n\n{tally(claims)}\n\n"
    return BLOCK.sub(lambda _: findings, (ROOT / "README.md").read_text("utf-8"))


def picture(out: Path) -> bytes:
    """The comparison's figure of test errors."""
    cells = nbformat.read(out / "notebooks" / "07_comparison.ipynb", 4).cells
    cell = next(cell for cell in cells if "page.errors_by_model(" in cell.source)
    (image,) = [each.data["image/png"] for each in cell.outputs if "image/png" in each.data]
    return base64.b64decode(image)


def main(out: Path) -> None:
    run = json.loads((out / "run.json").read_bytes())
    if run["profile"] != "full" or run["parameters"].keys() - {"n_jobs", "scheduler"}:
        sys.exit(f"{out} is not a build of the full profile with its own parameters.")
    if any(chapter["status"] == "failed" for chapter in run["chapters"].values()):
        sys.exit(f"The latest build in {out} failed.")
    (ROOT / "book" / "_static" / "comparison.png").write_bytes(picture(out))
    shutil.copy(out / "claims.json", REFERENCE)
    (ROOT / "README.md").write_text(readme(), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "_build"))
