import itertools

import numpy as np
import onnxruntime
import pytest
import torch
from scipy.spatial.transform import Rotation

from edge_shape.runtime.expression import measure
from edge_shape.training.graph import Graph
from export import optimise as optimising
from export import synthesis
from export.assembly import Frozen
from export.layers import Convolution
from export.networks import RefinerNetwork, split
from export.pool import Pool
from export.recipe import OpenRecipe
from export.targets import TARGET, field, flat, mirror, shifted_and_mirrored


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


def test_shifts_and_mirrors_keep_a_point_on_its_pixel():
    patches, target = torch.zeros(32, 9, 9, 3), np.zeros((), TARGET)
    patches[:, 3, 6], target["points"] = 255, (0.5, -0.25)
    patches, targets = shifted_and_mirrored(patches, torch.tensor(flat(target)).repeat(32, 1), 2)
    pixels = np.argwhere(patches[..., 0].numpy())[:, :0:-1]
    np.testing.assert_allclose((pixels - 3.5) / 4, field(targets, "points")[:, 0])
    assert len(np.unique(pixels, axis=0)) > 4


def test_a_pool_keeps_each_target_with_its_picture_and_serves_it_about_as_often_as_asked():
    numbers = itertools.count()

    def make(_):
        number = next(numbers)
        return np.full(1, number % 256, np.uint8), np.full(1, number, np.float32)

    pool, drawn = Pool(make, batch=64, reuse=8), []
    for _ in range(800):
        pool.refresh()
        pictures, targets = pool.draw()
        assert torch.equal(pictures, (targets % 256).byte())
        drawn += targets[:, 0].long().tolist()
    counts = np.bincount(drawn)
    assert counts[1500:3500].mean() == pytest.approx(8, abs=4)


@pytest.mark.parametrize("options", [{}, {"stride": 2}, {"kernel": 1}])
def test_a_layer_ships_as_one_convolution_that_gives_the_same(options):
    torch.manual_seed(0)
    layer, maps, graph = Convolution(8, 8, **options), torch.randn(4, 8, 6, 6) + 1, Graph()
    layer(maps)
    graph.name(layer.eval().add_to(graph, graph.input("maps", [4, 8, 6, 6])), "result")
    model = graph.model({"result": [4, 8, "rows", "columns"]}).SerializeToString()
    (result,) = onnxruntime.InferenceSession(model).run(None, {"maps": maps.numpy()})
    np.testing.assert_allclose(result, layer(maps).detach(), atol=1e-5)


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

        optimising.optimise(network, loss, [], folder, steps=10, rate=1, head_rate=1)
        return network.weight, len(calls)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", stop_after=4)
    (resumed, steps), (whole, _) = train(tmp_path / "stopped"), train(tmp_path / "whole")
    assert steps == 6
    assert torch.equal(resumed, whole)
