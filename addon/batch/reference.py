"""Writes the options as Markdown tables for the docs."""

from ..settings import SECTIONS
from ..settings.option import Option
from .arguments import default_text, flag, placeholder


def option_tables() -> str:
    lines = []
    for title, options in SECTIONS.items():
        if options:
            lines += ["", f"### {title}", "", "| Option | Default | What it does |", "|---|---|---|"]
            lines += (_row(name, option) for name, option in options.items())
    return "\n".join(lines) + "\n"


def _row(name: str, option: Option) -> str:
    usage = f"{flag(name)} {placeholder(option)}".strip()
    default = default_text(name) or {"switch": "off", "integer": "0", "number": "0"}.get(option.kind, "")
    choices = "".join(f"<br>`{value}`: {_escaped(use)}." for value, use in option.choices.items())
    cells = (f"`{usage}`", default, f"{_escaped(option.help)}.{choices}")
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _escaped(text: str) -> str:
    return text.replace("*", r"\*").replace("<", "&lt;")
