"""What is known about iBUG's 68-point scheme."""

import numpy as np

POINT_COUNT = 68
EYES = (tuple(range(36, 42)), tuple(range(42, 48)))
"""The points of the eye on the picture's left, then of the one on its right."""

# fmt: off
MIRROR = np.array([
    *range(16, -1, -1),                                 # jaw
    *range(26, 16, -1),                                 # brows
    27, 28, 29, 30, 35, 34, 33, 32, 31,                 # nose
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,     # eyes
    *range(54, 47, -1), *range(59, 54, -1),             # outer lips
    *range(64, 59, -1), 67, 66, 65,                     # inner lips
])
"""For each point, the one that takes its place in a mirror."""
# fmt: on

CONTOURS = [
    list(range(0, 17)),
    list(range(17, 22)),
    list(range(22, 27)),
    list(range(27, 31)),
    list(range(31, 36)),
    *([*range(start, end), start] for start, end in [(36, 42), (42, 48), (48, 60), (60, 68)]),
]
