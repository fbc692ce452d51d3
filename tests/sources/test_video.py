"""These also run on Debian 12's own PyAV, NumPy and OpenCV: see real_parts/test_bookworm.py."""

import itertools
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from edge_shape.errors import InputError
from edge_shape.runtime.picture import to_bgr
from edge_shape.sources import pictures
from edge_shape.sources.video import Video

COUNT = 40
CARD = cv2.resize(
    np.random.default_rng(0).integers(30, 226, (3, 4, 3), np.uint8), (64, 48), None, 0, 0, 1
)
"""Smooth colours, unlike any of its own rotations and mirror images."""


def numbered(index):
    """Noise, so that each frame takes up room."""
    grey = np.random.default_rng(index).integers(0, 256, (48, 64), np.uint8)
    return cv2.merge([grey] * 3)


NUMBERED = list(map(numbered, range(COUNT)))


def write(path, images=NUMBERED, codec="mpeg4", rate=25, layout="yuv420p", sound=0, **options):
    """`sound` is in seconds. `options` are the codec's and the container's."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, Fraction(str(rate)), options={"b": "4M"} | options)
        frames = [
            av.VideoFrame.from_ndarray(it, "bgr24") if isinstance(it, np.ndarray) else it
            for it in images
        ]
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = frames[0].width, frames[0].height, layout
        if sound:
            audio = container.add_stream("pcm_s16le", 48000)
            for at in range(sound * 25):
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 3840), np.int16), "s16", "stereo")
                silence.sample_rate, silence.pts = 48000, at * 1920
                container.mux(audio.encode(silence))
        for index, frame in enumerate(frames):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def raw_frame(layout, *planes):
    frame = av.VideoFrame(planes[0].shape[1], planes[0].shape[0], layout)
    for plane, pixels in zip(frame.planes, planes, strict=True):
        rows = np.zeros((len(pixels), plane.line_size), np.uint8)
        rows[:, : pixels[0].nbytes] = pixels.view(np.uint8)
        plane.update(rows)
    return frame


def write_gif(path, durations):
    first, *rest = map(Image.fromarray, NUMBERED[: len(durations)])
    first.save(path, save_all=True, append_images=rest, duration=durations)
    return path


def read_all(path, threads=1):
    frames = []
    try:
        with Video(path, threads) as video:
            for frame in video:
                frames.append(frame)
    except InputError as error:
        return frames, str(error)
    return frames, None


def read_whole(path, threads=1):
    frames, fault = read_all(path, threads)
    assert fault is None
    return frames


def difference(frame, expected):
    assert frame.image.shape[:2] == expected.shape[:2]
    return cv2.absdiff(to_bgr(frame.image), np.ascontiguousarray(expected)).mean()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *((suffix, "libx264") for suffix in (".mp4", ".mkv", ".avi", ".ts", ".h264", ".flv")),
        (".mov", "mpeg4"),
        (".hevc", "libx265"),
        (".m2v", "mpeg2video"),
    ],
)
def test_every_frame_comes_in_order_at_its_time(tmp_path, suffix, codec, threads):
    path = write(tmp_path / f"a{suffix}", NUMBERED, codec, "30000/1001")
    frames = read_whole(path.rename(tmp_path / f"Ü 100%d:{suffix}"), threads)
    assert [frame.index for frame in frames] == list(range(COUNT))
    for frame in frames:
        assert np.argmin([difference(frame, it) for it in NUMBERED]) == frame.index
    times = [frame.seconds for frame in frames]
    np.testing.assert_allclose(times, np.arange(COUNT) / 29.97, atol=0.002)


def test_a_gif_keeps_each_frames_own_delay(tmp_path):
    frames = read_whole(write_gif(tmp_path / "a.gif", [100, 500, 40, 200, 100]))
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.1, 0.6, 0.64, 0.84])


def test_time_advances_in_a_bare_stream(tmp_path):
    (tmp_path / "a.mjpeg").write_bytes(b"".join(cv2.imencode(".jpg", it)[1] for it in NUMBERED))
    frames = read_whole(tmp_path / "a.mjpeg")
    assert len(frames) == COUNT
    assert all(0.02 < b.seconds - a.seconds < 0.05 for a, b in itertools.pairwise(frames))


@pytest.mark.parametrize(
    ("suffix", "codec", "layout"),
    [
        (".mkv", "libx264", "yuv420p"),
        (".mkv", "libx264", "yuvj420p"),
        (".mkv", "libx264", "yuv420p10le"),
        (".avi", "mjpeg", "yuvj422p"),
        (".mkv", "ffv1", "yuv411p"),
        (".mkv", "ffv1", "yuv444p16le"),
        (".mkv", "ffv1", "gbrp12le"),
        (".avi", "rawvideo", "yuyv422"),
        (".avi", "rawvideo", "bgr24"),
        (".mov", "png", "rgba"),
    ],
)
def test_every_pixel_format_keeps_its_colours(tmp_path, suffix, codec, layout):
    (frame,) = read_whole(write(tmp_path / f"a{suffix}", [CARD], codec, layout=layout))
    assert difference(frame, CARD) < 4


@pytest.mark.parametrize(
    ("tags", "bgr"),
    [
        ({}, (22, 70, 181)),
        ({"color_range": "pc"}, (33, 76, 173)),
        ({"colorspace": "bt709"}, (18, 78, 191)),
        ({"colorspace": "bt2020nc"}, (17, 71, 185)),
    ],
)
def test_the_range_and_matrix_are_the_files(tmp_path, tags, bgr):
    planes = (np.full(shape, level, np.uint8) for shape, level in SOME_RED)
    frame = raw_frame("yuv420p", *planes)
    (frame,) = read_whole(write(tmp_path / "a.mkv", [frame], "ffv1", **tags))
    np.testing.assert_allclose(to_bgr(frame.image)[0, 0], bgr, atol=2)


SOME_RED = ((48, 64), 100), ((24, 32), 90), ((24, 32), 180)


def test_rows_stored_from_the_bottom_up(tmp_path):
    data = write(tmp_path / "a.avi", [CARD], "rawvideo", layout="bgr24").read_bytes()
    (tmp_path / "a.avi").write_bytes(
        data.replace(*(struct.pack("<2i", 64, it) for it in (-48, 48)))
    )
    assert difference(read_whole(tmp_path / "a.avi")[0], CARD[::-1]) == 0


def test_ten_bits_in_sixteen_are_scaled_steadily(tmp_path):
    grey = CARD[..., 1]
    deep = [grey.astype(np.uint16) * 4 for _ in range(4)]
    deep[2][5, 5] = 65535
    frames = [raw_frame("gray16le", it) for it in deep]
    for frame in read_whole(write(tmp_path / "a.mkv", frames, "ffv1", layout="gray16le")):
        assert np.median(cv2.absdiff(frame.image, grey)) <= 1


@pytest.mark.parametrize("bits", [8, 10, 14, 16])
def test_planes_with_fewer_than_their_sixteen_bits_keep_their_colours(tmp_path, bits):
    planes = cv2.cvtColor(CARD, cv2.COLOR_BGR2YUV_I420).astype(np.uint16) << (bits - 8)
    frame = raw_frame("yuv420p16le", planes[:48], *planes[48:].reshape(2, 24, 32))
    (frame,) = read_whole(write(tmp_path / "a.mkv", [frame], "ffv1", layout="yuv420p16le"))
    assert difference(frame, CARD) < 6


@pytest.mark.parametrize("offset", [0, 29000])
def test_a_thermal_cameras_counts_in_a_luma_plane_are_stretched(tmp_path, offset):
    grey, neutral = CARD[..., 1], np.full((24, 32), 2**15, np.uint16)
    frame = raw_frame("yuv420p16le", grey.astype(np.uint16) * 2 + offset, neutral, neutral)
    (frame,) = read_whole(write(tmp_path / "a.mkv", [frame], "ffv1", layout="yuv420p16le"))
    assert frame.image.y.std() > 0.9 * grey.std()
    assert np.corrcoef(frame.image.y.ravel(), grey.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_display_matrix_is_applied(tmp_path, quarters, mirrored):
    data = write(tmp_path / "a.mp4", [CARD] * 2).read_bytes()
    clockwise = np.linalg.matrix_power([[0, 1], [-1, 0]], quarters)
    (a, b), (c, d) = clockwise * (-1 if mirrored else 1, 1) << 16
    at = data.index(b"tkhd") + 44
    matrix = struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 1 << 30)
    (tmp_path / "a.mp4").write_bytes(data[:at] + matrix + data[at + 36 :])
    expected = np.rot90(CARD, -quarters)[:, :: -1 if mirrored else 1]
    assert [difference(it, expected) < 4 for it in read_whole(tmp_path / "a.mp4")] == [True] * 2


@pytest.mark.parametrize(("stored", "aspect"), [((32, 48), (2, 1)), ((64, 32), (2, 3))])
@pytest.mark.parametrize("by_container", [False, True])
def test_pixels_are_made_square(tmp_path, stored, aspect, by_container):
    squeezed = cv2.resize(CARD, stored, interpolation=cv2.INTER_AREA)
    in_codec = "1/1" if by_container else "{}/{}".format(*aspect)
    path = write(tmp_path / "a.mp4", [squeezed], "libx264", aspect=in_codec)
    data = path.read_bytes()
    at = data.index(b"pasp") + 4
    path.write_bytes(data[:at] + struct.pack(">2i", *aspect) + data[at + 8 :])
    assert difference(read_whole(path)[0], CARD) < 4


def test_a_recording_that_changes_size_and_starts_again(tmp_path):
    large = cv2.resize(CARD, (96, 96))
    parts = [write(tmp_path / "a.ts", [it] * 30, "libx264").read_bytes() for it in (CARD, large)]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    frames = read_whole(tmp_path / "a.ts")
    assert max(map(difference, frames, [CARD] * 30 + [large] * 30)) < 4
    np.testing.assert_allclose([frame.seconds for frame in frames], np.arange(60) / 25)


def test_an_interlaced_pan_has_no_combs(tmp_path):
    fields = [np.roll(CARD, 6 * index, 1) for index in range(20)]
    woven = [it.copy() for it in fields[::2]]
    for frame, later in zip(woven, fields[1::2], strict=True):
        frame[1::2] = later[1::2]
    path = write(tmp_path / "a.mkv", woven, "libx264", **{"x264-params": "tff=1"})
    frames = read_whole(path)
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(10) / 25)
    for frame in frames:
        luma = frame.image.y.astype(int)
        assert np.abs(np.diff(luma, 2, axis=0)).mean() < 3


@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".mov"])
def test_sound_that_outlasts_the_pictures_is_no_damage(tmp_path, suffix):
    assert len(read_whole(write(tmp_path / f"a{suffix}", sound=5))) == COUNT


def test_dv_is_whole(tmp_path):
    path = write(tmp_path / "a.dv", [cv2.resize(CARD, (720, 576))] * 3, "dvvideo")
    assert len(read_whole(path)) == 3


def test_a_title_need_not_be_utf8(tmp_path):
    data = write(tmp_path / "a.avi").read_bytes()
    (tmp_path / "a.avi").write_bytes(data.replace(b"Lavf", b"caf\xe9"))
    assert len(read_whole(tmp_path / "a.avi")) == COUNT


@pytest.mark.parametrize("kept", [0.3, 0.75])
@pytest.mark.parametrize("suffix", [".avi", ".mkv", ".gif", ".mp4", ".mov"])
def test_a_truncated_video_gives_what_it_has_and_is_reported(tmp_path, suffix, kept):
    path, options = tmp_path / f"a{suffix}", {"movflags": "faststart"} if suffix == ".mp4" else {}
    write_gif(path, [40] * COUNT) if suffix == ".gif" else write(path, **options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    frames, fault = read_all(path)
    assert "truncated" in fault
    # This file's index was at its end.
    assert not frames if suffix == ".mov" else 0 < len(frames) < COUNT


@pytest.mark.parametrize("name", ["avi", "matroska"])
def test_a_video_that_was_written_to_a_pipe_is_not_truncated(tmp_path, name):
    path = tmp_path / ("a.avi" if name == "avi" else "a.mkv")
    assert len(read_whole(write(path, seekable="0"))) == COUNT


def test_frames_after_damage_are_read_and_the_damage_is_reported(tmp_path):
    data = bytearray(write(tmp_path / "a.mov", codec="mjpeg", layout="yuvj420p").read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    (tmp_path / "a.mov").write_bytes(data)
    frames, fault = read_all(tmp_path / "a.mov")
    assert "damaged" in fault
    assert frames[-1].seconds == pytest.approx((COUNT - 1) / 25)


def test_a_download_that_ends_in_zeros_is_truncated(tmp_path):
    data = write(tmp_path / "a.mkv").read_bytes()
    (tmp_path / "a.mkv").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert "truncated" in read_all(tmp_path / "a.mkv")[1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "Some notes.\n" * 500, "not a picture or video"),
        ("notes.mp4", "Some notes.\n" * 500, "no frame can be read"),
        ("list.mp4", "ffconcat version 1.0\nfile a.avi\n", "no frame can be read"),
    ],
    ids=["txt", "mp4", "playlist"],
)
def test_text_is_not_a_video(tmp_path, monkeypatch, name, text, message):
    monkeypatch.chdir(write(tmp_path / "a.avi").parent)
    (tmp_path / name).write_text(text)
    frames, fault = read_all(tmp_path / name)
    assert (frames, f"{name}: {message}" in fault) == ([], True)


def test_frames_past_the_pixel_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 1000)
    frames, fault = read_all(write(tmp_path / "a.avi"))
    assert not frames
    assert "64x48 is past the limit" in fault


def test_real_clips_are_whole(data):
    for name, count in {"asl-bird.mkv": 63, "classroom.gif": 45}.items():
        assert len(read_whole(data / "video" / name)) == count
