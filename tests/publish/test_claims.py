"""``gridqml claims --against``."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from gridqml.cli import main
from gridqml.report import VERDICTS, Claim, judge

ROOT = Path(__file__).parents[2]
STEADY = judge(Claim("steady", "Paper", "It holds", "A ratio", 0.5, 1), [0.49, 0.51], {})


def claim(verdict, **fields):
    return STEADY | {"id": "mine", "chapter": "01_a", "verdict": verdict} | fields


@pytest.fixture
def against(tmp_path, monkeypatch):
    def run(before, after, status):
        for name, claims in (("old.json", before), ("claims.json", after)):
            text = (
                claims if isinstance(claims, str) else json.dumps({"format": 1, "claims": claims})
            )
            Path(name).write_text(text)
        arguments = ["claims", "--out", ".", "--against", "old.json"]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize("old", VERDICTS)
def test_every_pair_of_verdicts_is_as_the_manual_says(against, old):
    manual = (ROOT / "book/reference/claims.md").read_text("utf-8")
    cells = re.search(rf"^\| `{old}` \|(.*)\|$", manual, re.MULTILINE)[1].split("|")
    for new, cell in zip(VERDICTS, cells, strict=True):
        output = against([STEADY, claim(old)], [STEADY, claim(new)], status=int("**" in cell))
        word = cell.strip(" *")
        assert f"mine: {word}: {old}, " in output if word else "2 unchanged" in output


def test_claims_that_moved_came_went_or_diverged(against):
    mine = claim("reproduced")
    output = against([mine], [claim("reproduced", value=0.4), STEADY], 0)
    assert "mine: moved: reproduced, 0.500 (" in output and "steady: new: absent" in output
    assert "Missing: mine." in against([mine, STEADY], [STEADY], 1)
    assert "Lost: mine." in against([mine], [claim("inconclusive", value=None)], 1)
    twin = claim("not reproduced", chapter="02_b")
    assert "02_b/mine: new" in against([mine], [mine, twin], 0)


def test_a_check_of_nothing_says_so_and_an_unfinished_build_fails(against):
    for claims in ([], [claim("not judged")]):
        assert "old.json holds no verdict" in against(claims, claims, 0)
    assert "Missing: mine." in against([claim("not judged"), STEADY], [STEADY], 1)
    Path(".gridqml/scratch").mkdir(parents=True)
    assert "latest build did not finish" in against([STEADY], [STEADY], 1)


@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        ('{"format": 2, "claims": []}', "has format 2"),
        ('{"format": true, "claims": []}', "has format True"),
        ("[]", "names no format"),
        ('{"format": 1, "cla', "is not JSON"),
        ('{"format": 1}', "is damaged at claims:"),
        ([7], "is damaged at claims.0:"),
        ([claim("proven")], "is damaged at claims.0.verdict"),
        ([claim("reproduced", low="x")], "is damaged at claims.0.low"),
        ([STEADY, STEADY], "holds the claim steady twice"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_by_name(against, damaged, message):
    assert f"old.json {message}" in against(damaged, [STEADY], 1)
    assert f"claims.json {message}" in against([STEADY], damaged, 1)
