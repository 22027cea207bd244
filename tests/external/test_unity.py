"""Unity does not run here, so its scripts are only parsed."""

import re

from engine_runs import optimize, run, sources


def test_the_scripts_are_valid_csharp(tool, tmp_path, tmp_path_factory):
    optimize(sources(tmp_path_factory) / "level.blend", "-o", tmp_path, "--engine", "unity")
    scripts = list(tmp_path.rglob("*.cs"))
    assert len(scripts) == 6
    run(tool("mcs"), "--parse", "-warnaserror", *scripts)


def test_the_importer_leaves_other_assets_alone_and_opens_only_physical_paths(root):
    text = (root / "addon/engines/unity/Drawless/Editor/DrawlessImporter.cs").read_text()
    assert set(re.findall(r"void (On\w+)\(", text)) == {  # a callback for textures would reimport them all
        "OnPreprocessAsset", "OnPostprocessModel", "OnPostprocessGameObjectWithUserProperties"}
    assert set(re.findall(r"\bFile\.\w+\((\w+)", text)) == {"file"}
    assert set(re.findall(r"var file = ([\w.]+)", text)) == {"FileUtil.GetPhysicalPath"}
