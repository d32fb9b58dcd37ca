from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fairweave.report import Axis, Chart, Series, Square, SquareMap
from fairweave.report._svg import BOTTOM, LEFT, RIGHT, TOP, svg
from fairweave.report._ticks import ticks

MARKUP = '</svg><script>alert("x")</script>&'
FINITE = st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)


def drawn(chart):
    return ElementTree.fromstring(svg(chart, alt=MARKUP))


def test_text_stays_text():
    series = Series(MARKUP, [0, 1], [0, 1], MARKUP)
    chart = Chart(Axis(MARKUP, 0, 1), Axis(MARKUP, 0, 1), [series])
    for picture in drawn(chart), drawn(SquareMap(2, [Square(0, 1, MARKUP, MARKUP)])):
        assert picture.get("aria-label") == MARKUP
        assert MARKUP in picture.itertext()
        assert {element.tag for element in picture} <= {"text", "path", "rect", "circle"}


def test_points_lie_where_the_axes_put_them_and_a_missing_one_breaks_the_line():
    series = Series("", [10, 15, 17, 20], [0, 0.5, None, 1], "red")
    picture = drawn(Chart(Axis("", 10, 20), Axis("", 0, 1, "percent"), [series]))
    markers = [(float(each.get("cx")), float(each.get("cy"))) for each in picture.iter("circle")]
    assert markers == [(LEFT, BOTTOM), ((LEFT + RIGHT) / 2, (TOP + BOTTOM) / 2), (RIGHT, TOP)]
    (line,) = picture.findall("path[@stroke='red']")
    assert line.get("d").count("L") == 1
    heights = {text.text: float(text.get("y")) for text in picture.iter("text")}
    assert (heights["0%"], heights["100%"]) == (BOTTOM, TOP)


@given(FINITE, FINITE)
def test_ticks_are_labelled_by_their_places(first, second):
    low, high = sorted([Decimal(first), Decimal(second)])
    assume(high - low > abs(high) / 10**12)
    found = ticks(Axis("", float(low), float(high)), 7)
    assert 2 <= len(found) <= 8
    for place, label in found:
        value = Decimal(label.replace(",", ""))
        assert float((value - low) / (high - low)) == pytest.approx(place, abs=1e-6)
        assert -1e-3 <= place <= 1 + 1e-3


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        (Axis("", 0.5, 2.5, "integer"), ["1", "2"]),
        (Axis("", np.float32(3), np.int64(3)), ["3.0"]),
        (Axis("", -1000, 2500), ["-1,000", "0", "1,000", "2,000"]),
        (Axis("", 0, 3e300), ["0", "1e+300", "2e+300", "3e+300"]),
    ],
)
def test_labels(axis, labels):
    assert [tick.label for tick in ticks(axis, 5)] == labels
