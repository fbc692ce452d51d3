"""The bundled model in poor pictures and on large faces, its expected errors and its head pose."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from benchmarks.common import chosen_landmarker, data_folder, print_table
from benchmarks.films import with_noise
from edge_shape import Landmarker
from edge_shape.datasets import Sample, read_dataset
from edge_shape.evaluation.protocol import Case, cases
from edge_shape.evaluation.scores import locator, score
from edge_shape.runtime.face import RADIUS_90
from edge_shape.runtime.geometry import Array, box_around, iou, similarity, transform_points
from edge_shape.runtime.picture import to_grey
from edge_shape.shapes.alignment import reference_shape
from edge_shape.training.scheme import Scheme

_IMM_EYES = [list(range(13, 21)), list(range(21, 29))]
_NOIR = np.array([[0.5, 0.15, 0.25], [0.1, 0.4, 0.2], [0.15, 0.25, 0.75]])
"""Infrared reaches all three channels, and red most."""
_CONDITIONS: dict[str, Callable[[Array], Array]] = {
    "clean": lambda image: image,
    "limited range (16-235)": lambda image: cv2.convertScaleAbs(image, None, 219 / 255, 16),
    "low contrast (a quarter)": lambda image: cv2.convertScaleAbs(image, None, 0.25, 96),
    "dim (a fifth of the light)": lambda image: cv2.convertScaleAbs(image, None, 0.2),
    "dim, with noise of 4 levels": lambda image: with_noise(image * 0.2, np.random.default_rng(0)),
    "grey, as an infrared camera gives": to_grey,
    "pink, as a NoIR module gives": lambda image: cv2.transform(image, _NOIR),
    "orange, as under a street lamp": lambda image: cv2.multiply(image, (0.2, 0.6, 1, 0)),
    "RGB passed for BGR": lambda image: image[..., ::-1],
    "motion blur of 3 px": lambda image: cv2.blur(image, (3, 1)),
    "motion blur of 7 px": lambda image: cv2.blur(image, (7, 1)),
}


def in_poor_pictures(landmarker: Landmarker, samples: Sequence[Sample]) -> None:
    def is_found(case: Case) -> bool:
        boxes = np.reshape([face.box for face in landmarker.predict(case.image)], (-1, 4))
        return bool((iou(boxes, box_around(case.truth)[None]) > 0.3).any())

    clean, rows = list(cases(samples, 10)), []
    for name, spoil in _CONDITIONS.items():
        spoilt = [case._replace(image=spoil(case.image)) for case in clean]
        found = np.mean([is_found(case) for case in spoilt])
        rows.append([name, score(locator(landmarker), spoilt).mean_percent, f"{found:.1%}"])
    print_table(["`test` at 10 px", "error on given boxes, %", "found with no box"], rows)


def on_large_faces(landmarker: Landmarker, samples: Sequence[Sample]) -> None:
    def enlarged(case: Case, factor: int) -> Case:
        image = cv2.resize(case.image, None, None, factor, factor, cv2.INTER_CUBIC)
        x, y, width, height = np.multiply(case.box, factor)
        shift = (factor - 1) / 2
        return Case(
            image,
            (x + shift, y + shift, width, height),
            case.truth * factor + shift,
            case.unit * factor,
        )

    stored = list(cases(samples, None))
    sets = {
        "20 px": cases(samples, 20),
        "as stored (up to 44 px)": stored,
        "enlarged 5 times": (enlarged(case, 5) for case in stored),
    }
    errors = [score(locator(landmarker), made).mean_percent for made in sets.values()]
    print_table(["`test`", *sets], [["error, %", *errors]])


def coverage(landmarker: Landmarker, samples: Sequence[Sample], size: int, rough: bool) -> str:
    """The share of points within the 90% radius that their expected error implies."""
    inside = []
    for case in cases(samples, size, rough=rough):
        (face,) = landmarker.predict(case.image, [case.box])
        inside.append(np.linalg.norm(face.points - case.truth, axis=1) < RADIUS_90 * face.errors)
    return f"{np.mean(inside):.1%}"


def under_cover(landmarker: Landmarker, samples: Sequence[Sample]) -> None:
    """The covers are of kinds that training never draws: a visor, and a glare that adds light."""

    def visor(case: Case) -> tuple[Array, Array]:
        left, right = case.truth[36], case.truth[45]
        ends = np.round([left - 0.15 * (right - left), right + 0.15 * (right - left)]).astype(int)
        mask = cv2.line(np.zeros(case.image.shape[:2], np.uint8), *ends.tolist(), 255, 4)
        return np.where(mask[..., None], case.image // 12, case.image), mask

    def glare(case: Case) -> tuple[Array, Array]:
        spot = case.truth[int(case.truth.sum()) % 68]
        pixels = np.indices(case.image.shape[:2])[::-1].transpose(1, 2, 0)
        light = 500 * np.exp(-np.square(pixels - spot).sum(2) / 36)
        return (case.image + light[..., None]).clip(0, 255).astype(np.uint8), light > 200

    shares = []
    for cover in (visor, glare):
        inside = []
        for case in cases(samples, 10):
            image, mask = cover(case)
            (face,) = landmarker.predict(image, [case.box])
            x, y = case.truth.round().clip(0, np.array(mask.shape[::-1]) - 1).astype(int).T
            is_near = np.linalg.norm(face.points - case.truth, axis=1) < RADIUS_90 * face.errors
            inside += is_near[mask[y, x] > 0].tolist()
        shares.append(f"{np.mean(inside):.1%}")
    print_table(["hidden points within the 90% radius", "a dark visor", "glare"], [["", *shares]])


def head_pose(landmarker: Landmarker, samples: Sequence[Sample], imm: Sequence[Sample]) -> None:
    def angle(name: str, image: Array, box: Sequence[float]) -> float:
        return float(getattr(landmarker.predict(image, [box])[0].pose, name))

    yaws = []
    scheme = Scheme("face", reference_shape(np.array([s.points for s in imm])), _IMM_EYES)
    # In view 3 people turn to their own right, which is the picture's left.
    for view, sign in {"-3": -1, "-4": 1}.items():
        turned = [sample for sample in imm if view in sample.picture.name]
        yaws += [sign * angle("yaw", c.image, c.box) for c in cases(turned, 10, scheme=scheme)]
    misses = []
    for case in cases(samples, 10):
        centre = complex(*case.box[:2]) + complex(*case.box[2:]) / 2
        for degrees in (-30, -15, 15, 30):
            x_axis = np.exp(1j * np.radians(degrees))
            affine = similarity(x_axis, centre - x_axis * centre)
            image = cv2.warpAffine(
                case.image,
                affine.T,
                case.image.shape[1::-1],
                None,
                cv2.INTER_CUBIC,
                cv2.BORDER_REPLICATE,
            )
            truth = transform_points(case.truth, affine)
            eye_line = (truth[42:48].mean(0) - truth[36:42].mean(0)) @ (1, 1j)
            misses.append(abs(angle("roll", image, case.box) - np.angle(eye_line, deg=True)))
    print_table(
        ["yaw has the right sign", "mean yaw", "mean roll error", "roll within 3°"],
        [
            [
                f"{np.mean(np.array(yaws) > 0):.1%}",
                f"{np.mean(yaws):.0f}°",
                f"{np.mean(misses):.1f}°",
                f"{np.mean(np.array(misses) <= 3):.1%}",
            ]
        ],
    )


def main() -> None:
    data, landmarker = data_folder(), chosen_landmarker()
    sets = {name: read_dataset(data / "300w" / name) for name in ("test", "hard")}
    in_poor_pictures(landmarker, sets["test"])
    on_large_faces(landmarker, sets["test"])
    columns = [(size, rough) for rough in (False, True) for size in (5, 10, 20)]
    print_table(
        [
            "within the 90% radius",
            *(f"{'rough' if r else 'clean'} {size} px" for size, r in columns),
        ],
        [
            [f"`{name}`", *(coverage(landmarker, s, *column) for column in columns)]
            for name, s in sets.items()
        ],
    )
    under_cover(landmarker, sets["test"])
    head_pose(landmarker, sets["test"], read_dataset(data / "imm"))


if __name__ == "__main__":
    main()
