"""Take the jitter out of faces, and leave their movement in. All faces are filtered at once.

Each face is a row of channels: its shape in its ROI's frame, that ROI, its pose and its signals.
So a head that moves keeps a steady shape, and a mouth that moves leaves the rest still.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.roi import as_complex, as_points
from edge_shape.runtime.tracking.channels import (
    NOISE_CEILINGS,
    POINT_NOISE_CEILING,
    numbers_of,
    with_numbers,
)

ALTERNATING_SECONDS = 0.085
"""Frames further apart differ too much to share the plain and mirrored passes between them."""
_REST_SECONDS = 0.35
"""How long a channel at rest is averaged over."""
_DRIFT_SECONDS = 0.06
"""How long a difference must last to count as movement."""
_HALF_SPEED = 1.7
"""A drift of this many standard deviations of noise is followed at half speed."""
_RESTART_SECONDS = 0.25
"""An older state says nothing of the present."""
_NOISE_GAIN, _BIAS_GAIN = 0.05, 0.1
_NOISE_FLOOR, _LARGEST_BIAS = 0.02, 6
"""In noise ceilings."""
_MEAN_THIRD_DIFFERENCE = math.sqrt(20 * 2 / math.pi)
"""Of white noise with a standard deviation of 1, in absolute value."""
_LAST, _FIRST_DIFFERENCE, _SECOND_DIFFERENCE, _BIAS, _NOISE, _VALUE, _DRIFT, _UNKNOWN = range(8)


class FilterState:
    """One track's memory."""

    def __init__(self) -> None:
        self.rows: Array = np.empty(0)
        """(8, channels)"""
        self.seconds = -math.inf
        self.count = 0
        self.knows_bias = False
        self.next_sign = 1


class Measurement(NamedTuple):
    detection: Detection
    sign: int = 0
    """1 from a plain pass of the network, -1 from a mirrored one, 0 from the mean of both."""
    twin: Detection | None = None
    """The other pass, if it was run too."""


def filtered(
    states: Sequence[FilterState],
    measurements: Sequence[Measurement],
    ids: Sequence[int | None],
    seconds: float,
    strength: float,
) -> list[Face]:
    """The faces, less the bias between plain and mirrored passes, and smoothed at any strength.

    That bias changes sign in every frame, so an adaptive notch at the Nyquist frequency removes
    it with no lag. The third differences that drive the notch also measure each channel's noise.
    """
    detections = [measurement.detection for measurement in measurements]
    measured, ceilings = _channels_of(detections)
    gains = [
        _prepare(state, measurement, measured[index], ceilings[index], seconds)
        for index, (state, measurement) in enumerate(zip(states, measurements, strict=True))
    ]
    sign, bias_gain, noise_gain, rest_hold, drift_gain = np.array(gains, np.float32).T[..., None]
    rows = np.array([state.rows for state in states]).transpose(1, 0, 2).copy()
    last, first, second, bias, noise, value, drift, was_unknown = rows

    is_unknown = np.isnan(measured)
    measured -= sign * bias
    np.copyto(measured, last, where=is_unknown)
    step = measured - last
    bend = step - first
    third = bend - second
    last[:], first[:], second[:] = measured, step, bend
    # Clipped, so that a blink or a jerk is taken for neither bias nor noise.
    limit = noise * (2 * _MEAN_THIRD_DIFFERENCE)
    size = np.minimum(np.abs(third), limit)
    bias += np.copysign(size, third) * bias_gain
    noise += (size * (1 / _MEAN_THIRD_DIFFERENCE) - noise) * noise_gain
    np.minimum(np.maximum(noise, _NOISE_FLOOR * ceilings), ceilings, out=noise)

    if strength:
        # As in a One Euro filter, the cutoff rises with speed: here, in units of the noise.
        # Noise changes sign from frame to frame and cancels in the drift, while movement adds up.
        change = measured - value
        drift += (change - drift) * drift_gain
        unrest = np.square(np.square(drift / (noise * (_HALF_SPEED * strength))))
        measured -= change * rest_hold / (unrest + 1)
        value[:] = measured
    # A signal that only one of the two passes can judge would otherwise flicker.
    np.copyto(measured, np.nan, where=was_unknown.astype(bool))
    was_unknown[:] = is_unknown
    for index, state in enumerate(states):
        state.rows = rows[:, index]
    return _faces_of(measured, detections, ids)


def _prepare(
    state: FilterState,
    measurement: Measurement,
    measured: Array,
    ceilings: Array,
    seconds: float,
) -> tuple[float, ...]:
    """Start a state if need be, and return this frame's sign and gains for it."""
    elapsed, state.seconds, (_, sign, twin) = seconds - state.seconds, seconds, measurement
    if is_fresh := elapsed > _RESTART_SECONDS:
        state.rows = np.zeros((8, len(measured)), np.float32)
        state.rows[_NOISE], state.count, state.knows_bias = ceilings / 2, 0, False
    if twin:
        bias = np.nan_to_num(sign * (measured - _channels_of([twin])[0][0]) / 2)
        state.rows[_BIAS] = bias.clip(-_LARGEST_BIAS * ceilings, _LARGEST_BIAS * ceilings)
        state.knows_bias = True
    if is_fresh:
        state.rows[[_LAST, _VALUE]] = np.nan_to_num(measured - sign * state.rows[_BIAS])
    state.count += 1
    if sign and (state.knows_bias or elapsed <= ALTERNATING_SECONDS):
        state.next_sign = -sign
    # Until the differences have filled, they say nothing. Then the first few count for more.
    is_filled = state.count > 3
    return (
        sign,
        sign * _BIAS_GAIN / 8 * (is_filled and elapsed <= ALTERNATING_SECONDS and not twin),
        max(1 / state.count, _NOISE_GAIN) * is_filled,
        min(math.exp(-elapsed / _REST_SECONDS), 1 - 1 / state.count),
        -math.expm1(-elapsed / _DRIFT_SECONDS),
    )


def _channels_of(detections: Sequence[Detection]) -> tuple[Array, Array]:
    """The float32 channels (faces, channels), with NaN where unknown, and their noise ceilings."""
    rest = np.array(
        [
            (centre.real, centre.imag, x_axis.real, x_axis.imag, *numbers_of(face))
            for face, (centre, x_axis) in detections
        ],
        np.float32,
    )
    rois = rest[:, :4].copy().view(np.complex64)
    centres, inverses = rois[:, :1], np.reciprocal(rois[:, 1:])
    shapes = (as_complex(np.array([face.points for face, _ in detections])) - centres) * inverses
    channels = np.concatenate([shapes.view(np.float32), rest], 1)
    errors = np.array([face.errors for face, _ in detections]) * POINT_NOISE_CEILING + 1e-6
    ceilings, end = np.empty_like(channels), 2 * errors.shape[1]
    ceilings[:, :end:2] = ceilings[:, 1:end:2] = errors * np.abs(inverses)
    ceilings[:, end : end + 4] = np.add.reduce(errors, 1, keepdims=True) * (2 / end)
    ceilings[:, end + 4 :] = NOISE_CEILINGS
    return channels, ceilings


def _faces_of(
    channels: Array, detections: Sequence[Detection], ids: Sequence[int | None]
) -> list[Face]:
    end = detections[0].face.points.size
    places = channels[:, : end + 4].copy().view(np.complex64)
    points = as_points(places[:, :-2] * places[:, -1:] + places[:, -2:-1])
    numbers = channels[:, end + 4 :].tolist()
    return [
        with_numbers(face, own_points, own_numbers, id)
        for (face, _), own_points, own_numbers, id in zip(
            detections, points, numbers, ids, strict=True
        )
    ]
