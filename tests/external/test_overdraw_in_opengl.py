"""The overdraw analyzer against a real rasterizer's count of fragments that pass the depth test."""

import moderngl
import numpy as np
import pytest
from worlds import corners_of, moved, world_of

from drawless.core.batching.metrics import passing
from drawless.core.visibility.raster import CUBE_FACES
from drawless.core.visibility.view_samples import sample_views

VERTEX = "#version 330\nuniform mat4 view; in vec3 point; void main() { gl_Position = view * vec4(point, 1); }"
FRAGMENT = "#version 330\nout vec4 colour; void main() { colour = vec4(1); }"
NEAR = 0.01


@pytest.mark.parametrize("two_sided", [False, True])
def test_as_many_fragments_pass_as_in_opengl(two_sided):
    rng = np.random.default_rng(5)
    points = (rng.normal(size=(3000, 1, 3)) * 6 + rng.normal(size=(3000, 3, 3))).reshape(-1, 3)
    world = world_of([corners_of(points, np.arange(len(points)).reshape(-1, 3))], [0], [moved()])
    samples = sample_views(world, np.array([two_sided]), np.array([True]), np.zeros((1, 3)))
    ours = passing(samples.fragments.pixels, samples.fragments.depths, samples.fragments.triangles).sum()

    gl = moderngl.create_standalone_context(backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
    program = gl.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT)
    triangles = gl.vertex_array(program, gl.buffer(world.positions[world.triangles].astype("f4").tobytes()), "point")
    target = gl.simple_framebuffer((samples.size, samples.size))
    target.use()
    gl.enable_only(moderngl.DEPTH_TEST | (0 if two_sided else moderngl.CULL_FACE))
    theirs = 0
    for right, up, forward in CUBE_FACES:
        view = np.array([(*right, 0), (*up, 0), (*forward, -2 * NEAR), (*forward, 0)], "f4")
        program["view"].write(view.T.tobytes())
        target.clear()
        with (query := gl.query(samples=True)):
            triangles.render()
        theirs += query.samples
    assert theirs > 1.2 * samples.pixels_per_eye
    assert ours == pytest.approx(theirs, rel=0.005)
