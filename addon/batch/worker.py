"""Inside Blender or a plain Python: takes jobs from standard input, one a line, and answers each on standard output."""

import json
import os
import queue
import sys
import threading
from typing import NoReturn

from .. import libraries
from ..errors import DrawlessError
from ..model.jobs import Job
from ..version import code_digest
from .process import LIBRARY_MARK, PROGRESS_MARK, REPLY_MARK
from .terminal import leave
from .tuning import tune_process

_IDLE_SECONDS = 600  # on a cluster, nobody stops the Blenders of a client that was killed


def serve() -> NoReturn:
    tune_process()
    from .job import run_job  # with numpy

    code = code_digest()
    jobs: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()
    with open(os.dup(1), "w", encoding="ascii") as replies:
        def tell(mark: str, text: str) -> None:
            print(f"\n{mark}{text}", file=replies, flush=True)

        def ask_for_library(*which: str) -> None:
            tell(LIBRARY_MARK, " ".join(which))
            if failure := json.loads(jobs.get()):
                raise DrawlessError(failure)

        libraries.installer = ask_for_library
        while True:
            try:
                job = Job.from_json(jobs.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                leave(0)
            result = run_job(job, code=code, working=lambda _, *progress: tell(PROGRESS_MARK, json.dumps(progress)))
            sys.stdout.flush()
            tell(REPLY_MARK, result.to_json())


def _listen(jobs: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        jobs.put(line)
    os._exit(1)  # the runner is gone, and its job may be given to another worker: write nothing more
