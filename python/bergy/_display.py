"""Rows and tables for a terminal and a notebook."""

import html
from collections.abc import Iterable, Mapping, Sequence

from bergy import _native

PREVIEW_ROWS = 10
_LONGEST_CELL = 60


class Preview:
    """The first rows of a stream, which can still be read afterwards."""

    def __init__(self, stream: _native.Stream) -> None:
        rows = stream.head(PREVIEW_ROWS + 1).reader().next_rows(PREVIEW_ROWS + 1)
        self._names = stream.names()
        self._rows = [[_cell(value) for value in row] for row in rows[:PREVIEW_ROWS]]
        self._footer = (
            f"the first {PREVIEW_ROWS} rows" if len(rows) > PREVIEW_ROWS else count_of(len(rows), "row")
        )

    def to_text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self._names, *self._rows, strict=True)]
        lines = [self._names, ["-" * width for width in widths], *self._rows]
        return "\n".join(
            [*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), f"({self._footer})"]
        )

    def to_html(self, types: Sequence[str] = ()) -> str:
        head = _html_row("th", self._names) + (_html_row("td", types, "opacity: 0.6") if types else "")
        body = "".join(_html_row("td", row) for row in self._rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><small>{self._footer}</small>"


def facts_html(title: str, facts: Mapping[str, object]) -> str:
    lines = "".join(
        f"<br><small>{name}:</small> {html.escape(str(fact))}" for name, fact in facts.items() if fact
    )
    return f"<p><strong>{html.escape(title)}</strong>{lines}</p>"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _cell(value: object) -> str:
    text = "NULL" if value is None else str(value)
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"


def _html_row(tag: str, cells: Iterable[str], style: str = "") -> str:
    start = f'<tr style="{style}">' if style else "<tr>"
    return start + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
