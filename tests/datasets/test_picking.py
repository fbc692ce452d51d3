import numpy as np

from edge_shape.datasets import picking
from edge_shape.datasets.picking import CandidateFrame, FramePicker


def candidates(kinds, uncertainties):
    """Frames of one kind are alike, and have nothing in common with the others."""
    return [
        CandidateFrame(frame, [], np.eye(256, dtype=np.float32)[kind], uncertainty)
        for frame, (kind, uncertainty) in enumerate(zip(kinds, uncertainties, strict=True))
    ]


def test_each_kind_of_frame_is_picked_once_the_common_and_the_unsure_first(landmarker):
    kinds = [0, 0, 0, 1, 2, 2, 3]
    picked = FramePicker(landmarker).pick(candidates(kinds, [1, 1, 1, 9, 1, 1, 1]), 4)
    assert [kinds[each.frame] for each in picked] == [1, 0, 2, 3]


def test_no_frame_is_picked_twice(landmarker):
    picked = FramePicker(landmarker).pick(candidates([0, 0, 0], [1, 1, 1]), 5)
    assert sorted(each.frame for each in picked) == [0, 1, 2]


def test_a_long_video_keeps_the_least_sure_frame_of_each_stretch(monkeypatch):
    monkeypatch.setattr(picking, "_MOST_CANDIDATES", 8)
    uncertainties = np.random.default_rng(0).random(64)
    shortlist = picking._Shortlist()
    for candidate in candidates([0] * 64, uncertainties):
        shortlist.add(candidate)
    expected = uncertainties.reshape(8, 8).argmax(1) + np.arange(0, 64, 8)
    assert [each.frame for each in shortlist.candidates] == expected.tolist()


def test_a_frame_in_which_the_face_was_briefly_lost_is_picked(write_video, astronaut, landmarker):
    face = np.ascontiguousarray(astronaut[20:220:2, 125:325:2])
    video = write_video([face * (not 5 <= n < 8) for n in range(14)])
    picks = FramePicker(landmarker).from_video(video, 4)
    assert [frame for frame, faces in picks.faces.items() if not faces] == [6]
    assert len(picks.faces) == 4
