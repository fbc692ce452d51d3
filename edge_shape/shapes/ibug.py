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

NAMES = (
    *(f"right_jaw_{n}" for n in range(1, 9)), "chin", *(f"left_jaw_{n}" for n in range(8, 0, -1)),
    *(f"right_brow_{n}" for n in range(1, 6)), *(f"left_brow_{n}" for n in range(5, 0, -1)),
    "nose_bridge_1", "nose_bridge_2", "nose_bridge_3", "nose_tip",
    "right_nostril_outer", "right_nostril_inner", "nose_base",
    "left_nostril_inner", "left_nostril_outer",
    "right_eye_outer", "right_eye_top_outer", "right_eye_top_inner",
    "right_eye_inner", "right_eye_bottom_inner", "right_eye_bottom_outer",
    "left_eye_inner", "left_eye_top_inner", "left_eye_top_outer",
    "left_eye_outer", "left_eye_bottom_outer", "left_eye_bottom_inner",
    "right_mouth_corner", "right_upper_lip_1", "right_upper_lip_2", "upper_lip",
    "left_upper_lip_2", "left_upper_lip_1", "left_mouth_corner", "left_lower_lip_1",
    "left_lower_lip_2", "lower_lip", "right_lower_lip_2", "right_lower_lip_1",
    "right_inner_mouth_corner", "right_inner_upper_lip", "inner_upper_lip", "left_inner_upper_lip",
    "left_inner_mouth_corner", "left_inner_lower_lip", "inner_lower_lip", "right_inner_lower_lip",
)
"""Left and right are the person's own. On either side, numbers count towards the midline."""
# fmt: on

CONTOURS = [
    list(range(0, 17)),
    list(range(17, 22)),
    list(range(22, 27)),
    list(range(27, 31)),
    list(range(31, 36)),
    *([*range(start, end), start] for start, end in [(36, 42), (42, 48), (48, 60), (60, 68)]),
]
