"""HTML in which a plain string is always text: only these functions make markup."""

import html
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

GENERATOR = '<meta name="generator" content="Drawless">'
# No script runs and nothing is fetched, whatever a name holds.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class Markup(str):
    """Escaped already."""


def escaped(content: object) -> str:
    if isinstance(content, Markup):
        return content
    return html.escape(INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], str(content)))


def joined(*contents: object) -> Markup:
    return Markup("".join(map(escaped, contents)))


def tag(name: str, *contents: object, css: str = "", **attributes: str) -> Markup:
    written = "".join(f' {key}="{escaped(value)}"' for key, value in {"class": css, **attributes}.items() if value)
    return Markup(f"<{name}{written}>" + ("" if name == "img" else f"{joined(*contents)}</{name}>"))


def number(value: float) -> Markup:
    return tag("span", f"{value:,}" if isinstance(value, int) else f"{value:,.4g}", css="number")


def table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings))) if headings else ""
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body), css="scrolls")


def names(items: Iterable[object]) -> Markup:
    return tag("ul", Markup("".join(f"<li>{escaped(item)}</li>" for item in items)), css="names")  # there may be many


def folded(summary: object, *contents: object) -> Markup:
    """Closed at first. A browser does not lay out what is inside, so it may be long."""
    return tag("details", tag("summary", summary), *contents)


def section(title: str, *contents: object) -> Markup:
    return tag("section", tag("h2", title), *contents)


def document(title: str, *contents: object) -> str:
    style = Path(__file__).with_name("style.css").read_text("utf-8")
    return (f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">{GENERATOR}\n'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'{tag("title", title, " · Drawless")}\n<style>{style}</style></head>\n'
            f'{tag("body", tag("main", *contents))}</html>\n')
