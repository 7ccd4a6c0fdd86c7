from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from snn_rpn_model.clustering import Clustering
from snn_rpn_model.spec.formats import proposal_dtype
from snn_rpn_model.spec.presets import preset

DEFAULT = preset()
EXACT = replace(DEFAULT, trim=0, trim_vertical=0)


def picture(*rectangles, every=1):
    """Spikes per pixel. Bins start at odd pixels."""
    image = np.zeros((DEFAULT.height, DEFAULT.width), int)
    for x, y, w, h in rectangles:
        image[y : y + h : every, x : x + w : every] = 1
    return image


def proposals_of(pictures, first_frame=1):
    """As if every neuron with a spike in its cell had fired."""
    rows = []
    for frame, image in enumerate(pictures, first_frame):
        cells = np.pad(image[1:, 1:], (0, 1)).reshape(30, 3, 2, 40, 3, 2)
        by_column, by_row = cells.sum(axis=(1, 2, 5)), cells.sum(axis=(2, 4, 5))
        for row, column in np.argwhere(by_column.any(axis=2)):
            rows.append((frame, row, column, [*by_column[row, column], *by_row[row, :, column]]))
    return np.array(rows, proposal_dtype(DEFAULT))


def cluster(pictures, config=EXACT):
    return Clustering(config, 0).feed(proposals_of(pictures))


def rectangles(boxes, frame=1):
    return sorted(boxes[boxes["frame"] == frame][list("xywh")].tolist())


def random_proposals(config, share, frames=40):
    rng = np.random.default_rng(1)
    fired = rng.random((frames, config.y.neurons, config.x.neurons)) < share
    fired[rng.random(frames) < 0.2] = False
    proposals = np.zeros(fired.sum(), proposal_dtype(config))
    proposals["frame"], proposals["row"], proposals["column"] = np.nonzero(fired)
    proposals["frame"] += 1
    proposals["counts"] = rng.integers(2**config.count_bits, size=proposals["counts"].shape)
    proposals["counts"] *= rng.random(proposals["counts"].shape) < 0.6
    return fired, proposals


def test_the_papers_boxes_are_unions_of_adjacent_windows():
    config = preset("paper")
    fired, proposals = random_proposals(config, share=0.2)
    boxes = Clustering(config, 0).feed(proposals)
    for frame, layer in enumerate(fired, 1):
        expected = []
        for rows, columns in ndimage.find_objects(ndimage.label(layer, np.ones((3, 3)))[0]):
            x, y = 12 * columns.start, 12 * rows.start
            expected.append((x, y, min(12 * columns.stop + 4, 240) - x, min(12 * rows.stop + 4, 180) - y))
        assert rectangles(boxes, frame) == sorted(expected)
    assert set(boxes[["id", "vx", "vy"]].tolist()) == {(-1, 0, 0)}


def test_each_object_keeps_an_id_that_counts_from_one():
    boxes = cluster([picture((31 + 2 * n, 41, 30, 20), (151, 121 - 2 * n, 24, 20)) for n in range(20)])
    assert sorted(boxes["id"].tolist()) == [1] * 20 + [2] * 20
    assert np.allclose(boxes[-2:][["vx", "vy"]].tolist(), [(60, 0), (0, -60)], atol=3)


def test_a_box_fits_its_spikes_and_carries_its_frames_time():
    boxes = Clustering(EXACT, 500).feed(proposals_of([picture((33, 41, 28, 14))], first_frame=4))
    assert boxes[["frame", "t_us", "x", "y", "w", "h"]].tolist() == [(4, 500 + 3 * 33_333, 33, 41, 28, 14)]


def test_trimming_cuts_its_share_from_each_side():
    boxes = cluster([picture((21, 41, 80, 40))], replace(DEFAULT, trim=1 / 16, trim_vertical=1 / 8))
    assert rectangles(boxes) == [(26, 46, 70, 30)]


def test_walkers_side_by_side_are_parted():
    walkers = [(31, 41, 16, 40), (49, 41, 16, 40)]
    assert rectangles(cluster([picture(*walkers)])) == walkers
    assert len(cluster([picture(*walkers)], replace(EXACT, valley=0))) == 1


def test_cars_corner_to_corner_are_parted():
    cars = [(31, 31, 34, 20), (67, 47, 34, 20)]
    assert rectangles(cluster([picture(*cars)])) == cars
    assert len(cluster([picture(*cars)], replace(EXACT, stagger=0))) == 1


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([(31, 41, 20, 20), (53, 41, 20, 20)], id="plain door"),
        pytest.param([(31, 41, 42, 8), (31, 51, 42, 10)], id="plain windscreen"),
    ],
)
def test_a_gap_in_one_vehicle_is_no_cut(parts):
    assert rectangles(cluster([picture(*parts)])) == [(31, 41, 42, 20)]


@pytest.mark.parametrize(("height", "gap", "count"), [(40, 2, 2), (120, 2, 1), (120, 22, 2)])
def test_a_valley_is_judged_at_the_objects_scale(height, gap, count):
    """A thin bar keeps the two sides in one group."""
    image = picture((31, 21, 24, height), (55 + gap, 21, 24, height), (55, 41, gap, 1))
    assert len(cluster([image])) == count


def test_the_parts_of_one_walker_are_joined():
    whole, parts = picture((31, 41, 16, 60)), picture((31, 41, 16, 20), (31, 75, 16, 26))
    broken = cluster([whole] * 3 + [picture((31, 41, 12, 20), (31, 75, 16, 26))], replace(EXACT, steady_spikes=0))
    assert rectangles(broken, frame=4) == [(31, 41, 16, 60)]
    assert len(cluster([parts])) == 2  # with no track, nothing says that they are one


def test_the_spikes_of_joined_parts_add():
    config, whole = replace(EXACT, min_spikes=500), picture((31, 41, 16, 60))
    scores = [
        cluster([whole] * 3 + [last], config)["score"].tolist()
        for last in (picture((31, 41, 16, 20), (31, 75, 16, 26)), picture((31, 41, 16, 46)))
    ]
    assert scores[0] == scores[1]


@pytest.mark.parametrize(
    ("whole", "parts"),
    [
        pytest.param((31, 41, 30, 60), [(31, 41, 30, 20), (31, 81, 30, 20)], id="cars in a column"),
        pytest.param((31, 41, 50, 40), [(31, 41, 16, 40), (65, 41, 16, 40)], id="walkers abreast"),
    ],
)
def test_two_objects_under_one_track_are_soon_parted(whole, parts):
    boxes = cluster([picture(whole)] * 3 + [picture(*parts)] * 3)
    assert [len(rectangles(boxes, frame)) for frame in (4, 5, 6)] == [1, 2, 2]  # a gap of one frame proves nothing


def test_a_shallow_valley_parts_only_what_history_knows_as_two():
    whole, apart = picture((31, 41, 42, 40)), picture((29, 41, 16, 40), (59, 41, 16, 40))
    dipped = whole - picture((49, 41, 6, 20))
    assert len(rectangles(cluster([whole] * 3 + [dipped] * 9), frame=12)) == 1
    assert len(rectangles(cluster([apart] * 3 + [dipped] * 9), frame=12)) == 2


def test_walkers_stay_two_while_they_overlap():
    pictures = [picture((31 + 2 * n, 41, 16, 40), (91 - 2 * n, 41, 16, 40)) for n in range(13)]
    left, right = rectangles(cluster(pictures), frame=13)
    assert np.allclose([left, right], [(55, 41, 16, 40), (67, 41, 16, 40)], atol=1)
    assert len(rectangles(cluster(pictures, replace(EXACT, memory_frames=0)), frame=13)) == 1


@pytest.mark.parametrize("step", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_a_faint_object_is_shown_once_it_has_travelled(step):
    boxes = cluster([picture((101 + n * step[0], 81 + n * step[1], 8, 12), every=2) for n in range(40)])
    assert DEFAULT.travel_px < boxes["frame"][0] <= 2 * DEFAULT.travel_px
    assert boxes["frame"].tolist() == list(range(boxes["frame"][0], 41))
    assert (boxes["score"] < 0.5).all()


def test_a_faint_patch_that_sways_is_not_shown():
    assert not len(cluster([picture((101 + abs(n % 8 - 4), 81, 8, 12), every=2) for n in range(60)]))


def test_a_large_sparse_patch_is_not_shown():
    foliage = [picture((31, 31, 60, 60), every=3)] * 10
    assert not len(cluster(foliage))
    assert len(cluster(foliage, replace(EXACT, min_density=0))) == 10


def test_a_frame_that_shows_only_a_head_hardly_shrinks_the_box():
    pictures = [picture((31, 41, 8, 30))] * 5 + [picture((31, 41, 8, 8))]
    assert cluster(pictures)[5]["h"] > 22
    assert cluster(pictures, replace(EXACT, steady_spikes=0))[5]["h"] <= 8


def test_the_wake_of_an_object_is_not_shown():
    assert cluster([picture((31, 41, 40, 30))] * 5 + [picture((41, 51, 4, 4))])["frame"].max() == 5


def test_each_candidate_is_a_box_or_is_counted_once():
    others = [(131, 31, 4, 4), (131, 61, 12, 12)]
    first, second = (picture(own, *others) for own in ((31, 41, 40, 30), (41, 51, 4, 4)))
    sparse = picture((151, 101, 60, 60), every=3)
    clustering = Clustering(replace(EXACT, min_area=200), 0)
    assert len(clustering.feed(proposals_of([first + sparse, first + sparse, second]))) == 2
    counts = {name.removeprefix("rejected_"): count for name, count in clustering.stats.items() if count}
    assert counts == {"min_spikes": 3, "min_area": 3, "min_density": 2, "wake": 1}


def test_the_score_grows_with_size_and_with_time():
    scores = cluster([picture((31, 41, 40, 30), (131, 41, 14, 10))] * 3)["score"].reshape(3, 2)
    assert (scores[:, 0] > scores[:, 1]).all()
    assert (np.diff(scores[:, 1]) > 0).all()


def test_a_crowded_frame_keeps_its_heaviest_pieces():
    specks = [(x, y, 6, 6) for x in range(1, 235, 12) for y in range(1, 120, 12)]
    boxes = cluster([picture(*specks, (101, 151, 30, 12))], replace(EXACT, min_spikes=1, max_objects=60))
    assert len(boxes) == 60
    assert (101, 151, 30, 12) in rectangles(boxes)


@pytest.mark.parametrize("share", [0.05, 0.45, 1])
@pytest.mark.parametrize("parameters", [{}, {"width": 101, "height": 67, "stride": 7, "bin_px": 3, "trim": 0.25}])
def test_any_proposals_give_boxes_on_the_sensor_however_they_are_chunked(share, parameters):
    config = preset(**parameters)
    _, proposals = random_proposals(config, share)
    boxes = Clustering(config, 0).feed(proposals)
    stepped = Clustering(config, 0)
    by_frame = [stepped.feed(proposals[proposals["frame"] == frame]) for frame in range(1, 41)]
    assert len(boxes) and np.array_equal(boxes, np.concatenate(by_frame))
    for start, size, pixels in (("x", "w", config.width), ("y", "h", config.height)):
        assert ((boxes[start] >= 0) & (boxes[size] > 0) & (boxes[start] + boxes[size] <= pixels)).all()
    assert ((boxes["score"] >= 0) & (boxes["score"] <= 1)).all()
