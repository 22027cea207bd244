"""A real run's pages, in Chromium at a phone's width."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from drawless.batch import run
from drawless.pages.index import write_index
from drawless.pages.scene import scene_page
from drawless.pages.summary import costs, headline

NAMES = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "&amp; </li></table>", "街の家", "W" * 60]
SCENE = "a <b> #1 100% 街"


@pytest.fixture(scope="module")
def browse(tool, node_modules):
    def inspect(page, *link):
        script = Path(__file__).with_name("inspect_page.cjs")
        answer = subprocess.run([tool("node"), script, tool("chromium"), page, *link], stdout=subprocess.PIPE,
                                check=True, env=os.environ | {"NODE_PATH": str(node_modules)})
        return json.loads(answer.stdout)

    return inspect


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    levels, out = tmp_path_factory.mktemp("levels"), tmp_path_factory.mktemp("out")
    (levels / "act 1").mkdir()
    quads = (f"o {name}\nv 0 0 {z}\nv 1 0 {z}\nv 1 1 {z}\nv 0 1 {z}\nf -4 -3 -2 -1\n" for z, name in enumerate(NAMES))
    (levels / "act 1" / f"{SCENE}.obj").write_text("".join(quads), "utf-8")
    (levels / "empty.glb").touch()
    write_index(run(levels, out, jobs=1, verify=True, viewpoint=(0.5, -6, 0.5), keep=["<script*"]), out)
    return out


def test_the_index_shows_causes_and_links_only_to_pages_of_this_run(browse, out):
    index = browse(out / "index.html")
    assert "1 done, 0 skipped, 1 failed" in index["text"]
    assert "The file is empty." in index["text"]
    assert "verified" in index["text"]
    assert index["links"] == [f"act 1/{SCENE}"]
    assert not index["overflows"]


def test_the_index_has_the_terminals_costs_and_says_which_are_worse(browse, out):
    report = json.loads((out / "act 1" / f"{SCENE}.report.json").read_text("utf-8"))
    text, shown = " ".join(browse(out / "index.html")["text"].split()), costs(report)
    assert all(cost.label in text and f"{cost.after} from {cost.before}" in text for cost in shown)
    assert text.count("worse") == headline(report).count("(worse)") > 0


def test_a_scenes_page_is_whole_by_itself_and_names_stay_text(browse, out):
    page = browse(out / "index.html", SCENE)
    assert page["headings"][:8] == [SCENE, "Costs", "Worst views", "Figures", "Verification", "Overdraw",
                                    "Batches (1)", "Kept objects (1)"]
    assert set(NAMES) <= set(page["items"])
    assert "script" not in page["tags"]
    assert page["events"] == []
    assert len(page["pictureWidths"]) == 8
    assert min(page["pictureWidths"]) > 200
    assert not page["overflows"]


def test_ten_thousand_sources_leave_a_short_page_that_lists_them_all(browse, out, tmp_path):
    report = json.loads((out / "act 1" / f"{SCENE}.report.json").read_text("utf-8"))
    sources = [f"Crate.{number:05}" for number in range(10_000)]
    report["batches"][0]["sources"] = sources
    report["kept"] = [{"name": f"Pane {name}", "kind": "Transparent", "reason": "it is glass"} for name in sources]
    report["warnings"] = ["two\nlines \0 \ud800"] * 500
    (tmp_path / "large.html").write_text(scene_page("large", report), "utf-8")
    page = browse(tmp_path / "large.html")
    assert {*sources, "Pane Crate.09999", "two\nlines \\x00 \\ud800"} <= set(page["items"])
    assert page["foldedHeight"] < 3500
