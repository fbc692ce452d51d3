"""Every step from the data to the bundled files. Each keeps its result, so a build can resume."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from edge_shape.files import replacing
from edge_shape.runtime import screen
from edge_shape.runtime.detection.detector import Detector
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.shapes import ibug
from edge_shape.shapes.alignment import reference_shape
from edge_shape.training.export import write_model
from export import assembly, labelling
from export.detector import Proposer, train_proposer
from export.detector_file import proposer_file
from export.faces import LabelledFace, load_300w, read_grey
from export.head_shape import head_axes_matrix
from export.morphs import morphs
from export.patch_sets import PATCH_EXTENT, PATCH_SIZE, face_patches
from export.scenes import load_scenes
from export.screen import Screener, screener_file, train_screener
from export.stages import Aligner, Examples, Refiner, train_stage
from export.teacher import Teacher, train_teacher
from export.verdicts import as_faces, balanced, verdict_patches

TERMS = (
    "Non-commercial research only. It learned from 300-W (research only), WIDER FACE "
    "(CC BY-NC-ND 4.0), FairFace (CC BY 4.0) and Ahmed and Moustafa's house pictures."
)
_SHARE_OF_300W = 0.3
_MORPHS_PER_REAL_FACE = 1.5
"""Among the patches."""
Network = TypeVar("Network")


@dataclass(frozen=True)
class Recipe:
    data: Path
    work: Path
    effort: float = 1.0
    """Scales every count of steps and patches."""

    def __post_init__(self) -> None:
        self.work.mkdir(parents=True, exist_ok=True)

    def write_detector(self, path: Path) -> None:
        _write(path, self.detector.read_bytes())

    def write_screen(self, path: Path) -> None:
        screener = _seeded(Screener)
        verdicts = self._kept("screen_patches", lambda: self._verdicts(screen.SIZE, passes=24))
        train_screener(screener, verdicts, self.work / "screen.pt", self._count(54_000))
        sample = np.random.default_rng(0).choice(verdicts["patch"], 2000)
        _write(path, screener_file(screener, sample))

    def write_landmarks(self, path: Path) -> None:
        # The heads learn only from labels that people placed, so those decide where a point is.
        faces, verdicts = (
            self._patches_of(self._300w[0], self._count(150_000)),
            self.verdict_patches,
        )
        verdicts = verdicts[self._hard_verdicts.choose(len(faces) // 3, np.random.default_rng(0))]
        aside = assembly.Patches(self.aside_patches, self.aside_verdicts)
        cascade = assembly.KernelCascade(
            self.aligner, self.refiner, assembly.Patches(faces, verdicts), aside
        )
        model = cascade.model(head_axes_matrix(_shapes(self._300w[0]), self.reference))
        cascade.check(model, aside.faces["patch"][:256])
        write_model(model, self._info(), path)

    @cached_property
    def reference(self) -> Array:
        training = self._300w[0]
        return reference_shape(_shapes([*training, *(face.mirrored() for face in training)]))

    @cached_property
    def detector(self) -> Path:
        proposer = _seeded(Proposer)
        scenes, portraits = load_scenes(self.data)[0], self._300w[0] + self._unlabelled_wider
        train_proposer(proposer, scenes, portraits, self.work / "detector.pt", self._count(55_000))
        path = self.work / "detector.onnx"
        _write(path, proposer_file(proposer, [scene.image for scene in scenes[::20]]))
        return path

    @cached_property
    def model_labelled(self) -> list[LabelledFace]:
        training, aside = self._300w
        faces = self._unlabelled_wider + labelling.load_unlabelled(
            self.data, "fairface", self.reference
        )

        def label() -> Array:
            teacher = _seeded(lambda: Teacher(self.reference))
            train_teacher(
                teacher, training, aside, self._rooms, self.work / "teacher.pt", self._count(8000)
            )
            mesh = labelling.MeshTeacher(self.reference, training)
            return labelling.label(faces, teacher.locate, mesh.locate, aside)

        labelled = labelling.relabelled(faces, self._kept("labels", label))
        return [face for face in labelled if not np.isnan(face.points).any()]

    @cached_property
    def face_patches(self) -> Array:
        def cut() -> Array:
            ours, theirs = self.model_labelled, self._300w[0]
            # FairFace's small, tight pictures show less of the head, so they count for less.
            sides = np.array([len(face.image) for face in ours])
            weights = np.append(
                np.full(len(theirs), _SHARE_OF_300W / len(theirs)),
                (1 - _SHARE_OF_300W) * sides / sides.sum(),
            )
            real, copies = theirs + ours, self._count(12)
            faces = real + morphs(real, self.reference, copies)
            weights = np.append(weights, np.tile(weights, copies) * _MORPHS_PER_REAL_FACE / copies)
            return face_patches(faces, weights, self.reference, self._rooms, self._count(2_400_000))

        return self._kept("face_patches", cut)

    @cached_property
    def aside_patches(self) -> Array:
        return self._patches_of(self._300w[1], 4000)

    @cached_property
    def verdict_patches(self) -> Array:
        return self._kept("verdict_patches", lambda: self._verdicts(PATCH_SIZE, passes=5))

    @cached_property
    def aside_verdicts(self) -> Array:
        def cut() -> Array:
            scenes = load_scenes(self.data)[1]
            return verdict_patches(scenes, Detector(self.detector).propose, PATCH_SIZE, passes=4)

        return self._kept("aside_verdicts", cut)

    @cached_property
    def aligner(self) -> Aligner:
        aligner, verdicts = _seeded(lambda: Aligner(self.reference)), self.verdict_patches
        train_stage(
            aligner,
            Examples(self.face_patches),
            Examples(verdicts, weights=balanced(verdicts, np.ones(len(verdicts)))),
            Examples(self.aside_patches),
            self.work / "aligner.pt",
            steps=self._count(45_000),
            batch=(176, 80),
            verdict_weight=1.5,
        )
        return aligner

    @cached_property
    def refiner(self) -> Refiner:
        refiner = _seeded(lambda: Refiner(self.reference))
        affines = self._kept(
            "face_placements", lambda: self.aligner.affines(self.face_patches["patch"])[0]
        )
        train_stage(
            refiner,
            Examples(self.face_patches, affines),
            self._hard_verdicts,
            Examples(self.aside_patches, self.aligner.affines(self.aside_patches["patch"])[0]),
            self.work / "refiner.pt",
            steps=self._count(122_000),
            batch=(216, 40),
            verdict_weight=0.4,
            rate=6e-3,
        )
        return refiner

    @cached_property
    def _hard_verdicts(self) -> Examples:
        """The verdicts, drawn more often where the first stage was unsure or wrong."""
        verdicts = self.verdict_patches
        affines, logits = self.aligner.affines(verdicts["patch"])
        doubt = np.abs(1 / (1 + np.exp(-logits)) - verdicts["is_face"])
        return Examples(verdicts, affines, balanced(verdicts, 0.03 + np.minimum(doubt, 0.3)))

    @cached_property
    def _300w(self) -> tuple[list[LabelledFace], list[LabelledFace]]:
        return load_300w(self.data)

    @cached_property
    def _unlabelled_wider(self) -> list[LabelledFace]:
        return labelling.load_unlabelled(self.data, "wider", self.reference)

    @cached_property
    def _rooms(self) -> list[Array]:
        return [read_grey(path) for path in sorted(self.data.glob("rooms/train/*.jpg"))]

    def _info(self) -> ModelInfo:
        return ModelInfo(
            kind="face",
            patch_size=PATCH_SIZE,
            patch_extent=PATCH_EXTENT,
            reference_shape=self.reference.round(5).tolist(),
            eyes=[list(eye) for eye in ibug.EYES],
            mirror=ibug.MIRROR.tolist(),
            contours=ibug.CONTOURS,
            terms=TERMS,
            details={
                "Method": (
                    "two stages of learned features under kernel ridge regression, "
                    f"and {assembly.SHAPE_MODES} PCA shape modes"
                ),
                "Trained on": (
                    f"{len(self._300w[0]):,} faces of 300-W and "
                    f"{len(self.model_labelled):,} model-labelled faces of WIDER FACE and FairFace"
                ),
            },
        )

    def _verdicts(self, size: int, passes: int) -> Array:
        scenes = load_scenes(self.data)[0]
        eager = partial(Detector(self.detector).propose, least_logit=-1.7)
        proposed = verdict_patches(scenes, eager, size, self._count(passes))
        # These add large faces, profiles and others that the detector misses.
        faces = [face for scene in scenes for face in scene.faces(self.reference)]
        faces += self._unlabelled_wider + self._300w[0]
        known = self._patches_of(faces, self._count(25_000 * passes), size)
        return np.concatenate([proposed, as_faces(known["patch"])])

    def _patches_of(self, faces: list[LabelledFace], count: int, size: int = PATCH_SIZE) -> Array:
        return face_patches(faces, np.ones(len(faces)), self.reference, self._rooms, count, size)

    def _count(self, full: int) -> int:
        return max(1, round(full * self.effort))

    def _kept(self, name: str, make: Callable[[], Array]) -> Array:
        path = self.work / f"{name}.npy"
        if not path.exists():
            array = make()
            with replacing(path) as file:
                np.save(file, array)
        return np.asarray(np.load(path, mmap_mode="r"))


def _write(path: Path, model: bytes) -> None:
    with replacing(path) as file:
        file.write_bytes(model)


def _seeded(build: Callable[[], Network]) -> Network:
    torch.manual_seed(0)
    return build()


def _shapes(faces: list[LabelledFace]) -> Array:
    return np.array([face.points for face in faces])
