"""AAM-RIK: an active appearance model whose shape and texture are kernel principal components."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.spatial import Delaunay
from sklearn.decomposition import PCA, KernelPCA
from sklearn.linear_model import Ridge

from edge_shape.runtime.geometry import Array, fit_similarity, similarity, transform_points
from edge_shape.shapes.alignment import align
from edge_shape.training.kernel import blocks
from edge_shape.training.kernel_ridge import KernelRidge

_MODELLED_FACES = 600
_SHAPE_MODES = 20
_TEXTURE_MODES = 100
_TEXTURE_DIMENSIONS = 160
_MODE_LIMIT = 3.0
_PERTURBATIONS = 5000
_UPDATE_RIDGE = 0.3
_SMALLEST_STEP = 0.25
_FACES_AT_ONCE = 32
_TEXTURES_AT_ONCE = 256


def to_sphere(vectors: Array) -> Array:
    """Real or complex rows, centred and of unit length."""
    centred = vectors - vectors.mean(-1, keepdims=True)
    unit: Array = centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-9)
    return unit


def rotation_invariant_kernel(first: Array, second: Array, sigma: float) -> Array:
    """Hamsici and Martinez's kernel between two sets of rows on the unit sphere."""
    gram: Array = np.exp(-(2 - 2 * np.abs(first.conj() @ second.T)) / (2 * sigma**2))
    return gram


class _KernelModes:
    """Whitened kernel principal components, and a learned way back from them."""

    def __init__(self, on_sphere: Array, originals: Array, count: int) -> None:
        self.centres = on_sphere
        distances = 2 - 2 * np.abs(on_sphere.conj() @ on_sphere.T)
        self.sigma = float(np.sqrt(2 * distances.mean()))
        gram = rotation_invariant_kernel(on_sphere, on_sphere, self.sigma)
        pca = KernelPCA(min(count, len(gram) - 1), kernel="precomputed", remove_zero_eig=True)
        modes = pca.set_params(eigen_solver="dense").fit_transform(gram)
        self.spreads = modes.std(0)
        self.mean_row = gram.mean(0)
        self.projection = pca.eigenvectors_ / np.sqrt(pca.eigenvalues_) / self.spreads
        self.pre_image = KernelRidge(0.003, gamma=0.1 / modes.var(0).sum()).fit(modes, originals)

    def encode(self, on_sphere: Array) -> Array:
        rows = rotation_invariant_kernel(on_sphere, self.centres, self.sigma)
        modes: Array = (rows - self.mean_row) @ self.projection
        return modes

    def decode(self, modes: Array) -> Array:
        return self.pre_image.predict(modes * self.spreads)


@dataclass(kw_only=True, eq=False)
class AppearanceModel:
    """Fits shapes to crops by moving them until the model can best redraw the texture inside.

    A shape's parameters are a similarity (four numbers) and then its kernel modes.
    """

    starts: int = 10
    iterations: int = 30
    random_state: int = 0

    def fit(self, X: Array, y: Array) -> Self:
        """X is flat crops (count, side * side) and y is shapes (count, n, 2) in their pixels."""
        rng = np.random.default_rng(self.random_state)
        y = y.astype(np.float32)
        reference = y.mean(0) - y.mean((0, 1))
        self.warp_ = _barycentric_weights(reference)
        modelled = rng.permutation(len(X))[:_MODELLED_FACES]

        on_sphere = to_sphere(y[..., 0] + 1j * y[..., 1])
        aligned = align(y, reference).reshape(len(y), -1).astype(np.float32)
        self.shape_ = _KernelModes(on_sphere[modelled], aligned[modelled], _SHAPE_MODES)
        poses = fit_similarity(reference, y)[:, [0, 2]].reshape(-1, 4)
        parameters = np.hstack([poses, self.shape_.encode(on_sphere)]).astype(np.float32)
        self.start_parameters_ = parameters.copy()
        self.start_parameters_[:, :4] = poses.mean(0)

        textures = self._textures(X, modelled, y[modelled])
        # The kernel needs only inner products, which a linear subspace keeps at far less cost.
        pca = PCA(min(_TEXTURE_DIMENSIONS, *textures.shape) - 1, random_state=0).fit(textures)
        self.basis_ = np.linalg.qr(np.vstack([pca.mean_, pca.components_]).T).Q
        reduced = textures @ self.basis_
        self.texture_ = _KernelModes(reduced, reduced, _TEXTURE_MODES)

        faces = rng.integers(len(X), size=min(_PERTURBATIONS, 10 * len(X)))
        towards = self.start_parameters_[rng.integers(len(X), size=len(faces))] - parameters[faces]
        perturbations = towards * rng.random((len(faces), 1), np.float32)
        displaced, parts = parameters[faces] + perturbations, blocks(faces, _TEXTURES_AT_ONCE)
        residuals = np.concatenate([self._residuals(X, faces[r], displaced[r]) for r in parts])
        update = Ridge(_UPDATE_RIDGE, fit_intercept=False).fit(residuals, -perturbations)
        self.update_ = update.coef_.T
        return self

    def predict(self, X: Array) -> Array:
        """Flat shapes (count, 2n): for each crop, the best of several searches."""
        rng = np.random.default_rng(self.random_state)
        return np.concatenate([self._search(X[rows], rng) for rows in blocks(X, _FACES_AT_ONCE)])

    def _search(self, crops: Array, rng: np.random.Generator) -> Array:
        faces = np.repeat(np.arange(len(crops)), self.starts)
        parameters = rng.choice(self.start_parameters_, len(faces))
        errors, moves = self._assess(crops, faces, parameters)
        steps = np.ones(len(faces), np.float32)
        for _ in range(self.iterations):
            active = np.flatnonzero(steps >= _SMALLEST_STEP)
            if not len(active):
                break
            tried = parameters[active] + steps[active, None] * moves[active]
            tried[:, 4:] = tried[:, 4:].clip(-_MODE_LIMIT, _MODE_LIMIT)
            new_errors, new_moves = self._assess(crops, faces[active], tried)
            # A search that may only go downhill cannot diverge.
            better = new_errors < errors[active]
            moved = active[better]
            parameters[moved], errors[moved] = tried[better], new_errors[better]
            moves[moved] = new_moves[better]
            steps[active[~better]] /= 2
        best = errors.reshape(len(crops), -1).argmin(1) + self.starts * np.arange(len(crops))
        return self._shapes(parameters[best]).reshape(len(crops), -1)

    def _assess(self, crops: Array, faces: Array, parameters: Array) -> tuple[Array, Array]:
        """The texture errors of these parameters, and the moves that should lower them."""
        residuals = self._residuals(crops, faces, parameters)
        return np.einsum("ij,ij->i", residuals, residuals), residuals @ self.update_

    def _shapes(self, parameters: Array) -> Array:
        x_axis, shift = (parameters[:, :4].reshape(-1, 2, 2) @ (1, 1j)).T
        aligned = self.shape_.decode(parameters[:, 4:]).reshape(len(parameters), -1, 2)
        return transform_points(aligned, similarity(x_axis, shift)).astype(np.float32)

    def _textures(self, crops: Array, faces: Array, shapes: Array) -> Array:
        """The pixels inside each shape, read from the crop of its face."""
        x, y = np.ascontiguousarray(np.moveaxis(shapes, -1, 0)) @ self.warp_
        textures, side = np.empty_like(x), math.isqrt(crops.shape[1])
        for row, face in enumerate(faces):
            crop, at = crops[face].reshape(side, side), (x[row : row + 1], y[row : row + 1])
            textures[row] = cv2.remap(crop, *at, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return to_sphere(textures)

    def _residuals(self, crops: Array, faces: Array, parameters: Array) -> Array:
        textures = self._textures(crops, faces, self._shapes(parameters))
        redrawn = self.texture_.decode(self.texture_.encode(textures @ self.basis_))
        textures -= redrawn.astype(np.float32) @ self.basis_.T
        return textures


def _barycentric_weights(reference: Array) -> Array:
    """(n, pixels): each pixel inside the reference shape, as a blend of its triangle's corners."""
    mesh = Delaunay(reference)
    axes = map(np.arange, reference.min(0), reference.max(0))
    pixels = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    triangles = mesh.find_simplex(pixels)
    pixels, triangles = pixels[triangles >= 0], triangles[triangles >= 0]
    maps = mesh.transform[triangles]
    blend = np.einsum("pij,pj->pi", maps[:, :2], pixels - maps[:, 2])
    weights = np.zeros((len(pixels), len(reference)), np.float32)
    np.put_along_axis(weights, mesh.simplices[triangles], np.c_[blend, 1 - blend.sum(1)], axis=1)
    return weights.T
