"""./dev python -m bench.chart: draws docs/performance.svg from the tables in docs/performance.md."""

import html
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"
CHART = PAGE.with_suffix(".svg")
TIMES = "\N{MULTIPLICATION SIGN}"
RATIO = re.compile(rf"([\d.]+){TIMES}")

WIDTH, ROW_HEIGHT, TOP = 900, 17, 56
PARITY_X, PIXELS_PER_DECADE = 430, 150


@dataclass(frozen=True)
class Bar:
    label: str
    speed_up: float
    goal: float

    @property
    def is_missed(self) -> bool:
        return self.speed_up < self.goal


def bars_in(page: str) -> Iterator[Bar]:
    """The rows that name a benchmark and have a goal. In the first table, the first run counts."""
    for line in page.replace("`", "").splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if len(cells) != 6 or not (goal := RATIO.match(cells[5])):
            continue
        is_everyday = TIMES in cells[3]
        peer, ratio = (cells[2], cells[3]) if is_everyday else (cells[3], cells[4])
        label = cells[1] if is_everyday else cells[0]
        yield Bar(f"{label}: {peer.partition(':')[0]}", float(RATIO.findall(ratio)[0]), float(goal[1]))


def draw(bars: list[Bar]) -> str:
    height = TOP + len(bars) * ROW_HEIGHT + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        '<text x="10" y="20" font-size="14">How many times better bergy is. A tick marks the goal; orange misses it.</text>',
    ]
    for ratio in (1, 10, 100):
        lines.append(f'<path d="M{_x(ratio)} {TOP - 6}V{height - 6}" stroke="#ccc"/>')
        lines.append(
            f'<text x="{_x(ratio)}" y="{TOP - 10}" text-anchor="middle">{ratio}\N{MULTIPLICATION SIGN}</text>'
        )
    for index, bar in enumerate(bars):
        lines += _shapes_of(bar, TOP + index * ROW_HEIGHT)
    return "\n".join([*lines, "</svg>\n"])


def _shapes_of(bar: Bar, y: int) -> Iterator[str]:
    left, right = sorted((PARITY_X, _x(bar.speed_up)))
    colour = "#d9730d" if bar.is_missed else "#2a72b5"
    yield f'<text x="{_x(0.4)}" y="{y + 10}" text-anchor="end">{html.escape(bar.label)}</text>'
    yield f'<rect x="{left}" y="{y}" width="{max(right - left, 1)}" height="12" fill="{colour}"/>'
    yield f'<path d="M{_x(bar.goal)} {y - 1}v14" stroke="black" stroke-width="2"/>'
    yield f'<text x="{max(right, _x(bar.goal)) + 6}" y="{y + 10}">{bar.speed_up:g}</text>'


def _x(ratio: float) -> int:
    return round(PARITY_X + math.log10(ratio) * PIXELS_PER_DECADE)


if __name__ == "__main__":
    CHART.write_text(draw(list(bars_in(PAGE.read_text()))))
