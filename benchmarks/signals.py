"""Each signal against labels, at 5, 10 and 20 px between the eyes.

python -m benchmarks.signals [WEIGHTS]
"""

from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import chosen_landmarker, data_folder, print_table
from benchmarks.field import eye_opening, mouth_opening, shrunk
from edge_shape import Face, Landmarker
from edge_shape.datasets import read_dataset
from edge_shape.evaluation.protocol import cases
from edge_shape.runtime.geometry import Array
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance

_SIZES = 5, 10, 20
_PICTURE_WIDTHS = {"turned": 6.7, "masked": 5.8}
"""In eye distances."""


def portraits(landmarker: Landmarker, folder: Path, size: int) -> tuple[Array, list[Face]]:
    """The names and the faces. One that is not found is given a box in the picture's middle."""
    side, faces = round(size * _PICTURE_WIDTHS[folder.name]), []
    paths, middle = sorted(folder.glob("*.jpg")), [side / 2 - 1.1 * size] * 2 + [2.2 * size] * 2
    for path in paths:
        image = shrunk(path, side)
        faces.append((landmarker.predict(image) or landmarker.predict(image, [middle]))[0])
    return np.array([path.stem for path in paths]), faces


def values(faces: list[Face], name: str) -> Array:
    """NaN where the signal is None."""
    return np.array([getattr(face.signals, name) for face in faces], float)


def correlation(first: Array, second: Array) -> float:
    known = ~np.isnan(first)
    return (
        np.corrcoef(first[known], second[known])[0, 1] if known.sum() > len(known) / 2 else np.nan
    )


def brow_height(points: Array) -> float:
    gap = points[[19, 20, 23, 24]].mean(0) - points[[36, 39, 42, 45]].mean(0)
    return float(np.linalg.norm(gap) / eye_distance(points, ibug.EYES))


def measure(landmarker: Landmarker, data: Path, size: int) -> dict[str, float]:
    names, faces = portraits(landmarker, data / "turned", size)
    is_front, is_profile = (np.char.endswith(names, view) for view in ("front", "profile"))
    shown, is_smiling = ~is_profile, np.char.find(names, "smiling") >= 0
    smiles = np.nan_to_num(values(faces, "smile"), nan=0.5)
    rows = {
        "`smile`: AUC, smiling above neutral": roc_auc_score(is_smiling[shown], smiles[shown]),
        "`facing`: AUC, front above three-quarter": roc_auc_score(
            is_front[shown], values(faces, "facing")[shown]
        ),
    }
    made = list(cases(read_dataset(data / "300w/test"), size))
    fitted = [landmarker.predict(case.image, [case.box])[0] for case in made]
    labels = {
        "mouth_open": mouth_opening,
        "brow_raise": brow_height,
        "left_eye_open": lambda points: eye_opening(points)[1],
        "right_eye_open": lambda points: eye_opening(points)[0],
    }
    for name, label in labels.items():
        truth = np.array([label(case.truth) for case in made])
        rows[f"`{name}`: correlation with the labels"] = correlation(values(fitted, name), truth)

    # Each three-quarter view beside the same person's front view with the same expression.
    turned = np.flatnonzero(shown & ~is_front)
    fronts = [names.tolist().index(name.rsplit("_", 2)[0] + "_front") for name in names[turned]]
    for name in ("mouth_open", "smile", "brow_raise", "left_eye_open"):
        changes = np.abs(values(faces, name)[turned] - values(faces, name)[fronts])
        changes = changes[~np.isnan(changes)]
        rows[f"`{name}`: median change on a turn of 40°"] = (
            np.median(changes) if len(changes) else np.nan
        )
    for name, lot in {
        "masked": portraits(landmarker, data / "masked", size)[1],
        "test": fitted,
    }.items():
        rows[f"the mouth's signals: share null on `{name}`"] = np.isnan(
            values(lot, "mouth_open")
        ).mean()
    return rows


def main() -> None:
    landmarker = chosen_landmarker()
    columns = [measure(landmarker, data_folder(), size) for size in _SIZES]
    rows = [
        [name, *(f"{column[name]:.3f}".replace("nan", "null") for column in columns)]
        for name in columns[0]
    ]
    print_table(["", *(f"{size} px" for size in _SIZES)], rows)


if __name__ == "__main__":
    main()
