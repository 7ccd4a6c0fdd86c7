import pytest

from snn_rpn_sim.difference import first_difference


@pytest.mark.parametrize(
    ("actual", "text"),
    [
        ([(1, 2), (3, 4)], None),
        ([(1, 2), (3, 5)], "on clock 20, item 1 differs in y: it is x 3, y 5, but the model gives x 3, y 4"),
        ([(1, 2)], "by clock 99, item 1 is nothing, but the model gives x 3, y 4"),
        ([(1, 2), (3, 4), (5, 6)], "on clock 30, item 2 is x 5, y 6, but the model gives nothing"),
    ],
)
def test_a_difference_names_its_fields_and_its_clock(actual, text):
    assert first_difference(actual, [(1, 2), (3, 4)], "xy", [10, 20, 30][: len(actual)], now=99) == text
