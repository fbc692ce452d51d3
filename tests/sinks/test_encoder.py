import shutil
from contextlib import closing

import av

from edge_shape.runtime.picture import BT601
from edge_shape.sinks.canvas import new_planes
from edge_shape.sinks.encoder import Encoder


def test_a_recording_of_a_slow_source_survives_a_crash_but_for_its_last_seconds(tmp_path):
    picture = new_planes(64, 48, BT601)
    with closing(Encoder(tmp_path / "a.mp4", picture, 30, live=True)) as encoder:
        for second in range(20):
            encoder.write(picture, 30 * second)
        shutil.copy(tmp_path / "a.mp4", tmp_path / "crashed.mp4")
    with av.open(str(tmp_path / "crashed.mp4")) as video:
        assert [round(frame.time) for frame in video.decode(video=0)][:17] == list(range(17))
