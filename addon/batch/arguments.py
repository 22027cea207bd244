"""The flags that both command lines share, made from the option declarations."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

from ..errors import UsageError
from ..model.jobs import SCENE_SUFFIXES
from ..settings import OPTIONS, SECTIONS, Settings
from ..settings.option import Option, suggestion
from ..version import VERSION


class Parser(argparse.ArgumentParser):
    """Raises UsageError for wrong usage."""

    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, "%(prog)s INPUT... -o DIR [options]", description, allow_abbrev=False,
                         epilog="Exit status: 0 all done, 1 a scene failed, 2 wrong usage.")
        self._negative_number_matcher = re.compile(r"-\.?\d")  # before Python 3.14, -1e3 is taken for a flag
        self.add_argument("inputs", nargs="*", type=_path, metavar="INPUT",
                          help=f"a scene ({', '.join(SCENE_SUFFIXES)}) or a folder of scenes")
        self.add_argument("-o", "--output", type=_path, metavar="DIR", help="the folder to write to")
        self.add_argument("--config", type=_path, metavar="FILE",
                          help="the settings file (default: the drawless.toml nearest to each scene)")
        self.add_argument("--version", action="version", version=f"Drawless {VERSION}")
        for title, options in SECTIONS.items():
            group = self.add_argument_group(title.lower())
            for name, option in options.items():
                # A flag that is not given stays out of the result, so that it overrides no weaker layer.
                group.add_argument(flag(name), default=argparse.SUPPRESS, help=_help(name), **_form(option))

    def read(self, argv: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """All arguments, and among them the settings that were given."""
        arguments, unknown = self.parse_known_intermixed_args(argv)
        if unknown:
            name = unknown[0].partition("=")[0]
            self.error(f"There is no option {name}.{suggestion(name, self._option_string_actions)}")
        if arguments.output is None:
            self.error("Name the output folder with -o DIR. --help lists the options.")
        if arguments.output.suffix.lower() in SCENE_SUFFIXES and not arguments.output.exists():
            self.error(f"-o takes a folder, and {arguments.output.name} looks like a file. --format picks the formats.")
        return arguments, {name: value for name, value in vars(arguments).items() if name in OPTIONS}

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def asks_to_view(argv: list[str]) -> bool:
    """Optimizing needs an output folder, so an input that is called `view` is not mistaken."""
    return argv[:1] == ["view"] and not any(each.startswith(("-o", "--output")) for each in argv)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def placeholder(option: Option) -> str:
    """What follows the flag."""
    return option.metavar or ("," if option.kind == "choices" else "|").join(option.choices)


def default_text(name: str) -> str:
    """Empty when the option is off or unset by default."""
    default = getattr(Settings(), name)
    if isinstance(default, tuple):
        return " ".join(map(str, default))
    return "on" if default is True else str(default or "")


def _help(name: str) -> str:
    option, default = OPTIONS[name], default_text(name)
    choices = "".join(f" {value}: {use}." for value, use in option.choices.items())
    return f"{option.help}.{choices}{f' Default: {default}.' if default else ''}".replace("%", "%%")


def _form(option: Option) -> dict[str, Any]:
    match option.kind:
        case "switch":
            return {"action": argparse.BooleanOptionalAction}
        case "vector":
            return {"action": "extend" if option.repeats else "store", "nargs": option.size,
                    "metavar": tuple(option.metavar.split())}
        case "texts" | "choices":
            return {"action": "append", "metavar": placeholder(option)}
        case _:
            return {"metavar": placeholder(option)}


def _path(text: str) -> Path:
    if not text:  # an unset shell variable, which would otherwise mean the current folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)
