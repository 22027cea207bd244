import pytest

from drawless.batch.arguments import Parser, flag
from drawless.errors import UsageError
from drawless.settings import OPTIONS, read_values


def read(line):
    arguments, values = Parser("drawless", "").read(line.split())
    return [str(path) for path in arguments.inputs], read_values(values)


def test_only_the_flags_that_were_given_become_settings():
    assert read("a -o out") == (["a"], {})
    assert read("a -o out --no-merge-transparent") == (["a"], {"merge_transparent": False})


def test_inputs_and_flags_mix_in_any_order():
    inputs, values = read("--keep A* a --format FBX,glb --viewpoint -1e3 -.5 2 b -o out --keep B --format obj")
    assert inputs == ["a", "b"]
    assert values == {"keep": ("A*", "B"), "format": ("fbx", "glb", "obj"), "viewpoint": (-1000, -0.5, 2)}


def test_help_lists_every_option():
    text = Parser("drawless", "").format_help()
    assert [name for name in OPTIONS if flag(name) not in text] == []


@pytest.mark.parametrize(("line", "message"), [
    ("a", "-o DIR"),
    ("a --output=", "empty"),
    ("a -o out --max-vertexes 5", "Did you mean '--max-vertices'"),
    ("a -o out --max-vertices many", "expected a number"),
    ("a -o out --format stl", "one of fbx"),
    ("a -o out --viewpoint 1 2", "expected 3"),
    ("a -o out --viewpoint 1 2 nan", "finite"),
])
def test_wrong_usage(line, message):
    with pytest.raises(UsageError, match=message):
        read(line)
