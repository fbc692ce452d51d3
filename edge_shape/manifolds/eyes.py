"""The first stage: find the eyes, and learn how wrong they come out (section 3.1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edge_shape.manifolds.stages import KRR_P, Choice, StageTrainer
from edge_shape.manifolds.windows import Window
from edge_shape.runtime.geometry import Array
from edge_shape.training.shape_modes import ShapeModes


def eye_trainer(
    patches: Array, eyes: Array, groups: Array, search_size: int, seed: int
) -> StageTrainer:
    """The stage that regresses eyes (count, 2, 2) from patches. Every method fits it by KRR-P."""
    window = Window.on_box(patches.shape[1])
    return StageTrainer(window, patches, eyes, groups, ShapeModes(4), None, search_size, seed)


@dataclass(frozen=True)
class EyeError:
    """The joint normal distribution of the error in (left x, y, right x, y), in box sides."""

    mean: list[float]
    covariance: list[list[float]]

    @classmethod
    def cross_validated(cls, trainer: StageTrainer, choice: Choice) -> Self:
        # On all rows: a stage fitted to the search's few would err more than the real one.
        found = trainer.held_out(KRR_P, choice, np.arange(len(trainer.points)))
        errors = (found - trainer.points).reshape(-1, 4)
        return cls(errors.mean(0).tolist(), np.cov(errors, rowvar=False).tolist())

    def perturb(self, eyes: Array, rng: np.random.Generator) -> Array:
        """Equation 8, for true eyes (count, 2, 2)."""
        errors = rng.multivariate_normal(self.mean, self.covariance, len(eyes))
        perturbed: Array = eyes + errors.reshape(eyes.shape)
        return perturbed
