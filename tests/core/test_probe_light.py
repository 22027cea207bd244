"""What is made of the light that a bake measures: an object's own probe, and a room's key lights."""

from types import SimpleNamespace

import numpy as np
import pytest

from drawless.core.probes.harmonics import ALL_WAYS, FACINGS, basis, fitted, refitted
from drawless.core.probes.panoramas import SOLID_ANGLES, WAYS, Bulb, reflection_from

UP = np.array([0.0, 1, 0])
CEILING = SimpleNamespace(cast=lambda origin, way, reach: ((0, 3, 0), (0, -1, 0), 3.0))
SKY = SimpleNamespace(cast=lambda *_: None)


def halves(*fluxes):
    """Two bakes of an evenly lit room, each with a spot of this much light overhead."""
    spot = (WAYS @ UP > 0.99) / SOLID_ANGLES[WAYS @ UP > 0.99].sum()
    return np.array([[0.1 + flux * spot[:, None] * np.ones(3) for flux in fluxes]])


def test_each_side_of_a_door_gets_its_own_light():
    sides, even = np.array([[0.0, 0, 1], [0, 0, -1]]), np.eye(9)[:, :1] * np.ones(3)
    light = refitted(even, sides.repeat(50, axis=0), np.repeat([[2.0] * 3, [0.1] * 3], 50, axis=0))
    assert (basis(sides) @ light)[:, 0] == pytest.approx([2, 0.1], abs=0.03)
    assert (basis(UP[None]) @ light)[0, 0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("lamp", ALL_WAYS[[0, 7, 30]])
def test_a_ball_under_one_strong_lamp_has_no_black_band_and_no_more_light(lamp):
    def light(facings):
        return ((facings @ lamp).clip(0) + 0.04)[:, None] * np.ones(3)

    in_the_air = fitted(light(FACINGS)[None])[0]
    for probe in (in_the_air, refitted(in_the_air, ALL_WAYS, light(ALL_WAYS))):
        shown = basis(ALL_WAYS) @ probe
        assert shown.min() > 0.01 and shown.max() > 0.9
        assert shown.mean() == pytest.approx(light(ALL_WAYS).mean(), rel=0.1)


@pytest.mark.parametrize(("bulbs", "height"), [([Bulb(2 * UP, -UP, None)], 2), ([Bulb(5 * UP, -UP, None)], 3), ([], 3)])
def test_a_bright_spot_becomes_a_key_light_at_its_lamp_or_on_the_ceiling(bulbs, height):
    panorama, (light,) = reflection_from(np.zeros((1, 3)), halves(10, 10), bulbs, CEILING)
    assert light.place == pytest.approx(height * UP)
    assert light.intensity == pytest.approx([10 * height**2] * 3, rel=0.03)
    assert panorama.max() < 0.5


@pytest.mark.parametrize(("fluxes", "walls"), [((10, 10), SKY), ((20, 0), CEILING)], ids=["the sun", "a firefly"])
def test_what_is_no_key_light_stays_in_the_panorama(fluxes, walls):
    panorama, lights = reflection_from(np.zeros((1, 3)), halves(*fluxes), [], walls)
    assert not lights
    assert panorama.reshape(-1, 3)[:, 0] @ SOLID_ANGLES > 10


def test_each_panel_along_a_corridor_becomes_one_key_light():
    """From the middle, the near panels lie almost the same way as the far ones. From below, one shows as two spots."""
    def ceiling(origin, way, reach):
        return np.add(origin, np.multiply(way, distance := 1.3 / way[1])), (0, -1, 0), distance

    def seen_from(lookout):
        points = np.array([(x + along, 1.3, 0) for x in panels for along in np.linspace(-1, 1, 9)]) - lookout
        distances = np.linalg.norm(points, axis=1)
        spots = np.exp((WAYS @ (points / distances[:, None]).T - 1) / 0.008)
        light = 0.05 + spots / (SOLID_ANGLES @ spots) @ (12 / 9 * 1.3 / distances**3)
        return [light[:, None] * np.ones(3)] * 2

    panels, lookouts = [-9, -3, 3, 9], np.array([(0.0, 0, 0), (-8, 0, 0), (8, 0, 0)])
    _, lights = reflection_from(lookouts, np.array(list(map(seen_from, lookouts))), [], SimpleNamespace(cast=ceiling))
    assert sorted(light.place[0] for light in lights) == pytest.approx(panels, abs=0.6)
    assert [light.intensity[0] for light in lights] == pytest.approx([12] * 4, rel=0.3)
