import html
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandapower as pp
import pandapower.networks as pn
import pandas as pd

from gridqml.fdi import example_recording

MANUAL = Path(__file__).parents[1] / "book" / "reference"


def examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (MANUAL / page).read_text("utf-8"), re.S))


def test_the_librarys_examples_run():
    names = {}
    exec(examples("library.md"), names)
    assert names["flow"].converged.all() and len(names["best"]) == 3


def test_a_readers_own_grid_profiles_and_models_reach_every_table(tmp_path):
    root, marker = MANUAL.parents[1], "# from sklearn.neighbors"
    shutil.copytree(root / "book", tmp_path / "book")
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(root / name, tmp_path)
    chapter = (root / "notebooks/13_fair_trial.py").read_text("utf-8")
    (tmp_path / "notebooks").mkdir()
    edited = chapter.replace(marker, examples("own-grid.md") + marker)
    (tmp_path / "notebooks/13_fair_trial.py").write_text(edited, "utf-8")

    net = pn.create_cigre_network_mv(with_der="pv_wind")
    pp.create_load(net, pp.create_bus(net, 20, index=77), 1)  # an island
    pp.to_json(net, str(tmp_path / "<my> grid*.json"))
    year = pd.DataFrame(np.random.default_rng(0).random((300, 2)), columns=["load 3", "PV 3"])
    year.loc[:9, "load 3"] = 1e4  # no solution
    year.to_csv(tmp_path / "year.csv", sep=";", decimal=",", index_label="hour")

    command = [Path(sys.executable).with_name("gridqml"), "run", "fair_trial", "--profile", "smoke"]
    command += ["-p", "network", "<my> grid*.json", "-p", "scenarios", "year.csv", "--out", "out"]
    subprocess.run(command, cwd=tmp_path, check=True)

    results = tmp_path / "out/results/13_fair_trial"
    for name in ("scores", "errors", "violations", "costs", "learning_curves", "predictions"):
        models = pd.read_csv(results / f"{name}.csv").iloc[:, 0]
        assert {"Neighbours", "My circuit"} <= set(models), name
    rows = pd.read_csv(results / "dataset.csv")
    assert "vm_pu_bus_77" not in rows and rows.notna().all().all() and rows.p_mw_bus_5.max() < 5
    page = (tmp_path / "out/html/notebooks/13_fair_trial.html").read_text("utf-8")
    assert "<strong>&lt;my&gt; grid*.json</strong>" in page and "which are left out: 1." in page


def test_a_readers_recording_in_any_unit_with_any_names(tmp_path):
    names = ["=1+1", "$\\bad{$ <b>*x*</b>"]
    volts = example_recording(1, 0.2).iloc[:, :2].set_axis(names, axis=1)
    volts.iloc[7, 0] = np.nan
    command = [Path(sys.executable).with_name("gridqml"), "run", "recordings", "--profile", "smoke"]
    running = []
    for unit, factor in (("V", 1), ("kV", 1e-3)):
        (factor * volts).to_csv(tmp_path / f"{unit}.csv")
        options = ["-p", "recording", f"{unit}.csv", "-p", "shares", "0.5", "--out", unit]
        running.append(subprocess.Popen([*command, *options], cwd=tmp_path))
    assert [process.wait() for process in running] == [0, 0]

    first, second = (tmp_path / unit / "results/14_recordings" for unit in ("V", "kV"))
    for name in ("pipeline.csv", "rare.csv", "attacks.csv"):
        assert (first / name).read_text() == (second / name).read_text()
    assert list(pd.read_csv(first / "recording.csv")) == ["time_s", "'=1+1", names[1]]
    page = (tmp_path / "V/html/notebooks/14_recordings.html").read_text("utf-8")
    assert html.escape(names[1]) in page and "for that reason: 1." in page
