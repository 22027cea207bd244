import re

from drawless.batch.planning.project import read_project
from drawless.batch.reference import option_tables


def test_the_option_reference_is_current(root):
    page = (root / "docs" / "command-line.md").read_text("utf-8")
    assert page.endswith("-->\n" + option_tables()), "run `python3 scripts/reference.py`"


def test_the_example_settings_file_is_valid(root, tmp_path):
    example = re.search(r"```toml\n(.*?)```", (root / "docs" / "command-line.md").read_text("utf-8"), re.S)[1]
    (tmp_path / "drawless.toml").write_text(example)
    layers = read_project(tmp_path / "drawless.toml").layers(tmp_path / "mobile" / "boss_1.blend")
    assert len(layers) == 3
