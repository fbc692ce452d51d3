import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from edge_shape.runtime.expression import measure
from export import optimise as optimising
from export import synthesis
from export.assembly import Frozen
from export.examples import TARGET, Pool, Window, mirror
from export.networks import RefinerNetwork, split
from export.recipe import OpenRecipe


@pytest.fixture(scope="module")
def recipe(sets, tmp_path_factory):
    return OpenRecipe(sets, tmp_path_factory.mktemp("work"), effort=0.001)


@pytest.fixture(scope="module")
def face(recipe):
    return recipe.whole_by_mesh()[0]


def gaps(face):
    return np.delete(measure(face["points"], face["axes"]), 1)


def test_the_rule_gives_the_rotation_of_the_mean_face(recipe):
    rule, rotation = recipe.rule(), Rotation.from_euler("xyz", (10, 50, -20), True).as_matrix()
    np.testing.assert_allclose(rule.axes(40 * rule.mean @ rotation + 7), 40 * rotation, atol=1e-3)


def test_turning_moves_the_pixels_with_the_points_and_no_signal(recipe, face):
    marked = face.copy()
    marked["image"] = 0
    x, y = face["points"][36].round().astype(int)
    marked["image"][y, x] = 255
    turned = synthesis.HeadTurner(recipe.rule())(marked, 40)
    rows, columns = np.nonzero(turned["image"][..., 0] > 60)
    np.testing.assert_allclose((columns.mean(), rows.mean()), turned["points"][36], atol=1.5)
    assert turned["yaw"] == pytest.approx(face["yaw"] + 40, abs=3)
    np.testing.assert_allclose(gaps(turned), gaps(face), atol=0.1)


def test_blinks_and_open_mouths_show_in_the_signals(face):
    rng, before = np.random.default_rng(0), gaps(face)
    assert min(gaps(synthesis.blink(face, rng))[2:]) < 0.1 < min(before[2:])
    assert gaps(synthesis.open_mouth(face, rng))[0] > before[0] + 0.05


def test_a_pools_shifts_and_mirrors_keep_a_point_on_its_pixel():
    window, patch = Window(size=8, extent=2, jitters=[]), np.zeros((9, 9, 3), np.uint8)
    patch[3, 6], target = 255, np.zeros((), TARGET)
    target["points"] = 0.5, -0.25
    patches, targets = Pool(
        lambda _: (patch, target), window, 32, np.random.default_rng(0), 1
    ).all()
    pixels = np.argwhere(patches[..., 0])[:, :0:-1]
    np.testing.assert_allclose((pixels - 3.5) / 4, targets["points"][:, 0])
    assert len(np.unique(pixels, axis=0)) > 4


def test_a_mirrored_head_is_the_mean_over_a_crop_and_its_mirror(recipe):
    torch.manual_seed(0)
    network = RefinerNetwork(recipe.reference())
    frozen = Frozen(network, recipe.sampler([(1, recipe.whole_by_mesh())]))
    features = torch.rand(2, network.head.in_features)
    targets = np.zeros(2, TARGET)
    targets["points"] = split(network.answers(features)).points.detach()
    mirror(targets[1:])
    mean = frozen.head("points", with_mirror=True).transform(features.numpy().ravel())
    np.testing.assert_allclose(mean, targets["points"].mean(0).ravel(), atol=1e-5)


def test_training_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(optimising, "_CHECKPOINT_SECONDS", 0)

    def train(folder, stop_after=None):
        torch.manual_seed(0)
        network, calls = torch.nn.Linear(4, 4), []

        def loss():
            if len(calls) == stop_after:
                raise KeyboardInterrupt
            calls.append(1)
            return network(torch.eye(4)).square().sum()

        optimising.optimise(network, loss, folder, steps=10, rate=1, head_rate=1)
        return network.weight, len(calls)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", stop_after=4)
    (resumed, steps), (whole, _) = train(tmp_path / "stopped"), train(tmp_path / "whole")
    assert steps == 6
    assert torch.equal(resumed, whole)
