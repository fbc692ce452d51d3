"""Every step from the sets to the networks of the open weights, and on to the research ones."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from edge_shape.runtime.detection.detector import Detector
from edge_shape.runtime.detection.verifier import Verifier
from edge_shape.runtime.geometry import Array
from edge_shape.shapes import ibug
from edge_shape.shapes.alignment import reference_shape
from export import assembly, datasets, face_sets, labelling, sources
from export.detector import DetectorNetwork, detector_file, train_detector
from export.examples import FaceSampler
from export.face_sets import Groups
from export.mesh import MeshRule, with_meshes
from export.networks import AlignerNetwork, RefinerNetwork, VerifierNetwork
from export.optimise import restore
from export.proposals import ProposalSampler, mine, verified
from export.scenes import LabelledScene, SceneGroups, all_scenes, load_scenes, save_scenes
from export.smiles import smiles
from export.steps import Steps, kept
from export.teachers import ProfileTeacher, ResNetTeacher
from export.training import train_face_network
from export.yunet import YuNet

Network = TypeVar("Network", bound=torch.nn.Module)


class Recipe(Steps):
    """What both sets of weights do alike, each with its own faces, scenes and lengths."""

    detector_steps: int
    verifier_steps: int
    refiner_steps: int
    mining_passes: int
    pasted_share: float
    coverage: float
    """Of held-out points within the 90% radius. Other pictures are harder, and get less."""
    open: "OpenRecipe"

    def faces(self) -> Groups:
        raise NotImplementedError

    def faces_to_find(self) -> Groups:
        """With more of what hides a face from a detector, and less of what only moves a point."""
        raise NotImplementedError

    def scenes(self) -> SceneGroups:
        raise NotImplementedError

    def asymmetry(self) -> Array:
        """(68, 2): what is added to the networks' mirror-symmetric points, in box sides."""
        return np.zeros((ibug.POINT_COUNT, 2))

    def sampler(self, groups: Groups, held_out: bool = False) -> FaceSampler:
        scenes = all_scenes(self.scenes())
        backdrops = [scene.image for scene in scenes if not (len(scene.faces) or scene.is_held_out)]
        heads = self.open.whole_by_mesh()
        return FaceSampler(groups, self.open.reference(), backdrops, heads, held_out)

    def held_out_faces(self) -> FaceSampler:
        """Of the first group, whose labels are the surest."""
        return self.sampler(self.faces()[:1], held_out=True)

    def detector(self) -> DetectorNetwork:
        def train(network: DetectorNetwork, folder: Path) -> None:
            faces, steps = self.sampler(self.faces_to_find()), self.count(self.detector_steps)
            share = self.pasted_share
            train_detector(network, self.scenes(), faces, folder, steps=steps, pasted_share=share)

        return self._trained("detector", DetectorNetwork(), train)

    def proposals(self) -> Array:
        """What the detector proposes in the scenes."""

        def save(folder: Path) -> None:
            model = detector_file(self.detector(), self.scenes())
            detector = Detector(assembly.save_network(model, folder / "detector.onnx"))
            passes = self.count(self.mining_passes)
            np.save(folder / "array.npy", mine(detector, self.scenes(), passes, not self.is_open))

        return self._kept_array("proposals", save)

    def verified_proposals(self) -> Array:
        def save(folder: Path) -> None:
            model = assembly.verifier_file(self.frozen_verifier(), self.open.reference())
            verifier = Verifier(assembly.save_network(model, folder / "verifier.onnx"))
            np.save(folder / "array.npy", verified(self.proposals(), verifier, self.scenes()))

        return self._kept_array("verified_proposals", save)

    def verifier(self) -> VerifierNetwork:
        def train(network: VerifierNetwork, folder: Path) -> None:
            train_face_network(
                network,
                self.sampler(self.faces_to_find()),
                self.held_out_faces(),
                folder,
                steps=self.count(self.verifier_steps),
                batch=112,
                reuse=6,
                rate=6e-3,
                proposals=self._proposal_sampler(self.proposals()).example,
                proposal_batch=160,
                score_weight=8,
            )

        return self._trained("verifier", VerifierNetwork(self.open.reference()), train)

    def frozen_verifier(self) -> assembly.Frozen:
        return assembly.Frozen(self.verifier(), self.sampler(self.faces_to_find()))

    def aligner(self) -> AlignerNetwork:
        def train(network: AlignerNetwork, folder: Path) -> None:
            faces, held_out = self.sampler(self.faces()), self.held_out_faces()
            steps = self.count(9000)
            train_face_network(
                network, faces, held_out, folder, steps=steps, batch=192, rate=6e-3, reuse=8
            )

        return self._trained("aligner", AlignerNetwork(self.open.reference()), train)

    def refiner(self) -> RefinerNetwork:
        def train(network: RefinerNetwork, folder: Path) -> None:
            train_face_network(
                network,
                self.sampler(self.faces()),
                self.held_out_faces(),
                folder,
                steps=self.count(self.refiner_steps),
                batch=432,
                reuse=10,
                rate=6e-3,
                proposals=self._proposal_sampler(self.verified_proposals()).example,
                proposal_batch=80,
                # At 1, the score's noisy gradient is 2.5 times the points', and drowns it.
                score_weight=0.15,
            )

        return self._trained("refiner", RefinerNetwork(self.open.reference()), train)

    def _proposal_sampler(self, proposals: Array) -> ProposalSampler:
        return ProposalSampler(proposals, self.scenes(), self.sampler(self.faces_to_find()))

    def _kept_array(self, name: str, save: Callable[[Path], None]) -> Array:
        folder = self.folder_of(f"{type(self).__name__}.{name}", save)
        return np.asarray(np.load(folder / "array.npy"))

    def _kept_scenes(
        self, name: str, read: Callable[[], Iterable[LabelledScene]]
    ) -> list[LabelledScene]:
        step = f"{type(self).__name__}.{name}"
        return load_scenes(self.folder_of(step, lambda folder: save_scenes(read(), folder)))

    def _trained(
        self, name: str, network: Network, train: Callable[[Network, Path], None]
    ) -> Network:
        """Nothing starts from another step's weights."""
        restore(network, self.folder_of(f"{type(self).__name__}.{name}", partial(train, network)))
        return network


class OpenRecipe(Recipe):
    name, is_open = "open", True
    detector_steps, verifier_steps, refiner_steps = 18_000, 10_500, 10_000
    mining_passes, pasted_share = 2, 0.65
    # A model's labels are nearer to what its pupil says than people's would be.
    coverage = 0.975

    @property
    def open(self) -> "OpenRecipe":  # type: ignore[override]
        return self

    def faces(self) -> Groups:
        return [
            (0.62, self.tight_by_mesh()),
            (0.03, self.whole_by_mesh()),
            (0.15, self.by_teacher()),
            (0.08, self.turned()),
            (0.12, self.expressive()),
        ]

    def faces_to_find(self) -> Groups:
        taught = self.by_teacher()
        return [
            (0.5, self.tight_by_mesh()),
            (0.12, self.whole_by_mesh()),
            (0.22, taught),
            (0.08, taught[: np.isnan(self.whole_by_mesh()["yaw"]).sum()]),
            (0.05, self.turned()),
            (0.03, self.expressive()),
        ]

    def scenes(self) -> SceneGroups:
        def read() -> Iterable[LabelledScene]:
            self.use(sources.MEDIAPIPE)
            people, things = self.use(sources.COCO), self.use(sources.NIPS)
            return chain(datasets.coco(people), datasets.nips(things))

        return _by_suffix(self._kept_scenes("scenes", read), {".jpg": 0.6, "": 0.4})

    def rule(self) -> MeshRule:
        return MeshRule(self._fronts())

    @kept
    def reference(self) -> Array:
        faces = self.tight_by_mesh()
        shapes = faces["points"][np.abs(faces["yaw"]) < 30]
        return reference_shape(np.concatenate([shapes, shapes[:, ibug.MIRROR] * (-1, 1)]))

    def teacher(self) -> ProfileTeacher:
        def train(network: ProfileTeacher, folder: Path) -> None:
            real = [(0.55, self.tight_by_mesh()), (0.08, self.whole_by_mesh())]
            groups = [*real, (0.25, self.turned()), (0.12, self.expressive())]
            faces, held_out = self.sampler(groups), self.sampler(groups, held_out=True)
            steps = self.count(5000)
            train_face_network(
                network, faces, held_out, folder, steps=steps, batch=48, rate=3e-3, reuse=6
            )

        return self._trained("teacher", ProfileTeacher(self.reference()), train)

    @kept
    def by_teacher(self) -> Array:
        """The faces that the mesh cannot label, most of them profiles. Whole heads come first."""
        lots = self.whole_by_mesh(), self.tight_by_mesh()
        faces = np.concatenate([lot[np.isnan(lot["yaw"])] for lot in lots])
        labelling.label_the_rest(faces, self.teacher(), self.reference())
        return faces

    @kept
    def turned(self) -> Array:
        groups = [(0.8, self.tight_by_mesh()), (0.2, self.whole_by_mesh())]
        return face_sets.turned(groups, self.rule(), self.count(10_000))

    @kept
    def expressive(self) -> Array:
        groups = [(0.88, self.tight_by_mesh()), (0.12, self.whole_by_mesh())]
        return face_sets.expressive(groups, self.count(12_000))

    @kept
    def tight_by_mesh(self) -> Array:
        return self.by_mesh(self.fairface())

    @kept
    def whole_by_mesh(self) -> Array:
        faces = self.by_mesh(np.concatenate([self.london(), self.heads()]))
        faces["yaw"][np.flatnonzero(np.char.endswith(self._london_views(), "profile"))] = np.nan
        return faces

    def by_mesh(self, unlabelled: Array) -> Array:
        faces, rule, views = unlabelled.copy(), self.rule(), self._london_views()
        labelling.by_mesh(faces, rule)
        shown = ~np.char.endswith(views, "profile")
        examples = self.london()["mesh"][shown], np.char.startswith(views[shown], "smiling")
        faces["smile"] = smiles(rule, faces["mesh"], *examples)
        return faces

    @kept
    def fairface(self) -> Array:
        return with_meshes(datasets.fairface(self.use(sources.FAIRFACE)), self.rule().mirror)

    @kept
    def london(self) -> Array:
        paths = datasets.london_pictures(self.use(sources.LONDON))
        return with_meshes(datasets.portraits(paths), self.rule().mirror)

    @kept
    def heads(self) -> Array:
        paths = datasets.pictures_in(self.use(sources.PORTRAITS), "*/256/*.jpg")
        in_scenes = datasets.faces_in(all_scenes(self.scenes()))
        return with_meshes(chain(datasets.portraits(paths), in_scenes), self.rule().mirror)

    @kept
    def _fronts(self) -> Array:
        self.use(sources.MEDIAPIPE)
        paths = datasets.london_pictures(self.use(sources.LONDON))
        fronts = (path for path in paths if path.parent.name == "neutral_front")
        return with_meshes(datasets.portraits(fronts))["mesh"]

    def _london_views(self) -> Array:
        paths = datasets.london_pictures(self.use(sources.LONDON))
        return np.array([path.parent.name for path in paths])


class ResearchRecipe(Recipe):
    name, is_open = "research", False
    detector_steps, verifier_steps, refiner_steps = 25_000, 19_000, 29_000
    mining_passes, pasted_share = 1, 0.25
    coverage = 0.925

    @cached_property
    def open(self) -> OpenRecipe:  # type: ignore[override]
        return self.part(OpenRecipe)

    def faces(self) -> Groups:
        return [
            (0.16, self.by_people()),
            (0.16, self.morphed()),
            (0.27, self.tight_by_teacher()),
            (0.26, self.whole_by_teacher()),
            (0.05, self.open.by_teacher()),
            (0.02, self.open.turned()),
            (0.08, self.expressive()),
        ]

    def faces_to_find(self) -> Groups:
        return [
            (0.14, self.by_people()),
            (0.2, self.tight_by_teacher()),
            (0.5, self.whole_by_teacher()),
            (0.14, self.open.by_teacher()),
            (0.02, self.expressive()),
        ]

    def scenes(self) -> SceneGroups:
        def read() -> Iterable[LabelledScene]:
            crowds, rooms = self.use(sources.WIDER), self.use(sources.HOUSES)
            return chain(datasets.wider(crowds), datasets.houses(rooms))

        def yunet() -> YuNet:
            return YuNet(self.use(sources.YUNET) / "yunet_n_dynamic.onnx", min_score=0.3)

        scenes = self._kept_scenes("scenes", read)
        crowds = [scene for scene in scenes if len(scene.faces)]
        rooms = [scene for scene in scenes if not len(scene.faces)]
        (_, few_people), (_, things) = self.open.scenes()
        people = self._kept_scenes(
            "people", lambda: datasets.other_coco(self.use(sources.OTHER_COCO), yunet())
        )
        pets = self._kept_scenes("pets", lambda: datasets.pets(self.use(sources.PETS), yunet()))
        return [
            (0.64, crowds),
            (0.05, rooms),
            (0.2, [*people, *few_people]),
            (0.05, things),
            (0.06, pets),
        ]

    @kept
    def asymmetry(self) -> Array:
        return labelling.asymmetry(self.w300(), self.open.rule(), self.open.reference())

    def teacher(self) -> ResNetTeacher:
        def train(network: ResNetTeacher, folder: Path) -> None:
            network.load_pretrained(self.use(sources.RESNET) / "model.safetensors")
            groups = [(0.65, self.by_people()), (0.35, self.morphed())]
            faces, held_out = self.open.sampler(groups), self.open.sampler(groups[:1], True)
            steps = self.count(5500)
            train_face_network(
                network, faces, held_out, folder, steps=steps, batch=24, rate=2e-3, reuse=1
            )

        return self._trained("teacher", ResNetTeacher(self.open.reference()), train)

    @kept
    def by_people(self) -> Array:
        faces = self.open.by_mesh(self.w300())
        labelling.symmetrise(faces, self.asymmetry(), self.open.reference())
        return faces

    @kept
    def morphed(self) -> Array:
        return face_sets.morphed(self.by_people(), self.open.reference(), self.count(12_000))

    @kept
    def tight_by_teacher(self) -> Array:
        faces = self.open.tight_by_mesh()
        return self._relabelled(faces[~np.isnan(faces["yaw"])])

    @kept
    def whole_by_teacher(self) -> Array:
        own = self.open.by_mesh(self.wider())
        return self._relabelled(np.concatenate([own, self.open.whole_by_mesh()]))

    @kept
    def expressive(self) -> Array:
        lots = self.tight_by_teacher(), self.whole_by_teacher(), self.by_people()
        return face_sets.expressive(
            [*zip((0.55, 0.25, 0.2), lots, strict=True)], self.count(12_000)
        )

    @kept
    def w300(self) -> Array:
        return with_meshes(datasets.w300(self.use(sources.W300)), self.open.rule().mirror)

    @kept
    def wider(self) -> Array:
        faces = datasets.faces_in(datasets.wider(self.use(sources.WIDER)))
        return with_meshes(faces, self.open.rule().mirror)

    def _relabelled(self, faces: Array) -> Array:
        """With points as 300-W's people would place them, by the mesh and both teachers."""
        people = self.by_people()
        regression = labelling.MeshRegression(self.open.rule(), people[~people["is_held_out"]])
        rows = np.flatnonzero(~np.isnan(faces["yaw"]))
        faces["points"][rows] = regression(faces["mesh"][rows])
        reference = self.open.reference()
        labelling.label_the_rest(faces, self.open.teacher(), reference)
        labelling.refine(faces, self.teacher(), reference)
        return faces


def _by_suffix(scenes: list[LabelledScene], shares: dict[str, float]) -> SceneGroups:
    return [
        (share, [scene for scene in scenes if Path(scene.name).suffix == suffix])
        for suffix, share in shares.items()
    ]
