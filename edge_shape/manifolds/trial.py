"""One random split, on which all seven methods are trained and tested."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import partial

import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from edge_shape.evaluation.scores import BASELINE
from edge_shape.manifolds.appearance_model import AppearanceModel
from edge_shape.manifolds.conditions import COVERED, Condition
from edge_shape.manifolds.eyes import EyeError, eye_trainer
from edge_shape.manifolds.faces import Faces
from edge_shape.manifolds.haar_boosting import HaarBoosting
from edge_shape.manifolds.recipe import SHAPE_VARIANCE
from edge_shape.manifolds.results import Errors, Results
from edge_shape.manifolds.stages import KRR_P, LARGE_SET, METHODS, Choice, Method, StageTrainer
from edge_shape.manifolds.windows import Window
from edge_shape.runtime.geometry import Array, fit_similarity, transform_points
from edge_shape.training.cascade import Stage
from edge_shape.training.shape_modes import ShapeModes

Locate = Callable[..., Array]
"""From patches and their estimated eyes to points (count, n, 2), in box sides."""

_SEARCH_SIZE = 1000
_BOOSTING_VARIANCE = 0.9
# In eye distances. The appearance model needs room for the whole face to move in.
_BOOSTING_CROP, _APPEARANCE_CROP = 2.4, 3.4


def share_for_testing(count: int) -> float:
    """As the paper splits LFW, for a large set, and as it splits AR for a small one."""
    return 0.1 if count >= LARGE_SET else 0.2


def with_covered(tests: Mapping[str, Faces]) -> dict[str, Faces]:
    """The test sets, and for each a copy with covered mouths."""
    covered = {f"{name} covered": faces.with_covered_mouths() for name, faces in tests.items()}
    return {**tests, **covered}


def tested_in(condition: Condition, tests: Mapping[str, Faces]) -> dict[str, Faces]:
    return {n: f for n, f in tests.items() if condition == COVERED or not n.endswith("covered")}


class Trial:
    """Grid searches are run once, in the first trial, and `results` keeps their choices."""

    def __init__(self, faces: Faces, unseen: Faces | None, results: Results, seed: int) -> None:
        splitter = GroupShuffleSplit(1, test_size=share_for_testing(len(faces)), random_state=seed)
        train, test = next(splitter.split(faces.points, groups=faces.groups))
        self._faces, self._train, self._results, self._seed = faces, faces[train], results, seed
        self._tests = with_covered({"test": faces[test]} | ({"unseen": unseen} if unseen else {}))
        self._eyes: dict[int, tuple[Array, dict[str, Array]]] = {}

    def run(self, condition: Condition) -> Errors:
        if condition.crop_size not in self._eyes:
            self._eyes[condition.crop_size] = self._find_eyes(condition.crop_size)
        start, estimates = self._eyes[condition.crop_size]
        train, size = self._train, condition.patch_size(self._faces)
        window = Window.on_eyes(size, condition.eye_distance, train.points, train.eyes)
        modes = ShapeModes(SHAPE_VARIANCE)
        trainer = StageTrainer(
            window, train.shrunk(size), train.points, train.groups, modes, start, _SEARCH_SIZE
        )
        tests = tested_in(condition, self._tests)
        patches = {name: faces.shrunk(size) for name, faces in tests.items()}
        errors: Errors = {name: {} for name in tests}
        for method, locate in self._methods(trainer, condition):
            for name, faces in tests.items():
                errors[name][method] = faces.errors(locate(patches[name], estimates[name]))
        return errors

    def _find_eyes(self, size: int) -> tuple[Array, dict[str, Array]]:
        """The perturbed eyes of the training faces, and the estimated ones of each test set."""
        train = self._train
        trainer = eye_trainer(train.shrunk(size), train.eyes, train.groups, _SEARCH_SIZE, 0)
        choice = self._choice(trainer, KRR_P, f"crop-{size}-eye-stage")
        error = self._results.remembered(
            f"choices/crop-{size}-eye-error",
            lambda: asdict(EyeError.cross_validated(trainer, choice)),
        )
        stage = trainer.fit(KRR_P, choice)
        estimates = {name: _apply(stage, f.shrunk(size)) for name, f in self._tests.items()}
        return EyeError(**error).perturb(train.eyes, np.random.default_rng(self._seed)), estimates

    def _methods(self, trainer: StageTrainer, condition: Condition) -> Iterator[tuple[str, Locate]]:
        for name, method in METHODS.items():
            choice = self._choice(trainer, method, f"{condition.name}-{name}")
            yield name.upper(), partial(_apply, trainer.fit(method, choice))
        yield "AAM-RIK", _appearance_model(trainer, self._seed)
        yield "ADA-H", _haar_boosting(trainer, self._seed)
        mean, eyes = trainer.aligned.mean(0), np.asarray(trainer.window.eyes)
        yield BASELINE, lambda _, estimates: transform_points(mean, fit_similarity(eyes, estimates))

    def _choice(self, trainer: StageTrainer, method: Method, name: str) -> Choice:
        stored = self._results.remembered(f"choices/{name}", lambda: asdict(trainer.search(method)))
        return Choice(**stored)


def _apply(stage: Stage, patches: Array, start: Array | None = None) -> Array:
    reading = stage.reader.read(patches, start)
    return stage.points(stage.regressor.predict(reading.features), reading)


def _normalised(
    window: Window, crop: float, patches: Array, eyes: Array | None
) -> tuple[Array, Array]:
    """Upright crops (count, side, side), and their placements."""
    reading = window.reader("raw", crop).read(patches, eyes)
    return reading.features.reshape(len(patches), window.side(crop), -1), reading.affines


def _haar_boosting(trainer: StageTrainer, seed: int) -> Locate:
    normalise = partial(_normalised, trainer.window, _BOOSTING_CROP)
    modes = ShapeModes(_BOOSTING_VARIANCE)
    targets = modes.fit_transform(trainer.aligned.reshape(len(trainer.aligned), -1))
    model = HaarBoosting(random_state=seed)
    model.fit(normalise(trainer.patches, trainer.start)[0], targets)

    def locate(patches: Array, eyes: Array) -> Array:
        crops, affines = normalise(patches, eyes)
        shapes = modes.inverse_transform(model.predict(crops))
        return transform_points(shapes.reshape(len(crops), -1, 2), affines)

    return locate


def _appearance_model(trainer: StageTrainer, seed: int) -> Locate:
    normalise = partial(_normalised, trainer.window, _APPEARANCE_CROP)
    scale, middle = trainer.window.resolution, (trainer.window.side(_APPEARANCE_CROP) - 1) / 2
    model = AppearanceModel(random_state=seed)
    model.fit(normalise(trainer.patches, trainer.start)[0], trainer.aligned * scale + middle)

    def locate(patches: Array, eyes: Array) -> Array:
        crops, affines = normalise(patches, eyes)
        return transform_points((model.predict(crops) - middle) / scale, affines)

    return locate
