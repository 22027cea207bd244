"""Runs lint, the layer check, types and tests. What they need is installed into .venv the first time."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
PIP_INSTALL = (PYTHON, "-m", "pip", "install", "--quiet")
ENGINE_TESTS = "tests/external"  # they take longest, and so run beside the others
EXPORT_TESTS = ("tests/export", "tests/test_merged_geometry.py", "tests/test_random_scenes.py")


@dataclass(frozen=True)
class Check:
    name: str
    command: Sequence[str]
    blender: str = ""
    results: Path | None = None  # pytest's JUnit file
    exporters: str = ""  # a folder of add-ons to use in place of Blender's own

    def run(self, scratch: Path) -> tuple[bool, str]:
        environment = os.environ | {
            "BLENDER": self.blender,
            "DRAWLESS_EXPORTERS": self.exporters,
            "BLENDER_USER_RESOURCES": tempfile.mkdtemp(dir=scratch),  # tests leave the user's preferences alone
            "MESA_SHADER_CACHE_DISABLE": "true",  # different Mesas that share the cache crash each other
            "PYTHONWARNINGS": "ignore:config.inicfg",  # pytest-blender's use of pytest
        }
        answer = subprocess.run(self.command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        if self.results and not tests_run(self.results):
            return False, f"{answer.stdout}\nNo test ran."
        return answer.returncode == 0, answer.stdout


def tests_run(results: Path) -> int:
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
    return sum(case.find("skipped") is None for case in cases)


def install_once(stamp: Path, recipe: Path, *commands: Sequence[str]) -> None:
    """Runs the commands, unless they ran for this very recipe."""
    digest = hashlib.sha256(recipe.read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Installing into {stamp.parent}", flush=True)
        for command in commands:
            subprocess.run(command, cwd=recipe.parent, check=True)
        stamp.write_text(digest)


def install_tools() -> None:
    install_once(VENV / "installed", ROOT / "pyproject.toml",
                 (sys.executable, "-m", "venv", str(VENV)), (*PIP_INSTALL, "--editable", ".[dev]"))
    external = ROOT / "tests" / "external"
    if "NODE_MODULES" not in os.environ and (npm := shutil.which("npm")):
        install_once(external / "node_modules" / ".installed", external / "package.json",
                     (npm, "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"))


def pytest_for(blender: str) -> list[str]:
    """Blender's arguments that let it import pytest and Hypothesis. Official builds ship neither."""
    from addon.library_fetching import PLATFORM, install, wheel
    from addon.library_table import LIBRARIES, NPM_PACKAGES

    question = ("import sys, importlib.util as u; "
                "print('PYTHON', '%d.%d' % sys.version_info[:2], all(map(u.find_spec, ('pytest', 'hypothesis'))))")
    answer = subprocess.run([blender, "-b", "--factory-startup", "--python-expr", question],
                            capture_output=True, text=True, errors="replace", check=True)
    version, has_both = answer.stdout.partition("PYTHON")[2].split()[:2]
    for module in LIBRARIES:  # the tests in Blender take them from the cache
        install(module, version, PLATFORM)
        wheel(module, version, PLATFORM)
    for name in NPM_PACKAGES:
        install(name, version, PLATFORM)
    if has_both == "True":
        return []
    folder = VENV / f"blender-python{version}"
    install_once(folder / "installed", ROOT / "pyproject.toml", (
        *PIP_INSTALL, "--upgrade", "--target", str(folder), "--python-version", version, "--only-binary", ":all:",
        "pytest<10", "hypothesis"))
    return ["--python-expr", f"import sys; sys.path.insert(0, {str(folder)!r})"]


def other_exporters() -> list[str]:
    """The folders of the oldest and the newest."""
    return subprocess.run([PYTHON, ROOT / "scripts" / "exporters.py"], stdout=subprocess.PIPE, text=True,
                          check=True).stdout.splitlines()


def checks(blenders: list[str], exporters: list[str], pytest_options: list[str], scratch: Path) -> list[Check]:
    def tests(name: str, blender: str, *options: str, add_ons: str = "") -> Check:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        results = folder / "results.xml"
        return Check(name, (PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--junitxml={results}",
                            f"--basetemp={folder / 'files'}", *pytest_options, *options), blender, results, add_ons)

    def inside(blender: str) -> list[str]:
        return ["--blender-executable", blender, "--", "--factory-startup", "--python-exit-code", "1",
                *pytest_for(blender)]

    return [
        Check("lint", (PYTHON, "-m", "ruff", "check", "--output-format", "concise")),
        Check("layers", (str(Path(PYTHON).with_name("lint-imports")), "--no-cache")),
        Check("types", (PYTHON, "-m", "mypy")),
        tests("tests outside Blender", blenders[-1], "-p", "no:pytest-blender", f"--ignore={ENGINE_TESTS}"),
        tests("tests in engines", blenders[-1], "-p", "no:pytest-blender", ENGINE_TESTS),
        *(tests(f"tests in {blender}", blender, *inside(blender)) for blender in blenders),
        *(tests(f"tests with {Path(folder).name}", blender, *EXPORT_TESTS, *inside(blender), add_ons=folder)
          for folder, blender in zip(exporters, (blenders[0], blenders[-1]))),
    ]


def run_side_by_side(pending: list[Check], scratch: Path) -> int:
    print(f"Running {', '.join(check.name for check in pending)}", flush=True)
    failed = []
    with ThreadPoolExecutor(len(pending)) as pool:
        names = {pool.submit(check.run, scratch): check.name for check in pending}
        for future in as_completed(names):
            passed, output = future.result()
            print(f"\n== {names[future]}\n{output.strip()}", flush=True)
            if not passed:
                failed.append(names[future])
    print(f"\nFailed: {', '.join(failed)}" if failed else "\nLint, types and tests are in order.")
    return 1 if failed else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to pytest.", allow_abbrev=False)
    parser.add_argument("--blender", action="append", type=os.path.abspath, metavar="PATH",
                        help="test in this Blender, not in the one that is found; repeat it for several")
    parser.add_argument("--exporters", action="store_true",
                        help="also run the export tests with the exporters of the oldest bpy wheel in the first "
                             "Blender, and of the newest in the last; this downloads 950 MB once")
    options, pytest_options = parser.parse_known_args()

    sys.path.insert(0, str(ROOT))
    from any_blender import any_blender

    from addon.errors import DrawlessError

    try:
        blenders = options.blender or any_blender()
        install_tools()
        exporters = other_exporters() if options.exporters else []
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return run_side_by_side(checks(blenders, exporters, pytest_options, Path(scratch)), Path(scratch))
    except (DrawlessError, OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
