import numpy as np
import pytest
from levels import matrix

from drawless.core.mesh.transforms import continuous, continuous_angles, decomposed, euler_angles, has_shear, stretch_of

AXES = np.eye(3)


def random_matrices(seed, count=200):
    random = np.random.default_rng(seed)
    return np.array([matrix(random.normal(size=3) * 100, random.choice([random.uniform(0, 7), np.pi, np.pi / 2, 0]),
                            10 ** random.uniform(-2, 2, 3) * random.choice([1, -1], 3),
                            random.normal(size=3) if number % 2 else random.choice(AXES)) for number in range(count)])


def of_quaternion(quaternion):
    sine = np.linalg.norm(quaternion[:3])
    return matrix(turn=2 * np.arctan2(sine, quaternion[3]), axis=quaternion[:3] if sine else AXES[0])


def of_angles(angles):
    x, y, z = (matrix(turn=angle, axis=axis) for angle, axis in zip(angles, AXES))
    return z @ y @ x


def composed(matrices):
    return np.array([matrix(at) @ of_quaternion(turn) @ matrix(scale=scale)
                     for at, turn, scale in zip(*decomposed(matrices))])


def test_the_parts_make_the_matrix_again():
    matrices = random_matrices(0)
    assert not has_shear(matrices).any()
    assert np.allclose(composed(matrices), matrices, atol=1e-9)


@pytest.mark.parametrize("scale", [(0, 1, 2), (1, 0, -2), (0, 0, 3), (0, 0, 0)])
def test_an_axis_of_no_length_leaves_the_others_right(scale):
    matrices = random_matrices(1, 20) @ matrix(scale=scale)
    assert np.allclose(composed(matrices), matrices, atol=2e-6)
    assert np.allclose(np.linalg.norm(decomposed(matrices).rotation, axis=1), 1)


def test_euler_angles_give_the_same_turn_also_in_gimbal_lock():
    locked = [of_angles((0.3, sign * (np.pi / 2 - gap), 1.1)) for sign in (1, -1) for gap in (0, 1e-9, 1e-5)]
    turns = decomposed(np.array([*random_matrices(2), *locked])).rotation
    assert np.allclose(list(map(of_angles, euler_angles(turns))), list(map(of_quaternion, turns)), atol=1e-9)


@pytest.mark.parametrize("axis", [*AXES, (1, 2, 3)])
def test_two_whole_turns_have_no_jump(axis):
    matrices = np.array([matrix(turn=angle, axis=axis) for angle in np.arange(0, 13, 0.05)])
    turns = continuous(decomposed(matrices).rotation)
    angles = continuous_angles(euler_angles(turns))
    assert np.abs(np.diff(turns, axis=0)).max() < 0.03
    assert np.abs(np.diff(angles, axis=0)).max() < 0.3
    assert np.allclose(list(map(of_angles, angles)), matrices, atol=1e-9)


def test_a_sheared_matrix_is_a_stretch_and_a_turn():
    random = np.random.default_rng(3)
    for _ in range(50):
        sheared = np.vstack([random.normal(size=(3, 4)), (0, 0, 0, 1)])
        parts = np.array([stretch := stretch_of(sheared), np.linalg.inv(stretch) @ sheared])
        assert has_shear(np.array([sheared, *parts])).tolist() == [True, False, False]
        assert np.allclose(np.matmul(*composed(parts)), sheared)
