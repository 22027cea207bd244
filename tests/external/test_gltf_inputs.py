"""Public glTF files, as they are and compressed, come out valid and look the same in three.js."""

import base64
import io
import json
import shutil

import numpy as np
import pytest
from engine_runs import EXTERNAL, run
from PIL import Image

from drawless import batch
from drawless.formats.gltf.loading import load_gltf
from drawless.formats.gltf.references import follow

DIRECTIONS = [(0.3, 0.4, 1), (-1, 0.8, -0.6), (0.5, -1, 0.2)]


def changed(folder, pairs, tool, node_modules):
    """For each pair of files, the share of the first one's pixels that differ in the second."""
    request = {"urls": [[f"/files/{path.relative_to(folder).as_posix()}" for path in pair] for pair in pairs],
               "size": (256, 256), "directions": DIRECTIONS}
    answer = run(tool("node"), EXTERNAL / "three/run.mjs", tool("chromium"), node_modules, folder, "pairs",
                 input=json.dumps(request)).stdout
    seen = np.array([[[Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB") for text in level]
                      for level in pair] for pair in json.loads(answer)], int)
    drawn = seen[:, 0].any(axis=-1).sum(axis=(1, 2, 3))
    assert drawn.min() > 100
    return (np.abs(seen[:, 0] - seen[:, 1]).max(axis=-1) > 8).sum(axis=(1, 2, 3)) / drawn


@pytest.mark.parametrize("packing", [(), ("-cc", "-mi")], ids=["plain", "gltfpack"])
def test_public_files_are_valid_and_look_the_same(shared, tool, node_modules, tmp_path, packing):
    # From afar the walks' samples show nothing, and gltfpack's own rounding changes a quarter of the grass's pixels.
    left_out = ("*.blend", "*.fbx", "walk_*", *["lod_grass.*"] * bool(packing))
    for name in ("scenes", "conformance", "failing"):
        shutil.copytree(shared / name, tmp_path / "in" / name, copy_function=shutil.copyfile,
                        ignore=shutil.ignore_patterns(*left_out))
    plain = sources = sorted(path for path in (tmp_path / "in").rglob("*") if path.suffix in (".glb", ".gltf"))
    if packing:
        for source in sources:
            run(tool("node"), node_modules / "gltfpack/cli.js", *packing, "-i", source, "-o", f"{source}.glb")
        sources = [source.with_name(f"{source.name}.glb") for source in sources]
    results = batch.run(sources, tmp_path / "out", format="glb")
    assert len(results) >= 30 and [result.error for result in results if result.error] == []
    written = [result.job.stem.with_name(f"{result.job.stem.name}.glb") for result in results]
    errors = json.loads(run(tool("node"), EXTERNAL / "validate.mjs", node_modules, *written).stdout)
    assert {name: found for name, found in errors.items() if found} == {}

    # three.js draws mirrored GPU instances inside out, so those are held against the file that has them as nodes.
    looks = [original if mirrors_instances(source) else source for source, original in zip(sources, plain)]
    shares = changed(tmp_path, list(zip(looks, written)), tool, node_modules)
    assert {source.name: share for source, share in zip(sources, shares) if share > 0.005} == {}


def mirrors_instances(path):
    document = load_gltf(path)
    return any((document.floats(holder[key]).prod(axis=1) < 0).any()
               for holder, key in follow(document.json, "nodes/*/extensions/EXT_mesh_gpu_instancing/attributes/SCALE"))
