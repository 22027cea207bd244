"""Fireflies go, and shadows and the amount of light stay."""

import numpy as np
import pytest

from drawless.core.texture.light_filters import open_regions, without_fireflies
from drawless.core.texture.light_shading import unsure_texels

CHARTS = np.zeros((96, 96), int)


def halves(truth, share, brightness):
    """Two bakes in which this share of the texels is a firefly."""
    sparks = np.random.default_rng(0).random((2, *CHARTS.shape, 1)) < share
    return ((truth[..., None] + sparks * brightness) * np.ones(3)).astype(np.float32)


@pytest.mark.parametrize(("base", "share", "brightness", "most"), [(0.5, 0.002, 20, 1.2), (0.01, 0.15, 2, 1.6)])
def test_a_plain_wall_has_no_blobs_and_keeps_its_light(base, share, brightness, most):
    noisy = halves(np.full(CHARTS.shape, base), share, brightness)
    light = without_fireflies(*noisy, CHARTS)
    assert light.mean() == pytest.approx(noisy.mean(), rel=0.03)
    assert light[8:-8, 8:-8].max() < most * light.mean()


def test_a_shadow_stays_sharp_and_dark_and_a_thin_ray_of_sun_stays_bright():
    truth = np.where(np.arange(96) < 48, 1.0, 0.02) * np.ones((96, 1))
    truth[:, 80] = 1
    light = without_fireflies(*halves(truth, 0.001, 10 * (truth[..., None] == 1)), CHARTS)[..., 0]
    assert light == pytest.approx(truth, rel=0.1)


def test_no_light_spreads_under_a_wall():
    noisy, burial = halves(np.zeros(CHARTS.shape), 0.15, 2), np.zeros(CHARTS.shape)
    noisy[:, :, 48:], burial[:, 48] = 0, 1
    light = without_fireflies(*noisy, open_regions(CHARTS, burial))
    assert light[:, :48].min() > 0.1 and not light[:, 48:].any()


def test_a_small_round_prop_keeps_its_bright_top_and_its_dark_underside():
    """Each chart of 8 by 8 texels is the side of a ball, and few samples find the lamp above it."""
    y, x = np.indices(CHARTS.shape)
    up, across = (y % 8 - 3.5) / 5.5, (x % 8 - 3.5) / 5.5
    truth = 0.05 + up.clip(0)
    noisy = (truth * np.random.default_rng(0).poisson(2, (2, *CHARTS.shape)) / 2)[..., None] * np.ones(3, np.float32)
    light = without_fireflies(*noisy, y // 8 * 12 + x // 8, np.dstack([across, up, np.sqrt(1 - up**2 - across**2)]))
    assert light[up > 0.4].mean() == pytest.approx(truth[up > 0.4].mean(), rel=0.1)
    assert light[up < -0.2].mean() == pytest.approx(0.05, rel=0.3)


def test_a_curved_chart_has_no_blobs_and_keeps_a_shadow_that_falls_across_it():
    turn = np.linspace(-0.7, 0.7, 96)[:, None] * np.ones(96)
    truth = np.where(np.arange(96) < 48, 1.0, 0.02) * np.cos(turn - 0.7)
    light = without_fireflies(*halves(truth, 0.001, 10 * truth[..., None]), CHARTS,
                              np.dstack([np.sin(turn), np.cos(turn), 0 * turn]))
    assert light[..., 0] == pytest.approx(truth, rel=0.1, abs=0.002)


def test_only_round_and_noisy_charts_get_more_samples_and_only_as_many_as_are_allowed():
    """The charts are round and noisy, flat and noisy, round and quiet, and like the first but smaller."""
    charts = np.repeat([0, 1, 2, 3], [8, 8, 8, 4]) * np.ones((8, 1), int)
    normals = np.dstack([np.linspace(-0.6, 0.6, 8)[:, None] * (charts != 1), 0 * charts, 1 + 0 * charts])
    noisy = np.where(charts == 2, 1, np.random.default_rng(0).poisson(1, (2, *charts.shape)))[..., None] * np.ones(3)
    assert [set(charts[unsure_texels(*noisy, normals, charts, most)]) for most in (999, 70, 40)] == [{0, 3}, {0}, {3}]
