import json
import re
import shlex

import numpy as np
from click.testing import CliRunner
from PIL import Image

from snn_rpn.cli import main


def test_the_demo_runs_the_whole_flow(tmp_path):
    result = CliRunner().invoke(main, ["demo", "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert "gives exactly the same boxes" in result.stdout
    precision, recall, f1 = re.search(r"^0\.5 +(\S+) +(\S+) +(\S+)$", result.stdout, re.MULTILINE).groups()
    assert min(float(precision), float(recall)) > 0.7
    with Image.open(tmp_path / "scene.gif") as animation:
        assert animation.n_frames > 100

    again = CliRunner().invoke(main, ["evaluate", str(tmp_path / "boxes.csv"), str(tmp_path / "labels.txt")])
    assert f1 in again.stdout

    labelled, found = np.reshape(re.findall(r"^gate .*\) +(\d+) ", result.stdout, re.MULTILINE), (2, 2)).astype(int)
    assert labelled.sum() >= 4 and found.tolist() == labelled.tolist()
    recount = CliRunner().invoke(main, shlex.split(result.stdout.rpartition("snn-rpn ")[2]))
    assert recount.exit_code == 0 and recount.stdout in result.stdout

    report = json.loads((tmp_path / "ulx3s/report.json").read_text())
    assert report["device"] == "LFE5U-25F" and report["fmax_mhz"] >= report["clock_mhz"] == 100
    # Nothing was optimised away: three multipliers an engine, and room for every bit of state.
    assert report["cells"]["dsps"] == 12 and report["cells"]["ram_blocks"] * 18_432 > report["memory_bits"]
    assert (tmp_path / "ulx3s/top.bit").stat().st_size > 100_000
