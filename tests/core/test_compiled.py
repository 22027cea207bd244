"""Where Numba's machine code is kept, and what a user is told while it is made."""

import os
import runpy

from drawless.core import compiled


def test_a_kernel_is_announced_until_it_is_in_the_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "own_folder", lambda _: tmp_path / "cache")
    (source := tmp_path / "addon" / "kernels.py").parent.mkdir()
    source.write_text("@compiled\ndef twice(number):\n    return 2 * number\n")
    scope = runpy.run_path(str(source), {"compiled": compiled.compiled}, "kernels")
    work = scope["twice"].__wrapped__
    assert compiled.noting_compilation("Looking", work).startswith("Compiling for first use")
    assert scope["twice"](2) == 4
    assert compiled.noting_compilation("Looking", work) == "Looking"
    assert list(source.parent.iterdir()) == [source]


def test_a_kernel_follows_an_edit_to_one_that_it_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "own_folder", lambda _: tmp_path / "cache")
    (outer := tmp_path / "outer.py").write_text("@compiled\ndef outer():\n    return inner()\n")
    for number in (1, 2):
        (inner := tmp_path / "inner.py").write_text(f"@compiled\ndef inner():\n    return {number}\n")
        os.utime(inner, (number, number))
        scope = {"compiled": compiled.compiled, "__name__": __name__}
        for path in (inner, outer):
            exec(compile(path.read_text(), path, "exec"), scope := scope | {"__file__": str(path)})
        assert scope["outer"]() == number
