"""Nothing of the user's is lost to an output, and folders of recordings."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from recordings import moving_square, write
from snn_rpn import UserError
from snn_rpn.cli import main
from snn_rpn.cli.build_folder import require_own_build
from snn_rpn.output import own_files, whole_file

EVENTS = moving_square()
LABELS = "1,1,171,151,24,24,1,-1,-1,-1\n"


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "clip.npz", EVENTS)
    write(tmp_path, "table.csv", EVENTS)


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def in_a_shell(line):
    command = f"'{sys.executable}' -c 'from snn_rpn.cli import main; main()' {line}"
    return subprocess.run(command, shell=True, capture_output=True, text=True)


def contents(folder="."):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect clip.npz -o .", "clip.csv would be replaced"),
        ("detect clip.npz -o . --format mot", "clip.txt would be replaced"),
        ("detect -o clip.csv table.csv", "holds events"),
        ("detect table.csv -o linked.csv", "is also an input"),
        *((f"detect clip.npz -o a.{suffix}", f"as .{suffix};") for suffix in ("json", "npy", "parquet", "xlsx", "tsv")),
        ("detect clip.npz -o a.csv.gz", "as .gz;"),
        ("detect clip.npz -o a.csv --format jsonl", "ends in .jsonl"),
        ("detect clip.npz --stats a.csv", "ends in .json"),
        ("evaluate clip.txt clip.txt --curves a.png", "ends in .csv"),
        ("count clip.txt --line 0,0,9,9 --totals a.json", "ends in .csv"),
        ("tune clip.npz clip.txt -o a.yaml", "ends in .toml"),
        ("demo -o . --no-bitstream", "labels.txt would be replaced"),
        ("paper clip.npz clip.txt -o .", "claims.csv would be replaced"),
    ],
)
def test_an_output_that_would_lose_or_mislead_is_refused(line, message):
    Path("clip.csv").write_bytes(Path("table.csv").read_bytes())
    os.link("table.csv", "linked.csv")
    for name in ("clip.txt", "labels.txt", "claims.csv"):
        Path(name).write_text(LABELS)
    before, result = contents(), run(line)
    assert result.exit_code and message in result.stderr
    assert contents() == before


def test_a_build_spares_a_project_of_the_users_but_not_one_that_failed():
    Path("project").mkdir()
    Path("project/top.lpf").write_text("my pins")
    before, result = contents(), run("build ulx3s -o .")
    assert result.exit_code and "top.lpf would be replaced" in result.stderr
    assert contents() == before
    Path("project/top.il").touch()
    require_own_build(Path())


@pytest.mark.parametrize("line", ["- -o table.csv < table.csv", "table.csv >> table.csv", "clip.npz --stats a >> a"])
def test_a_redirection_counts_as_a_name(line):
    Path("a").touch()
    before, result = contents(), in_a_shell(f"detect --sensor 240x180 {line}")
    assert result.returncode and "choose another name" in result.stderr
    assert contents() == before


def test_standard_output_by_name_is_written_in_place():
    Path("log").write_text("earlier\n")
    assert not in_a_shell("detect clip.npz -o /dev/stdout --stats /dev/stdout >> log").stderr
    text, brace, stats = Path("log").read_text().partition("{")
    assert text == "earlier\n" + run("detect clip.npz").stdout
    assert json.loads(brace + stats)["events"] == len(EVENTS)


def test_a_draft_for_an_open_file_is_appended():
    with Path("log").open("a") as log:
        print("earlier", file=log, flush=True)
        with whole_file(Path(f"/dev/fd/{log.fileno()}")) as draft:
            draft.write_text("later")
    assert Path("log").read_text() == "earlier\nlater"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_mode_and_a_link_its_target(mode):
    Path("a.out").write_text("old")
    Path("a.out").chmod(mode)
    Path("link").symlink_to("a.out")
    run("detect clip.npz -o link")
    assert Path("a.out").read_text().startswith("frame,") and Path("a.out").stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("options", ["", "--format mot", "--format jsonl", "--format mot --method median"])
def test_our_own_boxes_are_replaced(options):
    for frame_ms in (10, 50):
        assert not run(f"detect clip.npz -o out/ --frame-ms {frame_ms} {options}").stderr
    assert [*contents("out").values()] == [run(f"detect clip.npz --frame-ms 50 {options}").stdout_bytes]


def test_a_folders_files_are_ours_until_someone_changes_them():
    for text in ("first", "second"):
        with own_files(Path("out"), ["a"]):
            Path("out/a").write_text(text)
    Path("out/a").write_text("edited")
    with pytest.raises(UserError, match="would be replaced"), own_files(Path("out"), ["a"]):
        pass


@pytest.fixture
def dataset():
    for folder in ("data/a", "data/b"):
        Path(folder).mkdir(parents=True)
        write(Path(folder), "clip.npz", EVENTS)
    write(Path("data/b"), "evt2.raw", EVENTS).rename("data/b/clip.raw")
    Path("data/rows.csv.gz").write_bytes(gzip.compress(Path("table.csv").read_bytes()))
    Path("data/a/gt.txt").write_text(LABELS)
    Path("data/a/._clip.npz").write_text("of macOS")
    Path("data/README.txt").write_text("Notes")
    np.save("data/b/clip_bbox.npy", np.zeros(1, [(name, int) for name in (*"txywh", "class_id")]))


def test_recordings_of_one_name_keep_their_folders(dataset):
    assert not run("detect data/a/clip.npz data/b/clip.npz -o out/").exit_code
    assert contents("out") == dict.fromkeys(["a/clip.csv", "b/clip.csv"], run("detect clip.npz").stdout_bytes)


def test_a_folder_gives_its_recordings_even_once_their_boxes_lie_beside_them(dataset, caplog):
    before = contents("data").keys()
    for _ in range(2):
        assert not run("detect data -o data").exit_code
        assert contents("data").keys() - before == {"a/clip.csv", "b/clip.npz.csv", "b/clip.raw.csv", "rows.csv"}
    assert "not taken for recordings: README.txt, a/gt.txt, b/clip_bbox.npy" in caplog.text
    run("detect data/a -o one")
    assert list(contents("one")) == ["clip.csv"]
    Path("empty").mkdir()
    assert "holds no recording" in run("detect empty -o out").stderr


def test_info_on_several_and_a_bad_one_stops_no_other(dataset):
    Path("data/bad.npz").write_text("nothing")
    result = run("info data clip.npz --json")
    assert result.exit_code == 1 and "bad.npz" in result.stderr and "1 of 6" in result.stderr
    assert [info["events"] for info in json.loads(result.stdout).values()] == [len(EVENTS)] * 5
    assert run("info clip.npz table.csv").stdout.count("file  ") == 2
