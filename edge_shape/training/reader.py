"""Readers: the ONNX graphs that give a stage its features.

A reader takes `patches` and, unless it is a cascade's first, `start` (batch, n, 2): the points that
the stage before found. It gives `features` (batch, d) and, if it re-aligns, the affine transform
`placement` (batch, 3, 2). Any further outputs become outputs of the exported model, in which the
tensors of stage i's reader are named `stage{i}/{name}`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from edge_shape.datasets.parallel import in_parallel
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.session import open_session
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.kernel import blocks
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.normaliser import Anchors, Patch, add_affine

_BYTES_PER_BATCH = 200_000
"""So few patches at a time that the operators' work stays in the processor's cache."""


@dataclass(frozen=True)
class FeatureInputs:
    """What features may look at. In a cascade's first stage there is only the patch."""

    patch: Patch
    affine: str | None
    points: str | None
    count: int
    """How many points there are."""


Features = Callable[[Graph, FeatureInputs], str]
"""Adds the operators that compute features (batch, d), and returns their tensor."""


@dataclass(frozen=True, eq=False)
class Reading:
    features: Array
    """(count, d) float32."""
    affines: Array
    """(count, 3, 2): from the stage's aligned coordinates to the box's."""
    errors: Array | None = None
    """(count, n): the expected errors, from a reader that gives them."""


def with_channels(patches: Array) -> Array:
    """Patches (count, P, P) or (count, channels, P, P) as the latter, which graphs take."""
    return patches[:, None] if patches.ndim == 3 else patches


class Reader:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model

    @classmethod
    def of(
        cls,
        features: Features,
        patch_size: int,
        patch_extent: float,
        reference: Array | None = None,
        anchors: Anchors | None = None,
    ) -> "Reader":
        """Features of the box itself or, given a `reference` (n, 2), of a crop aligned to it."""
        graph = Graph()
        patches = graph.input("patches", [BATCH, 1, patch_size, patch_size], np.uint8)
        patch = Patch.from_bytes(graph, patches, patch_size, patch_extent)
        outputs: dict[str, list[int | str]] = {"features": [BATCH, "features"]}
        start, affine, count = None, None, 0
        if reference is not None:
            count = len(reference)
            start = graph.input("start", [BATCH, count, 2])
            affine = graph.name(add_affine(graph, start, reference, anchors), "placement")
            outputs["placement"] = [BATCH, 3, 2]
        graph.name(features(graph, FeatureInputs(patch, affine, start, count)), "features")
        return cls(graph.model(outputs))

    def projected(self, projection: LinearMap) -> "Reader":
        """This reader with its features sent through a linear map."""
        graph = Graph()
        graph.inputs.extend(self.model.graph.input)
        tensors = graph.inline(self.model, **{item.name: item.name for item in graph.inputs})
        tensors["features"] = projection.add_to(graph, tensors["features"])
        for name, tensor in tensors.items():
            graph.name(tensor, name)
        return Reader(graph.model(self.outputs | {"features": [BATCH, "features"]}))

    @property
    def outputs(self) -> dict[str, list[int | str]]:
        """The dimensions of each output."""
        return {
            item.name: [d.dim_value or d.dim_param for d in item.type.tensor_type.shape.dim]
            for item in self.model.graph.output
        }

    def read(self, patches: Array, start: Array | None = None) -> Reading:
        """Run on uint8 patches, grey or BGR, from the points `start` (count, n, 2)."""
        names = [name for name in ("features", "placement", "errors") if name in self.outputs]
        feeds = {"patches": with_channels(patches)}
        if start is not None:
            feeds["start"] = start.astype(np.float32)
        session = self._session
        results = in_parallel(
            lambda rows: session.run(names, {name: feed[rows] for name, feed in feeds.items()}),
            blocks(patches, _BYTES_PER_BATCH // patches[0].size + 1),
        )
        read = dict(zip(names, map(np.concatenate, zip(*results, strict=True)), strict=True))
        identity = np.broadcast_to(np.eye(3, 2), (len(patches), 3, 2))
        affines = read.get("placement", identity).astype(float, copy=False)
        return Reading(read["features"], affines, read.get("errors"))

    @cached_property
    def _session(self) -> Any:
        return open_session(self.model.SerializeToString())
