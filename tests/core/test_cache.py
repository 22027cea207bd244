import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from drawless.cache import Cache, store
from drawless.cache.digests import digest
from drawless.core.lod.chains import Lod
from drawless.errors import UsageError
from drawless.model.progress import completed


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DRAWLESS_CACHE", str(tmp_path))
    monkeypatch.setenv("DRAWLESS_CACHE_SIZE", "2")
    return tmp_path / "results"


class Counted:
    def __init__(self):
        self.calls = 0

    def lod(self, count):
        self.calls += 1
        return Lod(0.5, np.arange(count))


def test_unlike_values_have_unlike_digests():
    numbers = np.arange(6, dtype=np.int32)
    values = [None, 0, 0.0, False, "0", b"0", "", (), [], {}, set(), ("a", "b"), ("ab",), (("a",), "b"), ("a", ("b",)),
              numbers, numbers.reshape(2, 3), numbers.reshape(2, 3).T, numbers.view(np.float32), numbers[:0],
              Lod(0, numbers), (0, numbers), {1: 2, 3: 4}, {3: 4, 1: 2}, np.float32(0), "\udc80"]
    assert len(set(map(digest, values))) == len(values)
    assert digest(numbers[::2]) == digest(np.array([0, 2, 4], np.int32))
    assert digest({"a", "b", 3}) == digest(frozenset((3, "b", "a")))


@pytest.mark.parametrize("value", [Counted(), print, np.array([None])])
def test_what_is_no_plain_data_is_refused(value):
    with pytest.raises(TypeError):
        digest([value])


def test_work_is_done_once_for_each_input(folder):
    counted = Counted()
    found = [Cache(True).function(counted.lod)(count) for count in (3, 3, 4)]
    assert counted.calls == 2
    assert [(each.error, each.corners.tolist()) for each in found[:2]] == [(0.5, [0, 1, 2])] * 2
    Cache(False).function(counted.lod)(3)
    assert counted.calls == 3


def test_work_that_is_stopped_keeps_nothing(folder):
    def counting(last):
        yield 0.5, "Counting"
        return last

    next(work := Cache(True).generator(counting)(7))
    work.close()
    assert not folder.exists()
    assert completed(Cache(True).generator(counting)(7)) == 7
    assert not list(Cache(True).generator(counting)(7))


@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-30] + bytes(30)])
def test_a_damaged_entry_is_made_again(folder, spoil):
    lod = Cache(True).function((counted := Counted()).lod)
    lod(50)
    [path] = folder.iterdir()
    path.write_bytes(spoil(path.read_bytes()))
    assert lod(50).corners.tolist() == lod(50).corners.tolist() == list(range(50))
    assert counted.calls == 2


def test_an_entry_cannot_call_a_function(folder):
    class Removal:
        def __reduce__(self):
            return os.remove, (str(folder / "precious"),)

    lod = Cache(True).function(Counted().lod)
    lod(2)
    [path], data = folder.iterdir(), pickle.dumps(Removal())
    path.write_bytes(store._checksum(path.stem, data) + data)
    (folder / "precious").touch()
    assert lod(2).corners.tolist() == [0, 1]
    assert (folder / "precious").exists()


def test_the_size_is_bounded_and_what_is_in_use_stays(folder):
    folder.mkdir()
    (folder / "notes.txt").touch()
    lod = Cache(True).function((counted := Counted()).lod)
    for count in range(20_000, 20_040):
        for path in folder.iterdir():  # the clock of a file system may be coarse
            os.utime(path, (0, path.stat().st_mtime - 1))
        lod(20_000), lod(count)
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 2e6
    assert counted.calls == 40
    assert (folder / "notes.txt").exists()


def test_runs_may_share_a_cache_that_is_too_small_for_them(folder):
    def run(seed):
        own, keys = store.Store(folder, 1e6), np.random.default_rng(seed).integers(20, size=200)
        for key in keys:
            if own.load(str(key)) is store.MISSING:
                own.save(str(key), np.full(10_000, key))
        return [(value == key).all() for key in keys if (value := own.load(str(key))) is not store.MISSING]

    with ThreadPoolExecutor(4) as pool:
        found = [is_right for each in pool.map(run, range(4)) for is_right in each]
    assert found and all(found)


def test_a_folder_that_cannot_be_written_costs_only_time(folder):
    folder.touch()
    assert len(Cache(True).function(Counted().lod)(3).corners) == 3


def test_a_size_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("DRAWLESS_CACHE_SIZE", "2 GB")
    with pytest.raises(UsageError, match="DRAWLESS_CACHE_SIZE cannot be '2 GB'"):
        Cache(True)
