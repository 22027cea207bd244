"""The three.js script refuses visible sets that are cut short, also on a page that cannot check their digest."""

import json
import shutil

import pytest
from engine_runs import EXTERNAL, run
from two_rooms import STARTS, two_rooms

# Prints the lengths at which the file is accepted.
READ_CUTS = """
import { readFileSync } from 'node:fs';
import { VisibleSets } from './sets.js';
const { buffer } = new Uint8Array(readFileSync(process.argv[2]));
const isRead = (length) => { try { return new VisibleSets(buffer.slice(0, length)); } catch { return false; } };
console.log(JSON.stringify([...Array(buffer.byteLength + 1).keys()].filter(isRead)));
"""


@pytest.mark.parametrize("engine", ["godot", "three"], ids=["version 1", "version 2"])
def test_only_the_whole_file_is_read(tmp_path, tool, engine):
    sets = two_rooms().optimized(tmp_path, engine=engine, walk_start=STARTS).path.with_suffix(".visibility.bin")
    modules = shutil.copytree(EXTERNAL.parents[1] / "addon/engines/three/modules", tmp_path / "modules")
    (modules / "package.json").write_text('{"type": "module"}')
    (modules / "cuts.js").write_text(READ_CUTS)
    assert json.loads(run(tool("node"), modules / "cuts.js", sets).stdout) == [sets.stat().st_size]
