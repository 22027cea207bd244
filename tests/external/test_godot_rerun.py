"""An export with a lightmap and then one without, into a Godot project that has imported the first."""

import numpy as np
from engine_runs import EXTERNAL, EYE_HEIGHT, FIELD_OF_VIEW, imported_by_godot
from gltf_levels import Gltf
from PIL import Image

DOWN = [-0.5**0.5, 0, 0, 0.5**0.5]


def test_the_earlier_lightmap_is_not_bound(tool, tmp_path):
    level, game = Gltf(), tmp_path / "out"
    level.node("Floor", level.mesh(level.primitive(level.material("Stone"))), translation=[-9, 0, 9], scale=[18] * 3,
               rotation=DOWN, extras={"lightmap_index": 0})
    Image.new("RGB", (4, 4), (200, 0, 0)).save(tmp_path / "baked.png")

    def photographed(**options):
        level.optimized(tmp_path, engine="godot", **options)
        (game / "project.godot").write_text("config_version=5\n")
        imported_by_godot(tool("godot"), game, tmp_path / "home")(
            "--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--quit-after", 30, "--script",
            EXTERNAL / "godot/photograph.gd", "--", "level.glb", tmp_path / "above.png", EYE_HEIGHT, FIELD_OF_VIEW,
            within=(tool("xvfb-run"), "-a"))
        return np.median(np.asarray(Image.open(tmp_path / "above.png").convert("RGB")), axis=(0, 1))

    assert np.abs(photographed(lightmaps=[str(tmp_path / "baked.png")]) - (200, 0, 0)).max() <= 8
    del level.json["nodes"][0]["extras"]  # as after a bake, which leaves the source as it was
    level.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "directional"}]}}
    level.node("Sun", rotation=DOWN, extensions={"KHR_lights_punctual": {"light": 0}})
    assert photographed().min() > 100 and not (game / "level.lightmaps.json").exists()
