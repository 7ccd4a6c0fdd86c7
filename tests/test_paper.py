import csv

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from snn_rpn import preset
from snn_rpn.cli import main
from snn_rpn.paper import contest
from snn_rpn.paper.subject import Subject
from snn_rpn_model.scene import SceneSpec, generate

SPEC = SceneSpec(duration_s=1, objects_per_minute=120, seed=3)


def run(*arguments):
    return CliRunner().invoke(main, ["paper", *map(str, arguments)])


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module")
def scene():
    return generate(SPEC)


@pytest.fixture
def files(scene, tmp_path):
    recording, labels = tmp_path / "=rue $x_$.npz", tmp_path / "gt.txt"
    np.savez(recording, events=scene.events, width=240, height=180)
    rows = [
        (frame, track, x + 1, y + 1, w, h, not ignore) for frame, x, y, w, h, track, ignore in scene.labels.tolist()
    ]
    np.savetxt(labels, rows, "%g", ",")
    return recording, labels


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(contest, "GENERATIONS", 3)


def test_figures_and_tables_for_a_recording(files, tmp_path):
    folder = tmp_path / "new" / "results"
    result = run(*files, "-o", folder)
    assert result.exit_code == 0, result.output
    assert "100%" in result.stderr and "recall at 85% precision" in result.stdout
    for number in range(1, 6):
        with Image.open(folder / f"figure{number}.png") as picture:
            assert np.asarray(picture).std() > 10
        assert {row["recording"] for row in read(folder / f"figure{number}.csv")} == {"./=rue $x_$"}
    recalls = [float(row["recall"]) for row in read(folder / "figure2.csv")]
    assert max(recalls) > 0.3 and recalls[-1] == 0
    assert {row["variant"] for row in read(folder / "figure3.csv")} == {"W = 16", "W = 8"}
    claims = {row["claim"]: row["value"] for row in read(folder / "claims.csv")}
    assert float(claims["Fig. 5: best F1 by IoU, network"]) > float(claims["Fig. 5: best F1 by IoU, jAER's mean shift"])


def test_tuning_improves_every_method_that_has_ranges(scene):
    subject = Subject("", scene.events, scene.labels, preset("paper", threshold=200))
    for name, contestant in contest.contestants(subject.config).items():
        before, after = (contestant.run(subject, each) for each in (contestant.start, contestant.tuned(subject)))
        assert subject.score(after).f1 >= subject.score(before).f1 + 0.3 * (name == "network")


def test_an_excerpt_holds_whole_frames_with_their_labels(scene):
    labels = scene.labels[scene.labels["frame"] >= 10]
    excerpt = Subject("", scene.events, labels, preset()).excerpt(len(scene.events) // 4)
    assert len(excerpt.events) == pytest.approx(len(scene.events) / 4, rel=0.3)
    assert set(excerpt.events["t"] // 33_333 + 1) == set(excerpt.labels["frame"])


def test_mistakes_are_named_before_any_work(files, tmp_path):
    recording, labels = files
    folder = tmp_path / "results"
    assert "with its labels" in run(recording, "-o", folder).stderr
    assert "give a folder" in run(*files, "-o", labels).stderr
    assert "no events from the start of frame 1" in run(*files, "-o", folder, "--origin-us", 10**7).stderr
    labels.write_text("5000,1,1,1,5,5,1\n")
    assert "no label in the frames of" in run(*files, "-o", folder).stderr
    assert not folder.exists()
