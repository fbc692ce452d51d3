from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

from edge_shape.datasets import read_dataset
from edge_shape.datasets.frames import read_frames
from edge_shape.datasets.labelling import Labelling
from edge_shape.errors import OutputError
from edge_shape.sources.pictures import read_picture


@pytest.fixture
def photos(tmp_path, astronaut):
    """Awkward names: `a_2` is taken by a picture, and `b` by two."""
    face = cv2.resize(astronaut[20:220, 125:325], (100, 100), interpolation=cv2.INTER_AREA)
    pictures = {"a.png": np.hstack([face, face[:, ::-1]]), "a_2.png": face, "b.png": face}
    pictures |= {"b.bmp": face[:, ::-1], "day 2/<é&>.PNG": face, "wall.png": face * 0}
    for name, picture in pictures.items():
        path = tmp_path / "work" / "photos" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), picture)
    return tmp_path / "work" / "photos"


@pytest.mark.parametrize(
    ("output", "format_name", "tolerance"),
    [
        ("photos", None, 0.001),
        ("labels", None, 0.001),
        ("far/away/labels", None, 0.001),
        ("labels.xml", None, 0.5),
        ("far/away/labels.json", None, 0.006),
        ("photos/labels.xml", "cvat", 0.006),
        ("far/away/labels", "cvat", 0.006),
        ("labels.csv", None, 0.006),
        ("project", "dlc", 0.006),
        ("photos", "yolo", 0.001),
        ("far/away/data.yaml", None, 0.001),
    ],
)
def test_labels_read_back_as_the_model_gave_them(
    photos, landmarker, output, format_name, tolerance
):
    output = photos.parent / output
    Labelling([photos], output, format_name).write(landmarker)
    shapes = {}
    for sample in read_dataset(output):
        shapes.setdefault(sample.picture.resolve(), []).append(sample.points)
    assert sorted(map(len, shapes.values())) == [1, 1, 1, 1, 2]
    for picture, points in shapes.items():
        faces = landmarker.predict(read_picture(picture))
        np.testing.assert_allclose(points, [face.points for face in faces], atol=tolerance)


def test_a_second_run_keeps_corrections_and_labels_what_is_new(photos, landmarker):
    Labelling([photos], photos, None).write(landmarker)
    (photos / "a.pts").unlink()  # A false face, say. The picture's other label is still there.
    (photos / "a_2.pts").write_text("corrected")
    (photos / "new.png").write_bytes((photos / "b.png").read_bytes())
    before = {path: path.read_bytes() for path in photos.rglob("*.pts")}
    Labelling([photos], photos, None).write(landmarker)
    after = {path: path.read_bytes() for path in photos.rglob("*.pts")}
    assert after.pop(photos / "new.pts")
    assert after == before


@pytest.mark.parametrize("name", ["labels.xml", "labels.json"])
def test_a_label_file_is_never_overwritten(photos, landmarker, name):
    labelling = Labelling([photos], photos / name, None)
    (photos / name).write_text("made meanwhile")
    with pytest.raises(OutputError, match="never overwritten"):
        labelling.write(landmarker)
    with pytest.raises(OutputError, match="never overwritten"):
        Labelling([photos], photos / name, None)
    assert (photos / name).read_text() == "made meanwhile"


def test_the_command_labels_the_rest_when_a_picture_is_bad(cli, photos):
    (photos / "bad.jpg").write_text("not a picture")
    result = cli("label", photos, "-o", photos / "coco.json", check=False)
    assert result.returncode == 1
    assert "bad.jpg" in result.stderr
    assert "wall.png: no face found" in result.stderr
    assert len(read_dataset(photos / "coco.json")) == 6
    assert "Model-labelled" in (photos / "coco.json").read_text()


def test_a_caption_beside_a_picture_is_not_taken_for_its_label(photos, landmarker):
    (photos / "a.txt").write_text("Two astronauts")
    Labelling([photos], photos, None).write(landmarker)
    assert (photos / "a.pts").exists()


def test_deeplabcuts_csv_loads_as_deeplabcut_loads_it(photos, landmarker):
    project = photos.parent / "project"
    Labelling([photos / "a.png", photos / "wall.png"], project, "dlc").write(landmarker)
    [file] = project.glob("labeled-data/photos/CollectedData_*.csv")
    table = pd.read_csv(file, index_col=[0, 1, 2], header=[0, 1, 2, 3])
    assert table.columns.names == ["scorer", "individuals", "bodyparts", "coords"]
    assert all(project.joinpath(*parts).is_file() for parts in table.index)
    chin = table.iloc[0].sort_index()["edge-shape", "individual1", "chin"]
    face = landmarker.predict(read_picture(photos / "a.png"))[0]
    np.testing.assert_allclose([chin.x, chin.y], face.points[8], atol=0.006)


def test_a_picture_with_no_face_gets_one_blank_row_however_often_it_is_tried(photos, landmarker):
    project = photos.parent / "project"
    for _ in range(2):
        Labelling([photos / "b.png", photos / "wall.png"], project, "dlc").write(landmarker)
    [file] = project.rglob("*.csv")
    assert file.read_text().count("wall.png") == 1


def test_yolo_labels_keep_within_what_ultralytics_accepts(photos, landmarker):
    cut = photos / "cut.png"
    picture = read_picture(photos / "b.png")
    chin = landmarker.predict(picture)[0].points[8, 1]
    cv2.imwrite(str(cut), picture[: round(chin) - 3])
    Labelling([cut], photos.parent / "yolo", "yolo").write(landmarker)
    settings = yaml.safe_load((photos.parent / "yolo/data.yaml").read_text())
    assert settings["kpt_shape"] == [68, 3]
    assert settings["kpt_names"][0][settings["flip_idx"][0]] == "left_jaw_1"
    numbers = np.loadtxt(photos.parent / "yolo/labels/train/cut.txt")
    points = numbers[5:].reshape(68, 3)
    assert points[:, :2].min() >= 0
    assert max(points[:, :2].max(), *numbers[1:5]) <= 1
    assert points[8, 2] == 0 < points[30, 2]


def test_a_phone_photo_is_labelled_for_imglab_as_it_is_stored(photos, landmarker):
    upright = read_picture(photos / "a.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)[..., ::-1]).save(photos / "phone.png", exif=exif)
    Labelling([photos / "phone.png"], photos / "d.xml", None).write(landmarker)
    points = landmarker.predict(upright)[0].points
    parts = ElementTree.parse(photos / "d.xml").find(".//box").findall("part")
    written = [(int(part.get("x")), int(part.get("y"))) for part in parts]
    np.testing.assert_allclose(written, points[:, ::-1] * (1, -1) + (0, 199), atol=0.51)
    np.testing.assert_allclose(read_dataset(photos / "d.xml")[0].points, points, atol=0.51)


@pytest.mark.parametrize(
    ("output", "format_name"),
    [("out", None), ("out", "dlc"), ("out", "yolo"), ("out/c.json", None), ("out/c.xml", "cvat")],
)
def test_a_videos_picked_frames_read_back_with_their_numbers(clip, landmarker, output, format_name):
    Labelling([clip], clip.parent / output, format_name).write(landmarker, frames=3)
    samples = read_dataset(clip.parent / output)
    assert [sample.video for sample in samples] == ["clip"] * 3
    frames = dict(read_frames(clip, [sample.frame for sample in samples]))
    for sample in samples:
        np.testing.assert_array_equal(sample.image(), frames[sample.frame])
        [face] = landmarker.predict(sample.image())
        assert np.abs(face.points - sample.points).mean() < 2


@pytest.mark.parametrize("format_name", ["pts", "dlc", "yolo"])
def test_each_round_adds_other_frames_and_changes_nothing(clip, landmarker, format_name):
    output = clip.parent / "out"
    Labelling([clip], output, format_name).write(landmarker, frames=4)
    before = {path: path.read_bytes() for path in output.rglob("*.*")}
    Labelling([clip], output, None).write(landmarker, frames=4)
    assert {path: path.read_bytes() for path in before} == before
    assert len({sample.frame for sample in read_dataset(output)}) == 8


def test_the_command_picks_frames_unlike_the_labelled_ones(cli, clip):
    cli("label", clip, "-o", clip.parent / "first", "--frames", 1)
    [first] = read_dataset(clip.parent / "first")
    options = "--frames", 1, "--labelled", clip.parent / "first"
    result = cli("label", clip, "-o", clip.parent / "second", *options)
    assert "frames picked and saved: 1" in result.stdout
    [second] = read_dataset(clip.parent / "second")
    assert first.frame < 12 <= second.frame


def test_frames_are_taken_evenly_where_nothing_is_found(write_video, landmarker):
    video = write_video([np.zeros((64, 64, 3), np.uint8)] * 12)
    Labelling([video], video.parent / "project", "dlc").write(landmarker, frames=3)
    [file] = video.parent.glob("project/labeled-data/clip/*.csv")
    assert [line.split(",")[2] for line in file.read_text().splitlines()[3:]] == [
        f"img{index:04}.png" for index in (2, 6, 10)
    ]


def test_runs_csv_of_a_video_gives_its_frames(cli, clip):
    (clip.parent / "results").mkdir()
    cli("run", clip.name, "-o", "results/run.csv", cwd=clip.parent)
    table = pd.read_csv(clip.parent / "results/run.csv").dropna(subset="x0")
    samples = read_dataset(clip.parent / "results/run.csv")
    assert [(sample.video, sample.frame) for sample in samples] == [
        ("clip", n) for n in table.frame
    ]
    np.testing.assert_allclose([sample.points[67] for sample in samples], table[["x67", "y67"]])
    [(_, last)] = read_frames(clip, [samples[-1].frame])
    assert np.abs(samples[-1].image().astype(int) - last).mean() < 2
