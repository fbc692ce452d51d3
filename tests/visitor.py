"""A film of one visit, with known events."""

import cv2
import numpy as np

from benchmarks.puppet import Puppet, swing

FPS, SECONDS = 15, 11
ZONES = {"door": (0, 0, 120, 120), "till": (120, 0, 120, 120)}


def write_visit(path, hopper):
    """She is there from 1 s to 8 s: at the door, where she nods, and then at the till, where she
    shakes her head. The light fails for a few frames on the way."""
    puppet = Puppet(hopper, np.array([[222, 190], [307, 187]]))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FPS, (240, 120))
    for t in np.arange(FPS * SECONDS) / FPS:
        frame = np.full((120, 240, 3), 110, np.uint8)
        if 1 <= t < 8 and not (4.1 < t < 4.3 or 4.9 < t < 5):
            left = round(np.interp(t, [3.5, 6], [10, 130]))
            pose = 22 * swing(t, 6.2, 0.7, 2), 18 * swing(t, 2, 0.65, 2)
            frame[10:110, left : left + 100] = puppet.posed(*pose, eye_distance=20)
        writer.write(frame)
    writer.release()
    return path
