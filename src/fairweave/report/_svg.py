"""Charts as inline SVG. `Markup.format` escapes all text. Their look is in templates/page.css."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from markupsafe import Markup

from fairweave.report._chart import Axis, Chart, Series, SquareMap
from fairweave.report._formatting import printable
from fairweave.report._ticks import Tick, place_on, ticks

# The picture and the frame of the axes in it, in SVG's units, which count down from the top left.
WIDTH = 380
HEIGHT = 280
LEFT = 62
RIGHT = 366
TOP = 10
BOTTOM = 234
MOST_STEPS_ACROSS = 10
MOST_STEPS_UP = 7
CHARACTER_WIDTH = 8
MOST_MARKERS = 30  # On a line. More would run into each other.

Point = tuple[float, float]


def svg(chart: Chart | SquareMap, *, alt: str) -> Markup:
    """Draw a chart, with a text for those who cannot see it."""
    elements = _square_map(chart) if isinstance(chart, SquareMap) else _chart(chart)
    picture = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">\n{}\n</svg>')
    return picture.format(WIDTH, HEIGHT, printable(alt), Markup("\n").join(elements))


def _square_map(grid: SquareMap) -> Iterator[Markup]:
    width = WIDTH / grid.side
    height = HEIGHT / grid.side
    yield _element("rect", class_="ground", width=WIDTH, height=HEIGHT)
    for square in grid.squares:
        x = square.x * width
        y = HEIGHT - (square.y + 1) * height
        yield _element(
            "rect", class_="square", x=x, y=y, width=width, height=height, fill=square.color
        )
        if square.text:
            size = min(14.0, 0.75 * height)
            yield _text(square.text, "inside", x + width / 2, y + height / 2, font_size=size)


def _chart(chart: Chart) -> Iterator[Markup]:
    for tick in ticks(chart.y, MOST_STEPS_UP):
        y = _down(tick.place)
        yield _path([(LEFT, y), (RIGHT, y)], class_="rule")
        yield _text(tick.label, "beside", LEFT - 7, y)
    for tick in _ticks_side_by_side(chart.x):
        x = _across(tick.place)
        yield _path([(x, BOTTOM), (x, BOTTOM + 4)], class_="axis")
        yield _text(tick.label, "", x, BOTTOM + 14)
    yield _path([(LEFT, BOTTOM), (RIGHT, BOTTOM)], class_="axis")
    yield _text(chart.x.label, "", _across(0.5), HEIGHT - 11)
    yield _text(chart.y.label, "", -_down(0.5), 8, transform="rotate(-90)")
    if chart.reference is not None:
        y = _down(place_on(chart.y, chart.reference))
        yield _path([(LEFT, y), (RIGHT, y)], class_="reference")
    for series in chart.series:
        draw = _histogram if series.style in ("steps", "dashed steps") else _points
        yield from draw(series, chart)


def _ticks_side_by_side(axis: Axis) -> list[Tick]:
    """Return as many ticks as leave room between their labels."""
    for most_steps in range(MOST_STEPS_ACROSS, 1, -1):
        found = ticks(axis, most_steps)
        widest = max((len(tick.label) for tick in found), default=0)
        if len(found) * (widest + 1.5) * CHARACTER_WIDTH <= RIGHT - LEFT:
            break
    return found


def _histogram(series: Series, chart: Chart) -> Iterator[Markup]:
    edges = [edge for edge in series.x if edge is not None]
    corners = [(edges[0], 0.0)]
    for (start, end), height in zip(pairwise(edges), series.y, strict=True):
        corners += [(start, height or 0.0), (end, height or 0.0)]
    corners.append((edges[-1], 0.0))
    outline = [_position(chart, corner) for corner in corners]
    yield _path(outline, class_=series.style, stroke=series.color, fill=series.color)


def _points(series: Series, chart: Chart) -> Iterator[Markup]:
    is_joined = series.style in ("line", "dashed")
    positions = [
        None if x is None or y is None else _position(chart, (x, y))
        for x, y in zip(series.x, series.y, strict=True)
    ]
    for _, neighbors in groupby(positions, key=bool):
        run = list(filter(None, neighbors))
        if is_joined and len(run) > 1:
            yield _path(run, class_=f"joined {series.style}", stroke=series.color)
        if not is_joined or len(run) <= MOST_MARKERS:
            yield from (_marker(series, *point) for point in run)


def _marker(series: Series, x: float, y: float) -> Markup:
    if series.style == "ring":
        return _element("circle", class_="ring", cx=x, cy=y, r=9, stroke=series.color)
    if series.style == "line":
        return _element("circle", cx=x, cy=y, r=3.2, fill=series.color)
    side = 10 if series.style == "square" else 6
    left = x - side / 2
    top = y - side / 2
    return _element("rect", x=left, y=top, width=side, height=side, fill=series.color)


def _position(chart: Chart, point: Point) -> Point:
    return _across(place_on(chart.x, point[0])), _down(place_on(chart.y, point[1]))


def _across(place: float) -> float:
    return LEFT + place * (RIGHT - LEFT)


def _down(place: float) -> float:
    return BOTTOM - place * (BOTTOM - TOP)


def _path(points: list[Point], **attributes: str) -> Markup:
    return _element("path", d="M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points), **attributes)


def _text(text: str, kind: str, x: float, y: float, **attributes: str | float) -> Markup:
    """Return a text whose middle is at (x, y), or its end if the `kind` is "beside"."""
    return _element("text", printable(text), class_=kind, x=x, y=y, **attributes)


def _element(tag: str, content: str = "", **attributes: str | float) -> Markup:
    """Return an element. The attribute `font_size` is written font-size, and `class_` class."""
    written = Markup("").join(
        Markup(' {}="{}"').format(
            name.rstrip("_").replace("_", "-"),
            value if isinstance(value, str) else f"{round(value, 1):g}",
        )
        for name, value in attributes.items()
        if value != ""
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, written, content)
