"""Every option of 0.1.0, as that release saved it. Never change this: people's files hold it."""

SETTINGS = {
    "max_vertices": 1000, "cell_size": 8.0, "divide": "always", "keep": ["Door*"], "ignore_property": ["note"],
    "merge_transparent": True, "sort": "exact", "materials": "atlas", "atlas_size": 2048, "atlas_padding": 8,
    "lightmaps": ["day.png"], "bake_lightmaps": True, "lightmap_density": 4.0, "lightmap_size": 512,
    "lightmap_padding": 3, "lightmap_samples": 16, "cull_region": ["Start"], "cull_box": [0.0, 0.0, 0.0, 1.0, 2.0, 3.0],
    "cull_gap": 0.5, "cull_shadows": True, "cull_layers_apart": True, "engine": "godot", "format": ["glb", "obj"],
    "verify": True, "max_draw_calls": 50, "max_triangles": 9000, "max_total_vertices": 8000,
    "max_realized_triangles": 100000, "camera": "Start", "viewpoint": [1.0, 2.0, 3.0]}


def assert_all_read(settings):
    assert {name: getattr(settings, name) for name in SETTINGS} == {
        name: tuple(value) if isinstance(value, list) else value for name, value in SETTINGS.items()}
