"""The command line inside Blender."""

import contextlib
import sys
import traceback
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import bpy

from ..errors import DrawlessError
from ..formats.level_files import TEXTURES_SUFFIX
from ..model.jobs import Job, Result
from ..outputs import prepare_folder
from .arguments import Parser, asks_to_view
from .interrupts import MESSAGE, STATUS, catch_interrupts, interruptible
from .meter import Meter
from .planning import plan_jobs
from .planning.inputs import absolute
from .terminal import complain, leave, say, shown, silenced

SCRIPT = "blender -b [SCENE.blend] -P scripts/optimize.py --"


def main(argv: list[str], prog: str = SCRIPT) -> int:
    """Optimizes the open file and the inputs in `argv`, or views a level, and returns the exit status."""
    try:
        if asks_to_view(argv):
            from .viewing import view

            return view(argv[1:])
        results = _run_all(argv, prog)
    except DrawlessError as error:
        complain(str(error))
        return error.exit_status
    except SystemExit as stop:  # --help or --version
        return int(bool(stop.code))
    return int(any(result.status == "failed" for result in results))


def run_script() -> NoReturn:
    from .tuning import tune_process  # it uses the cache folder, which the extension does not

    tune_process()
    run_alone(sys.argv[sys.argv.index("--") + 1:] if "--" in sys.argv else [], SCRIPT)


def run_alone(argv: list[str], prog: str) -> NoReturn:
    """`main` for a Blender that was started for nothing else. No exception gets out: Blender would exit with 0."""
    status = 1
    try:
        catch_interrupts()
        status = main(argv, prog)
    except KeyboardInterrupt:
        status = STATUS
        complain(MESSAGE)
    except Exception:
        traceback.print_exc()
    finally:
        leave(status)


def _run_all(argv: list[str], prog: str) -> list[Result]:
    parser = Parser(prog, "Makes game levels cheap to draw.")
    parser.add_argument("--verbose", action="store_true", help="show what Blender and its importers print")
    arguments, values = parser.read(argv)
    opened = [Path(bpy.data.filepath)] if bpy.data.filepath else []
    jobs = plan_jobs(opened + arguments.inputs, arguments.output, values, arguments.config)
    folder = absolute(arguments.output)
    prepare_folder(folder)
    results = [_run(job, bool(opened) and job is jobs[0], arguments.verbose) for job in jobs]
    if len(results) > 1:
        from ..pages.index import write_index

        failed = sum(result.status == "failed" for result in results)
        say(f"{len(results) - failed} done, {failed} failed.\nReport: {shown(write_index(results, folder))}")
    return results


def _run(job: Job, is_open: bool, verbose: bool) -> Result:
    from ..pages.summary import advice_lines, summary
    from .job import run_job  # imported late: --help and wrong usage need no numpy

    with (interruptible(job.stem), Meter(may_redraw=not verbose) as meter,
          contextlib.nullcontext() if verbose else silenced()):
        result = run_job(job, is_open=is_open, working=meter.working)
    if result.status == "failed":
        complain(f"{shown(job.source)}: {result.error}")
        for line in advice_lines(result.report):
            say(line)
    else:
        say(f"{shown(job.source)}\n{summary(result.report)}\nWrote {_listed(result.outputs)}\n")
    return result


def _listed(paths: Sequence[Path]) -> str:
    """Names the files, but only counts the textures, of which a level may have hundreds."""
    textures = Counter(path.parent for path in paths if path.parent.name.endswith(TEXTURES_SUFFIX))
    return ", ".join([*(shown(path) for path in paths if textures[path.parent] < 2),
                      *(f"{count:,} files in {shown(folder)}" for folder, count in textures.items() if count > 1)])
