"""The C clustering against the model: widely on this machine, and then on the processor and through a board."""

from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest

from snn_rpn import Detector, detect, preset
from snn_rpn.board import LiveSensor, board_backend
from snn_rpn.board.replay import Replay
from snn_rpn.board.transport import READ_TIMEOUT_S, Transport
from snn_rpn_boards import catalogue
from snn_rpn_boards.cores import make_core
from snn_rpn_model.clustering import Clustering
from snn_rpn_model.network import Network
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.softcore import on_softcore
from snn_rpn_sim.board import SimulatedBoard
from snn_rpn_sim.cable import Cable
from snn_rpn_sim.compiled import ACCEPTS, OFFERS
from snn_rpn_sim.softcore.frames import COUNTS, EAGER, SHAPES, hard_frame, random_frames, random_settings
from snn_rpn_sim.softcore.native import NativeClustering
from snn_rpn_sim.softcore.processor import ProcessorClustering
from snn_rpn_sim.virtual_board import on_terminal, virtual_model

BUILDS = {
    "default": preset(),
    "paper": preset("paper"),
    "odd": preset(width=101, height=157, window=13, stride=7, bin_px=3),
    "one bin": preset(width=64, height=64, window=4, stride=4, bin_px=4),
    "720p": preset(width=1280, height=720),  # its products need 64 bits
    "no index": preset(max_objects=64),  # the C weighs every piece against every track, and the Python does not
}


def check(clustering, config, proposals):
    clustering.restart(config)
    model = Clustering(config, 0)
    expected = model.feed(proposals)
    np.testing.assert_array_equal(clustering.feed(proposals), expected)
    assert clustering.stats == model.stats
    return len(expected)


def proposals_in(events, config):
    network = Network(config, int(events["t"][0]))
    return np.concatenate([network.feed(events), network.flush()])


@pytest.mark.parametrize("name", ["default", "paper"])
def test_c_on_the_clips(name, shared, load_clip):
    clips = sorted(shared.glob("data/*/*.npz"))
    assert clips
    for clip in clips:
        events, size = load_clip(clip.stem)
        config = preset(name, **size)
        assert check(NativeClustering(config), config, proposals_in(events, config))


@pytest.mark.parametrize("name", ["default", "paper"])
def test_c_on_a_generated_scene(name):
    config = BUILDS[name]
    assert check(NativeClustering(config), config, proposals_in(generate(SceneSpec()).events, config)) > 50


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_c_on_random_frames_and_settings(build):
    rng, clustering = np.random.default_rng(0), NativeClustering(build)
    assert sum(check(clustering, random_settings(build, rng), random_frames(build, rng, 60)) for _ in range(25)) > 1000


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_c_on_the_hardest_frames(build):
    clustering = NativeClustering(build)
    for shape, counts in product(SHAPES, COUNTS):
        assert check(clustering, replace(build, **EAGER), hard_frame(build, shape, counts))


def test_c_across_the_wrap_of_frame_numbers():
    config = preset(min_spikes=0)
    proposals = random_frames(config, np.random.default_rng(1), 40)
    proposals["frame"] += 2**32 - 20
    assert check(NativeClustering(config), config, proposals)


@pytest.mark.parametrize("name", ["default", "paper", "720p"])
def test_processor_with_stalls_resets_and_new_settings(name):
    build, rng = on_softcore(BUILDS[name]), np.random.default_rng(2)
    processor, boxes = ProcessorClustering(BUILDS[name]), 0
    processor.harness.set_pace(rng.choice([0, OFFERS, ACCEPTS, OFFERS | ACCEPTS], 1024).astype(np.uint8))
    for _ in range(4):
        boxes += check(processor, random_settings(build, rng), random_frames(build, rng, 8, most_share=0.2))
        processor.feed(hard_frame(build, "dashes", "ragged")[:-100], drain=False)  # the next reset breaks in on this
    assert boxes > 100


@pytest.mark.parametrize(("max_objects", "softcore_objects", "held"), [(7, 60, 7), (1000, 100, 100)])
def test_a_processor_holds_the_lesser_of_the_two_limits(max_objects, softcore_objects, held):
    build = preset(width=128, height=96, max_objects=max_objects, softcore_objects=softcore_objects, **EAGER)
    processor, model = ProcessorClustering(build), replace(build, max_objects=held)
    assert processor.harness.read("softcore_objects") == held
    assert check(processor, model, hard_frame(build, "chequers", "rising")) == held
    assert check(processor, model, random_frames(build, np.random.default_rng(0), 8, most_share=0.4))
    assert build.build_parameters == preset(width=128, height=96).build_parameters


@pytest.mark.parametrize(
    ("name", "shape", "counts", "unclaimed", "most_clocks"),
    [
        ("default", "stairs", "ragged", 0, 1_700_000),
        ("default", "stairs", "ragged", 10, 1_700_000),
        ("default", "chequers", "rising", 0, 1_700_000),
        ("paper", "all", "rising", 0, 40_000),
    ],
)
def test_the_hardest_frames_end_within_a_frame_period_on_the_ulx3s(name, shape, counts, unclaimed, most_clocks):
    """benchmarks/softcore_clocks.py finds which frames these are."""
    config = replace(BUILDS[name], **EAGER)
    processor = ProcessorClustering(config, full_tracks=bool(config.bins), unclaimed=unclaimed)
    assert len(processor.feed(hard_frame(config, shape, counts)))
    assert most_clocks / 4 < processor.slowest_frame_clocks <= most_clocks
    assert most_clocks < config.frame_us * catalogue.load("ulx3s").clock_mhz["softcore"]


@pytest.mark.parametrize(
    "size", [{"width": 1920, "height": 1080}, {"width": 1280, "height": 720, "softcore_objects": 500}]
)
def test_a_layer_too_large_for_the_processors_memory_is_refused(size):
    with pytest.raises(UserError, match=r"soft-core does not fit: it would need [\d,]+ KiB"):
        make_core(preset(**size, window=8, stride=6, bin_px=2, threshold=5), "softcore")


def test_a_live_sensor_outruns_the_processor(monkeypatch):
    """Each frame lasts 6,000 of this board's clocks, and takes longer. Events are lost, and counted; nothing hangs."""
    monkeypatch.setattr("snn_rpn.board.live.STATS_PERIOD_S", 0.02)  # counters are read while it is never idle
    config = preset(width=48, height=36, frame_ms=1, dead_time_ms=0, **EAGER)
    rng, events = np.random.default_rng(0), np.zeros(200_000, EVENT)
    events["t"] = np.arange(len(events)) * 5
    events["x"], events["y"] = rng.integers(48, size=len(events)), rng.integers(36, size=len(events))
    cable = Cable(SimulatedBoard(virtual_model(config, core=make_core(config, "softcore"))), READ_TIMEOUT_S, 0.001)
    cable.board.load_sensor(events)
    with LiveSensor(Transport(cable, "cable", cable.now_s), config) as sensor:
        boxes = np.concatenate(list(islice(sensor, 45)))
    assert 0 < sensor.stats["sensor_dropped"] < sensor.stats["events"] < len(events) / 2
    assert len(boxes) >= 20


@pytest.mark.parametrize("is_live", [False, True], ids=["replay", "live"])
@pytest.mark.parametrize("clustering", ["host", "softcore"])
def test_a_board_counts_and_reports_what_its_limit_drops(clustering, is_live, caplog, monkeypatch):
    monkeypatch.setattr("snn_rpn.board.live.STATS_PERIOD_S", 0.005)
    limit = {"host": "max_objects", "softcore": "softcore_objects"}[clustering]
    config = preset(width=48, height=36, frame_ms=20, min_spikes=10, **{limit: 1})
    which, y, x = np.random.default_rng(0).permutation(np.indices((2, 10, 10)).reshape(3, -1), axis=1)
    events = np.zeros(len(x), EVENT)
    events["t"], events["x"], events["y"] = 1000 + 70 * np.arange(len(x)), 4 + 28 * which + x, 10 + y
    model = virtual_model(config, core=make_core(config, clustering))
    cable = Cable(SimulatedBoard(model), READ_TIMEOUT_S, 0.001)
    transport = Transport(cable, "cable", cable.now_s)
    if is_live:
        cable.board.load_sensor(events)
        with LiveSensor(transport, config) as source:
            list(islice(source, 3))
            assert caplog.messages
    else:
        with Detector(config, lambda *start: Replay(transport, *start)) as source:
            source.feed(events)
            source.flush()
    assert source.stats.items() >= {"boxes": 1, "rejected_max_objects": 1, "rejected_max_objects_heavy": 1}.items()
    [message] = caplog.messages
    assert "were dropped" in message and limit in message


def test_c_counts_strong_candidates_as_the_model_does():
    config = preset(travel_px=2048)
    clustering = NativeClustering(config)
    proposals = proposals_in(generate(SceneSpec()).events, config)
    for rule, value in {"min_spikes": 9000, "min_density": 4, "min_area": 9000}.items():
        check(clustering, replace(config, **{rule: value}), proposals)
        assert clustering.stats[f"rejected_{rule}_strong"]


def test_road_inbound_through_the_virtual_board(load_clip):
    events, size = load_clip("road-inbound")
    events, build = events[200_000:260_000], preset(**size)
    model = virtual_model(build, core=make_core(build, "softcore"))
    with on_terminal(SimulatedBoard(model)) as port:
        for settings in ({}, {"min_spikes": 10, "trim": 0.1}):  # the second session finds the first one's RAM
            config = preset(**size, frame_ms=40, **settings)
            boxes = detect(events, config, board_backend(port))
            assert len(boxes) >= 10
            np.testing.assert_array_equal(boxes, detect(events, on_softcore(config)))
