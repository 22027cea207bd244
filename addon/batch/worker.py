"""Inside Blender or a plain Python: takes jobs from standard input, one a line, and answers each on standard output."""

import json
import os
import queue
import sys
import threading
from typing import NoReturn

from .. import codec
from ..errors import DrawlessError
from ..model.jobs import Job
from .job import run_job
from .planning.stamps import code_digest
from .process import CODEC_MARK, REPLY_MARK
from .terminal import leave

_IDLE_SECONDS = 600  # on a cluster, nobody stops the Blenders of a client that was killed


def serve() -> NoReturn:
    code = code_digest()
    jobs: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()
    with open(os.dup(1), "w", encoding="ascii") as replies:
        def ask_for_codec(*which: str) -> None:
            print(f"\n{CODEC_MARK}{' '.join(which)}", file=replies, flush=True)
            if failure := json.loads(jobs.get()):
                raise DrawlessError(failure)

        codec.fetcher = ask_for_codec
        while True:
            try:
                job = Job.from_json(jobs.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                leave(0)
            result = run_job(job, code=code)
            sys.stdout.flush()
            print(f"\n{REPLY_MARK}{result.to_json()}", file=replies, flush=True)


def _listen(jobs: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        jobs.put(line)
    os._exit(1)  # the runner is gone, and its job may be given to another worker: write nothing more
