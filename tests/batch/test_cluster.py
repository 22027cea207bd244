import json
import re
import socket
import sys

import pytest

from drawless.batch import DrawlessError, run

distributed = pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def start_scheduler(studio):
    contact = studio.folder / "scheduler.json"
    studio.environment["DASK_LOGGING__DISTRIBUTED"] = "error"
    studio.start(sys.executable, "-m", "dask", "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", contact)
    return json.loads(studio.wait_for(lambda: contact.exists() and contact.read_text()))["address"]


def start_worker(studio, address):
    return studio.start(sys.executable, "-m", "dask", "worker", address, *LOOPBACK, "--nthreads", "1", "--no-nanny")


def test_every_output_arrives_although_a_worker_is_killed(studio):
    studio.stalling_scene("interrupted.obj")
    for number in range(6):
        studio.scene(f"{number}.obj")
    address = start_scheduler(studio)
    doomed = start_worker(studio, address)
    batch = studio.start_batch("--scheduler", address)
    studio.wait_until_stalled()
    start_worker(studio, address)  # only now, so that it is known which of the two is in the middle of a job
    studio.wait_for(lambda: len(studio.workers()) == 2)
    doomed.kill()
    doomed.wait()
    studio.end_stall()
    status, text = studio.finish(batch)
    assert status == 0, text
    assert len(studio.written()) == 7 and studio.written(".*") == []
    studio.wait_until_workers_are_gone()


def test_a_scheduler_that_does_not_answer_is_one_error(studio, monkeypatch):
    monkeypatch.setattr("drawless.batch.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(DrawlessError, match="No Dask scheduler answers"):
            run(studio.scene("a.obj"), studio.out, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_a_worker_with_no_blender_is_named_and_the_other_does_the_scenes(studio):
    for number in range(6):
        studio.scene(f"{number}.obj")
    address = start_scheduler(studio)
    good = studio.environment
    studio.environment = good | {"BLENDER": "nowhere"}
    start_worker(studio, address)
    studio.environment = good
    batch = studio.start_batch("--scheduler", address)
    assert re.match(r"Warning: The Dask worker tcp://127.0.0.1:\d+ .*BLENDER names nowhere", batch.stdout.readline())
    start_worker(studio, address)
    status, text = studio.finish(batch)
    assert status == 0 and "Warning:" not in text, text
    assert len(studio.written()) == 6


def test_a_cluster_with_no_blender_at_all_is_one_error(studio, monkeypatch):
    address = start_scheduler(studio)
    studio.environment["BLENDER"] = "nowhere"
    start_worker(studio, address)
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(1)
    monkeypatch.setattr("drawless.batch.cluster._LATE_WORKER_SECONDS", 0)
    with pytest.raises(DrawlessError, match=r"No Dask worker can.*BLENDER names nowhere"):
        run(studio.scene("a.obj"), studio.out, scheduler=address)
