"""One random split, on which all seven methods are trained and tested."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GroupShuffleSplit

from edge_shape.evaluation.scores import BASELINE
from edge_shape.manifolds.baselines.appearance_model import AppearanceModel
from edge_shape.manifolds.baselines.haar_boosting import HaarBoosting
from edge_shape.manifolds.experiments.faces import Condition, Faces, tested_in
from edge_shape.manifolds.experiments.results import Errors, ResultsFolder
from edge_shape.manifolds.methods import stages
from edge_shape.manifolds.methods.features import StageWindow
from edge_shape.manifolds.methods.recipe import SHAPE_VARIANCE
from edge_shape.manifolds.methods.stages import KRR_P, Choice, EyeError, Method, StageTrainer
from edge_shape.runtime.geometry import Array
from edge_shape.training.cascade import Stage
from edge_shape.training.fitting import fit_stage
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.shape_modes import ShapeModes

_SEARCH_SIZE = 1000
_BOOSTING_VARIANCE = 0.9
# In eye distances. The appearance model needs room for the whole face to move in.
_BOOSTING_CROP, _APPEARANCE_CROP = 2.4, 3.4


def share_for_testing(count: int) -> float:
    """As the paper splits LFW, for a large set, and as it splits AR for a small one."""
    return 0.1 if count >= stages.LARGE_SET else 0.2


class Trial:
    """Grid searches are run once, in the first trial, and `results` keeps their choices."""

    def __init__(
        self, faces: Faces, unseen: Faces | None, results: ResultsFolder, seed: int
    ) -> None:
        splitter = GroupShuffleSplit(1, test_size=share_for_testing(len(faces)), random_state=seed)
        train, test = next(splitter.split(faces.points, groups=faces.groups))
        self._faces, self._train, self._results, self._seed = faces, faces[train], results, seed
        self._tests = {"test": faces[test]} | ({"unseen": unseen} if unseen else {})
        self._eye_stage = cache(self._fit_eyes)

    def run(self, condition: Condition) -> Errors:
        eye_stage, start = self._eye_stage(condition.crop_size)
        train, size = self._train, condition.patch_size(self._faces)
        window = StageWindow.on_eyes(size, condition.eye_distance, train.points, train.eyes)
        modes = ShapeModes(SHAPE_VARIANCE)
        trainer = StageTrainer(
            window, train.shrunk(size), train.points, train.groups, modes, start, _SEARCH_SIZE
        )
        tests = tested_in(condition, self._tests)
        inputs = {
            name: (faces.shrunk(size), eye_stage.predict(faces.shrunk(condition.crop_size)))
            for name, faces in tests.items()
        }
        errors: Errors = {name: {} for name in tests}
        for method, stage in self._shape_stages(trainer, condition):
            for name, faces in tests.items():
                errors[name][method] = faces.errors(stage.predict(*inputs[name]))
        return errors

    def _fit_eyes(self, size: int) -> tuple[Stage, Array]:
        """The eye stage, and the training faces' eyes with errors like its own."""
        train, rng = self._train, np.random.default_rng(self._seed)
        trainer = stages.eye_trainer(train.shrunk(size), train.eyes, train.groups, _SEARCH_SIZE, 0)
        choice = self._choice(trainer, KRR_P, f"crop-{size}-eye-stage")
        error = self._results.remembered(
            f"choices/crop-{size}-eye-error",
            lambda: asdict(EyeError.cross_validated(trainer, choice)),
        )
        return trainer.fit(KRR_P, choice), EyeError(**error).perturb(train.eyes, rng)

    def _shape_stages(
        self, trainer: StageTrainer, condition: Condition
    ) -> Iterator[tuple[str, Stage]]:
        for name, method in stages.METHODS.items():
            choice = self._choice(trainer, method, f"{condition.name}-{name}")
            yield name.upper(), trainer.fit(method, choice)
        yield "AAM-RIK", _appearance_stage(trainer, self._seed)
        modes = ShapeModes(_BOOSTING_VARIANCE).fit(trainer.aligned.reshape(len(self._train), -1))
        reader = trainer.window.reader("raw", _BOOSTING_CROP)
        reading = reader.read(trainer.patches, trainer.start)
        boosting = HaarBoosting(random_state=self._seed)
        for name, regressor in [("ADA-H", boosting), (BASELINE, DummyRegressor())]:
            yield name, fit_stage(reader, reading, trainer.points, regressor, modes=modes)

    def _choice(self, trainer: StageTrainer, method: Method, name: str) -> Choice:
        stored = self._results.remembered(f"choices/{name}", lambda: asdict(trainer.search(method)))
        return Choice(**stored)


def _appearance_stage(trainer: StageTrainer, seed: int) -> Stage:
    """The appearance model has its own shape modes, and works in the crop's pixels."""
    window, width = trainer.window, trainer.aligned[0].size
    reader = window.reader("raw", _APPEARANCE_CROP)
    crops = reader.read(trainer.patches, trainer.start).features
    scale, middle = window.resolution, (window.side(_APPEARANCE_CROP) - 1) / 2
    model = AppearanceModel(random_state=seed).fit(crops, trainer.aligned * scale + middle)
    return Stage(reader, model, LinearMap(np.eye(width) / scale, np.full(width, -middle / scale)))
