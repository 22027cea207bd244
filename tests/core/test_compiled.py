"""Where Numba's machine code is kept, and what a user is told while it is made."""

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
