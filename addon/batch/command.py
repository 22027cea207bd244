"""The `drawless` command."""

import logging
import signal
import sys
import time
from typing import NoReturn

from ..errors import DrawlessError
from ..pages.index import write_index
from . import display
from .arguments import Parser, asks_to_view
from .meter import Meter
from .planning.inputs import absolute
from .runner import JOBS, TIMEOUT, run
from .terminal import complain, leave, on_interrupt, say, shown
from .tuning import tune_process


def program() -> NoReturn:
    """`main` as the whole process, which ends without freeing the level."""
    tune_process()
    leave(main())


def main(argv: list[str] | None = None) -> int:
    """Returns the exit status."""
    on_interrupt(signal.default_int_handler)
    logging.disable()  # Dask logs tracebacks for failures that are reported here in a sentence
    argv = sys.argv[1:] if argv is None else argv
    try:
        if asks_to_view(argv):
            from .viewing import view

            return view(argv[1:])
        return _run(argv)
    except DrawlessError as error:
        complain(str(error))
        return error.exit_status
    except KeyboardInterrupt:
        complain("Interrupted. Run the same command again to go on.")
        return 130


def _run(argv: list[str]) -> int:
    started = time.perf_counter()
    parser = Parser("drawless", "Makes game levels cheap to draw, several at a time. "
                                "`drawless view LEVEL.glb` opens a result in the browser.")
    parser.add_argument("-j", "--jobs", metavar=JOBS.metavar, help=JOBS.help)
    parser.add_argument("--timeout", default=0, metavar=TIMEOUT.metavar, help=TIMEOUT.help)
    parser.add_argument("--force", action="store_true", help="redo scenes that have not changed")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the jobs to this Dask scheduler")
    arguments, values = parser.read(argv)
    with Meter() as meter:
        results = run(
            arguments.inputs, arguments.output, jobs=arguments.jobs, timeout=arguments.timeout, force=arguments.force,
            scheduler=arguments.scheduler, config=arguments.config, progress=meter.finished, working=meter.working,
            **values)
    say(f"\n{display.costs(results)}{display.table(results)}\n")
    failures = [result for result in results if result.status == "failed"]
    for result in failures:
        complain(f"{shown(result.job.source)}: {result.error}")
    say(display.totals(results, time.perf_counter() - started))
    say(f"Report: {shown(write_index(results, absolute(arguments.output)))}")
    return 1 if failures else 0
