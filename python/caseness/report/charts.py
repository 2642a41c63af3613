"""Charts as inline SVG. A series has its own dashes and marker, so that colour is never the only cue.

A plotting library would take longer to import than the whole report takes to write.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from caseness.report.blocks import Figure
from caseness.report.words import is_number

WIDTH, HEIGHT = 360, 250
LEFT, RIGHT, TOP, BOTTOM = 54, 340, 10, 206
MARKERS = (
    "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
    "m-2.8-2.8h5.6v5.6h-5.6z",
    "m0-4l3.8 6.6h-7.6z",
    "m0-4l4 4l-4 4l-4-4z",
    "m0 4l3.8-6.6h-7.6z",
    "m-4-1.5h8v3h-8z",
)
Point = tuple[float, ...]  # x and y, and perhaps the two ends of y's interval


@dataclass
class Series:
    name: str  # without one, it is left out of the legend
    points: Sequence[Point]
    kind: str = "line"  # line, step, marked (a line with markers), dots, or guide (a grey line to compare with)
    style: int = 0  # its colour, dashes and marker


@dataclass
class Axis:
    title: str
    low: float | None = None  # by default, the data's
    high: float | None = None
    label: Callable[[float], str] = lambda value: f"{value:z,g}".replace("-", "\N{MINUS SIGN}")
    least_step: float = 0
    most_ticks: int = 6
    steps: Sequence[float] = ()  # between ticks; by default 1, 2 or 5 times a power of ten


def share_axis(title: str, high: float | None = 1) -> Axis:
    return Axis(title, 0, high, lambda value: f"{100 * value:g}%")


def whole_axis(title: str) -> Axis:
    return Axis(title, least_step=1, most_ticks=9)


class Scale:
    """From an axis's values to places on the page."""

    def __init__(self, axis: Axis, values: Sequence[float], start: float, end: float) -> None:
        low = min(values) if axis.low is None else axis.low
        high = max(values) if axis.high is None else axis.high
        high = high if high > low else low + 1
        rough = max((high - low) / axis.most_ticks, axis.least_step)
        power = 10 ** math.floor(math.log10(rough))
        sizes = [*axis.steps, *(size * power for size in (1, 2, 5, 10))]
        self.step = next(size for size in sizes if size >= rough * 0.999)
        is_loose = not axis.least_step
        self.low = math.floor(low / self.step) * self.step if axis.low is None and is_loose else low
        self.high = math.ceil(high / self.step) * self.step if axis.high is None and is_loose else high
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        first, last = math.ceil(self.low / self.step - 1e-9), math.floor(self.high / self.step + 1e-9)
        return [round(position * self.step, 10) for position in range(first, last + 1)]


def chart(title: str, series: Iterable[Series], x: Axis, y: Axis, note: str = "") -> Figure | None:
    """Nothing, if there is nothing to draw."""
    known = (Series(one.name, [*_known(one.points)], one.kind, one.style) for one in series)
    drawn = [one for one in known if one.points]
    if all(one.kind == "guide" for one in drawn):
        return None
    points = [point for one in drawn for point in one.points]
    across = Scale(x, [point[0] for point in points], LEFT, RIGHT)
    up = Scale(y, [value for point in points for value in point[1:]], BOTTOM, TOP)
    # A nested drawing clips whatever runs off the axes.
    box = (LEFT - 5, TOP - 5, RIGHT - LEFT + 10, BOTTOM - TOP + 10)
    shapes = [
        *_axes(x, y, across, up),
        '<svg x="{0}" y="{1}" width="{2}" height="{3}" viewBox="{0} {1} {2} {3}">'.format(*box),
        *(shapes_of(one, across, up) for one in reversed(drawn)),
        "</svg>",
    ]
    description = f"{title}: {y.title}, against {x.title}"
    return Figure(title, drawing(shapes, WIDTH, HEIGHT, description, "chart") + legend(drawn), note)


def drawing(shapes: Iterable[str], width: int, height: int, description: str, kind: str) -> Markup:
    """`shapes` are SVG, with any text in them escaped."""
    role = f'role="img" aria-label="{escape(description)}"' if description else 'aria-hidden="true"'
    return Markup(f'<svg class="{kind}" viewBox="0 0 {width} {height}" {role}>{"".join(shapes)}</svg>')


def label(text: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def shapes_of(series: Series, across: Callable[[float], float], up: Callable[[float], float]) -> str:
    places = [(across(x), *map(up, ys)) for x, *ys in series.points]
    ranges = [place for place in places if len(place) == 4]
    paths = {}
    if ranges and series.kind in ("line", "step"):
        edge = [(x, low) for x, _, low, _ in ranges] + [(x, high) for x, _, _, high in reversed(ranges)]
        paths["band"] = "M" + "L".join(f"{x} {y}" for x, y in edge) + "z"
    elif ranges:
        paths["whisker"] = "".join(f"M{x} {low}V{high}" for x, _, low, high in ranges)
    if series.kind != "dots":
        (x, y, *_), *rest = places
        move = "H{}V{}" if series.kind == "step" else "L{} {}"
        paths["line"] = f"M{x} {y}" + "".join(move.format(*place) for place in rest)
    if series.kind in ("dots", "marked") or len(places) == 1:
        paths["marker"] = "".join(f"M{x} {y}{MARKERS[series.style % len(MARKERS)]}" for x, y, *_ in places)
    shapes = "".join(f'<path class="{name}" d="{path}"/>' for name, path in paths.items())
    return f'<g class="s{series.style % len(MARKERS)}{" guide" * (series.kind == "guide")}">{shapes}</g>'


def legend(series: Iterable[Series]) -> Markup:
    def key(one: Series) -> Markup:
        line = (
            [] if one.kind == "dots" else [Series("", [(0, 6), (30, 6)], one.kind.replace("marked", "line"), one.style)]
        )
        marker = [Series("", [(15, 6)], "dots", one.style)] if one.kind in ("dots", "marked") else []
        return drawing((shapes_of(part, float, float) for part in line + marker), 30, 12, "", "key")

    items = Markup().join(Markup("<li>{}{}</li>").format(key(one), one.name) for one in series if one.name)
    return Markup('<ul class="legend">{}</ul>').format(items) if items else items


def bars(estimates: Sequence[Sequence[float | None]], reference: float, is_ratio: bool = False) -> list[Markup]:
    """For a table's column: each value and its interval, on one scale, with a line at the reference."""

    def scaled(value: float) -> float:
        return math.log(min(max(value, 0.01), 100)) if is_ratio else value

    rows = [[scaled(value) for value in row if value is not None and is_number(value)] for row in estimates]
    values = [scaled(reference), *(value for row in rows for value in row)]
    across = Scale(Axis("", min(values), max(values)), values, 5, 125)

    def bar(row: list[float]) -> Markup:
        shapes = [f'<path class="axis" d="M{across(scaled(reference))} 0v18"/>']
        shapes += [f'<path class="line" d="M{across(row[1])} 9H{across(row[2])}"/>'] if len(row) == 3 else []
        shapes += [f'<path class="marker" d="M{across(row[0])} 9{MARKERS[0]}"/>'] if row else []
        return drawing(shapes, 130, 18, "", "bar s0")

    return [bar(row) for row in rows]


def _known(points: Iterable[Point]) -> Iterator[Point]:
    for point in points:
        if is_number(point[0]) and is_number(point[1]):
            yield point if all(map(is_number, point)) else point[:2]


def _axes(x: Axis, y: Axis, across: Scale, up: Scale) -> Iterator[str]:
    yield '<path class="grid" d="' + "".join(f"M{LEFT} {up(tick)}H{RIGHT}" for tick in up.ticks()) + '"/>'
    notches = "".join(f"M{across(tick)} {BOTTOM}v4" for tick in across.ticks())
    yield f'<path class="axis" d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}{notches}"/>'
    yield from (label(y.label(tick), LEFT - 6, up(tick) + 4, "end") for tick in up.ticks())
    yield from (label(x.label(tick), across(tick), BOTTOM + 17) for tick in across.ticks())
    yield label(x.title, (LEFT + RIGHT) / 2, HEIGHT - 7)
    yield f'<g transform="rotate(-90)">{label(y.title, -(TOP + BOTTOM) / 2, 12)}</g>'
