"""`render`, and frames as images."""

from pathlib import Path

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from commands import run
from recordings import FRAME_MS, SIZE, make_events, moving_square, shifted, write
from snn_rpn import count, detect, open_recording, preset
from snn_rpn.boxes_file import read_boxes
from snn_rpn.frames import Frames
from snn_rpn.pictures import draw_frame, draw_frames, overlay, palette, panel, places, render
from snn_rpn.pictures.explainer import FIRED, SPIKE, Explainer
from snn_rpn.pictures.insight import explained
from snn_rpn.pictures.painter import Painter
from snn_rpn.pictures.shots import MAX_EMPTY_FRAMES, with_gaps
from snn_rpn_model.network import Network
from snn_rpn_model.plain import PlainNetwork
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.formats import BOX

CONFIG = preset(width=SIZE[0], height=SIZE[1], frame_ms=FRAME_MS)
CLEAN = moving_square()
FRAMES = f"--frame-ms {FRAME_MS}"
WHOLE = (0, 0, *SIZE)
NOTHING = overlay.Overlay(CONFIG.frame_us, None, None, places.Places(None))

pytestmark = pytest.mark.usefixtures("clip")


@pytest.fixture
def tags(monkeypatch):
    """The texts that are put on a panel."""
    texts, lettering = [], panel.lettering
    monkeypatch.setattr(panel, "lettering", lambda text, *style: texts.append(text) or lettering(text, *style))
    return texts


def cut_out(path, zoom, corner):
    """A panel of a PNG, back in the sensor's pixels."""
    (x, y), (w, h) = corner, zoom.size
    return np.asarray(Image.open(path))[y : y + h : zoom.scale, x : x + w : zoom.scale]


def the_panel(path, region=WHOLE):
    painter = Painter(region, NOTHING)
    return cut_out(path, painter.zoom, painter.corner)


def extent(is_coloured):
    y, x = np.nonzero(is_coloured)
    return x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1


def pixels_of(is_coloured):
    return set(zip(*np.nonzero(is_coloured), strict=True))


def track(number=3, step=4, **fields):
    boxes = np.zeros(10, BOX)
    boxes[["w", "h", "y", "id"]] = (20, 10, 60, number)
    boxes["frame"], boxes["x"] = np.arange(1, 11), 20 + step * np.arange(10)
    for name, value in fields.items():
        boxes[name] = value
    return boxes


def test_pictures_hold_the_boxes_of_detect_and_cut_a_gap_short():
    events = np.concatenate([CLEAN, shifted(CLEAN, 10**10)])
    frames = list(with_gaps(Frames(np.array_split(events, 7), CONFIG, None, None).with_anything()))
    assert len(frames) == 20 + MAX_EMPTY_FRAMES
    assert_array_equal(np.concatenate([frame.boxes for frame in frames]), detect(events, CONFIG))


@pytest.mark.parametrize("name", ["default", "paper"])
def test_an_explanation_is_of_the_network_that_makes_the_boxes(name):
    spec = SceneSpec(width=96, height=72, duration_s=1.5, objects_per_minute=300, noise_hz=2)
    events, config = generate(spec).events, preset(name, width=spec.width, height=spec.height)
    events = np.concatenate([events, shifted(events, 10**8)])
    frames, network = Frames(events, config, None, None), Network(config, 0)
    insights = [insight for _, insight in explained(with_gaps(frames.with_anything()), frames.stream)]
    assert_array_equal(np.concatenate([each.boxes for each in insights]), detect(events, config))
    assert_array_equal(
        np.concatenate([each.fired for each in insights]), np.append(network.feed(events), network.flush())
    )
    assert sum(len(each.spikes.places) for each in insights) == network.stats["refractory_spikes"]


def test_the_background_is_that_of_the_plain_model_and_reads_in_hertz():
    random, config = np.random.default_rng(0), preset(width=48, height=36)
    noise, lamp = random.integers(0, (48, 36), (10_000, 2)), random.integers((30, 6), (42, 18), (4000, 2))
    events = make_events(
        np.sort(random.integers(0, 3 * 10**6, 14_000)), *random.permutation(np.vstack([noise, lamp])).T
    )
    plain, fast = PlainNetwork(config), Network(config, 0)
    for t, x, y, _ in events.tolist():
        plain.event(t, x, y)
    fast.feed(events)
    levels = [
        [plain.neurons.background.level((x, y)) for x in range(config.x.neurons)] for y in range(config.y.neurons)
    ]
    assert fast.background_levels().tolist() == levels
    frames = Frames(events, config, None, None)
    rates_hz = [insight.background_hz for _, insight in explained(frames.with_anything(), frames.stream)][-2]
    assert 1.3 < np.median(rates_hz) < 2.5 and 5 < rates_hz.max() < 12  # they fire at 1.9 Hz and 11 Hz


def test_a_png_draws_events_and_labels_in_their_places():
    Path("labels.txt").write_text("3,1,11,21,30,40,1\n4,1,101,101,30,40,1\n")
    Path("none.csv").write_text("frame,x,y,w,h\n")
    run(f"render clip.npz -o a.png --frame 3 --labels labels.txt {FRAMES}")
    is_label = np.asarray(Image.open("a.png"))[Painter(WHOLE, NOTHING).corner[1] :] == palette.GREEN
    assert extent(is_label) == (30, 60, 90, 120)
    run(f"render clip.npz -o a.png --frame 3 --boxes none.csv {FRAMES}")
    events = CLEAN[CLEAN["t"] // CONFIG.frame_us == 2]
    assert pixels_of(the_panel("a.png")) == set(events[["y", "x"]].tolist())


def test_explain_draws_each_step_in_its_place():
    Path("labels.txt").write_text("3,1,11,21,30,40,1\n4,1,101,101,30,40,1\n")
    run(f"render clip.npz -o a.png --frame 3 --labels labels.txt --explain --mask 60,30,20,10 {FRAMES}")
    explainer = Explainer(open_recording("clip.npz").view, CONFIG, NOTHING)
    panels = _, spikes, _, neurons = [cut_out("a.png", explainer.zoom, corner) for corner in explainer.corners]
    boxes, events = detect(CLEAN, CONFIG), CLEAN[CLEAN["t"] // CONFIG.frame_us == 2]
    ((x, y, w, h),) = boxes[boxes["frame"] == 3][list("xywh")].tolist()
    scale, (left, top) = explainer.zoom.scale, explainer.corners[1]
    whole = np.asarray(Image.open("a.png"))[top : top + scale * SIZE[1], left:]
    assert extent(whole == palette.RED) == (scale * x - 2, scale * y - 2, scale * w + 4, scale * h + 4)
    assert extent(whole == palette.GREEN) == tuple(scale * np.array([10, 20, 30, 40]))
    assert set() < pixels_of(spikes == SPIKE) <= set(events[["y", "x"]].tolist())
    assert np.allclose(extent(neurons == FIRED), (x, y, w, h), atol=2 * CONFIG.stride)
    for each in panels:
        assert extent(each[:100] == palette.GREY)[:2] == (60, 30)


def test_explain_names_the_rule_that_rejected_a_candidate(tags):
    run(f"render clip.npz -o a.png --frame 3 --explain --set min_area=5000 {FRAMES}")
    assert tags == ["min_area"]


def test_an_object_has_its_colour_id_speed_and_trail(tags):
    render(CLEAN, CONFIG, "a.png", frame=10, boxes=track(vx=30, vy=-40))
    assert tags == ["#3   50 px/s"]
    picture, ink = the_panel("a.png"), palette.ink_of(3)
    assert picture[65, 76] == ink != palette.ink_of(4)
    assert extent(picture[63:68, :55] > ink - palette.SHADES)[0] == 30


def test_boxes_with_no_velocity_get_the_speed_of_their_trail(tags):
    draw_frame(CLEAN, CONFIG, 10, boxes=track())
    assert tags == ["#3   200 px/s"]


@pytest.mark.parametrize(
    ("options", "speed"),
    [
        ({"scale": 0.1}, "   72 km/h"),
        ({"ground": [(0, 0, 0, 0), (200, 0, 10, 0), (200, 100, 10, 5), (0, 100, 0, 5)]}, "   36 km/h"),
        ({"ground": [(90, 120, 0, 9), (110, 120, 3, 9), (200, 170, 3, 0), (0, 170, 0, 0)]}, ""),  # above the horizon
    ],
)
def test_speeds_are_in_kilometres_an_hour_on_the_ground(tags, options, speed):
    draw_frame(CLEAN, CONFIG, 10, boxes=track(vx=200), **options)
    assert tags == [f"#3{speed}"]


@pytest.mark.parametrize("explain", [False, True])
def test_counts_run_and_end_as_those_of_count(tags, explain):
    boxes, lines = track(), {"early": (36, 170, 36, 10), "late": (62, -(10**7), 62, 10**7)}
    shown = []
    for _ in draw_frames(CLEAN, CONFIG, boxes=boxes, lines=lines, zones=[(20, 50, 90, 30)], explain=explain):
        shown.append([int(text) for text in tags if text.isdigit()])
        zone_tag = tags[0]
        tags.clear()
    assert shown == [[0, 0, 0, 0]] * 5 + [[1, 0, 0, 0]] * 4 + [[1, 0, 0, 1]]
    assert shown[-1] == [line[way] for line in count(boxes, lines)["lines"] for way in ("forward", "backward")]
    assert zone_tag == "zone 1: 1"


def test_a_line_is_drawn_in_the_sensors_pixels():
    run(f"render clip.npz -o a.png --roi 100,60,140,120 --bin 2 --line 0,100,999,100 --line 0,0,5,5 {FRAMES}")
    assert (the_panel("a.png", (100, 60, 140, 120))[40, 30:100] == palette.WHITE).all()


def test_another_trackers_fractions_are_rounded(tags):
    Path("other.txt").write_text("3,7,20.6,61.2,19.9,10.1,0.9,-1,-1,-1\n")
    run(f"render clip.npz -o a.png --boxes other.txt {FRAMES}")
    assert tags == ["#7"] and the_panel("a.png")[65, 40] == palette.ink_of(7)


@pytest.mark.parametrize(
    ("options", "message"),
    [("--line 1,2,3", "four numbers"), ("--scale 0", "scale"), ("--line 0,9,9,9 --preset paper", "no ids")],
)
def test_a_mistake_in_counting_gets_one_line_and_writes_nothing(options, message):
    error = run(f"render clip.npz -o a.mp4 {options}", 1).stderr
    assert message in error and error.count("\n") == 1
    assert list(Path().iterdir()) == [Path("clip.npz")]


def test_boxes_with_no_id_have_no_tag(tags):
    render(CLEAN, CONFIG, "a.png", frame=10, boxes=track(-1))
    assert not tags and the_panel("a.png")[65, 76] == palette.RED


def test_boxes_from_a_file_give_the_picture_of_detection():
    options = "--flip-x --roi 11,93,120,87 --bin 2"
    run(f"detect clip.npz -o boxes.csv {options} {FRAMES}")
    run(f"render clip.npz -o found.png --frame 8 {options} {FRAMES}")
    run(f"render clip.npz -o given.png --frame 8 --boxes boxes.csv {options}")
    assert Path("found.png").read_bytes() == Path("given.png").read_bytes()
    (box,) = (boxes := read_boxes("boxes.csv"))[boxes["frame"] == 8]
    assert the_panel("found.png", (11, 93, 120, 87))[box["y"] - 93 + 1, box["x"] + box["w"] - 11] == palette.ink_of(
        box["id"]
    )
    assert "also an input" in run("render clip.npz -o given.png --boxes given.png", 1).stderr


def test_a_frame_is_an_image_that_a_notebook_shows():
    images = list(draw_frames(open_recording("clip.npz"), CONFIG))
    assert [image.info["frame"] for image in images] == list(range(1, 11))
    image = draw_frame(CLEAN, CONFIG, 7)
    assert image.mode == "RGB" and image._repr_png_().startswith(b"\x89PNG")
    assert_array_equal(image, images[6])


@pytest.mark.parametrize("options", ["--roi 170,150,1,1", "--roi 170,0,9,180 --bin 4 --explain --preset paper"])
def test_a_tiny_region_makes_a_film(options):
    run(f"render clip.npz -o a.mp4 {options}")


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.gif", "gif")])
def test_a_film_has_every_frame_at_its_true_speed_and_colours(name, codec):
    run(f"render clip.npz -o {name} --frame-ms 40 --sensor 481x181")
    run("render clip.npz -o a.png --frame 5 --frame-ms 40 --sensor 481x181")
    with av.open(name) as film:
        frames = list(film.decode(video=0))
        assert film.streams.video[0].codec_context.name == codec
    assert [round(frame.time, 3) for frame in frames] == [0, 0.04, 0.08, 0.12, 0.16]
    still = np.asarray(Image.open("a.png").convert("RGB"), int)
    assert np.abs(frames[-1].to_ndarray(format="rgb24") - still).mean() < 3


def test_render_warns_of_the_events_that_it_drops(caplog):
    run("render clip.npz -o a.png --origin-us 100000")
    assert f"before frame 1: {(CLEAN['t'] < 100_000).sum():,}" in caplog.text


def test_no_events_still_make_a_film():
    run(f"render {write(Path(), 'evt2.raw', CLEAN[:0])} -o a.gif")
    assert Image.open("a.gif").n_frames == 1
