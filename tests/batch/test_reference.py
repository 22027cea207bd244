import re

from drawless.batch.planning.project import read_project
from drawless.batch.reference import option_tables


def test_the_option_reference_is_current(root):
    page = (root / "docs" / "reference" / "options.md").read_text("utf-8")
    assert page.endswith("-->\n" + option_tables()), "run `python3 scripts/reference.py`"


def test_the_example_settings_file_is_valid(root, tmp_path):
    example = re.search(r"```toml\n(.*?)```", (root / "docs" / "command-line.md").read_text("utf-8"), re.S)[1]
    (tmp_path / "drawless.toml").write_text(example)
    layers = read_project(tmp_path / "drawless.toml").layers(tmp_path / "mobile" / "boss_1.blend")
    assert len(layers) == 3


def test_every_link_of_the_docs_leads_to_a_file_and_a_heading(root):
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*root.glob("*.md"), *(root / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(root)}: {path}#{anchor}")
    assert not broken, "\n".join(broken)
