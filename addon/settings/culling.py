"""Options for removing what the camera cannot see."""

from dataclasses import dataclass

from .option import Option, declare


@dataclass(frozen=True)
class Culling:
    cull_region: tuple[str, ...] = declare((), Option(
        "texts", "Camera Regions",
        "Remove what cannot be seen from inside this mesh or empty, or by this camera over its whole animation. "
        "Several regions add up", "OBJECT"))
    cull_box: tuple[float, ...] | None = declare(None, Option(
        "vector", "Camera Box", "Remove what cannot be seen from inside the box with these opposite corners",
        "X0 Y0 Z0 X1 Y1 Z1", repeats=True))
    cull_gap: float = declare(0.05, Option(
        "number", "Narrowest Gap",
        "Culling and walks look through every opening that is this wide, at any distance. Lower it for a keyhole or a "
        "fine grille, at a cost in time", "METRES", minimum=0.025, maximum=1))
    cull_shadows: bool = declare(False, Option(
        "switch", "Cull Shadows",
        "Remove hidden triangles even if they cast real-time shadows. Use it when the game draws no such shadows"))
    cull_layers_apart: bool = declare(False, Option(
        "switch", "Layers Apart",
        "Let layer 0 hide only layer 0, as every other layer hides only itself. Use it when a camera leaves layer 0 "
        "out"))
