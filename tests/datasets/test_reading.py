import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from edge_shape.datasets import check_dataset, read_dataset
from edge_shape.errors import InputError

PTS = "11 21\n31 41\n51 17\n"


def table(*names):
    return "image,x1,y1,x2,y2\n" + "".join(f"{name},10,20,30,40\n" for name in names)


def test_every_fault_is_told_in_one_pass(write):
    for name in "abcdf":
        write(f"{name}.jpg")
    write("g.jpg", "no picture at all")
    texts = [PTS, PTS + "5 5", "x 1\n" * 3, PTS.replace("31", "9000"), PTS, PTS, PTS]
    files = [write(f"{name}.pts", text) for name, text in zip("abcdefg", texts, strict=True)]
    with pytest.raises(InputError) as raised:
        read_dataset(files[0].parent, at_least=10)
    lines = str(raised.value).splitlines()[1:]
    causes = ["b.pts: mixed", "c.pts: not a number", "d.pts: far off", "e.pts: picture not found"]
    for cause in [*causes, "g.pts: unreadable picture", "too few samples"]:
        assert sum(cause in line for line in lines) == 1
    assert len(lines) == 6


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_picture_that_is_cut_short_is_found_before_training(write, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (80, 100), np.uint8)
    whole = cv2.imencode(suffix, noise)[1].tobytes()
    write(f"cut{suffix}").write_bytes(whole[: len(whole) // 2])
    write(f"padded{suffix}").write_bytes(whole + b"a camera's own notes")
    dataset = check_dataset(write("t.csv", table("cut", "padded")))
    assert [sample.picture.stem for sample in dataset.samples] == ["padded"]
    assert "truncated" in dataset.findings.faults[0].cause


def test_a_flood_of_one_fault_hides_no_other(write):
    write("a.jpg")
    text = table(*(f"gone{index}.jpg" for index in range(100))) + "a.jpg,10,20,3000,40"
    with pytest.raises(InputError, match=r"80 more: picture not found\n.*far off"):
        read_dataset(write("t.csv", text))


@pytest.mark.parametrize(
    ("labels", "written", "picture"),
    [
        ("annotations/t.csv", "a.jpg", "images/a.jpg"),
        ("annotations/t.csv", "a.jpg", "images/train/A.JPG"),
        ("annotations/t.csv", "..\\images\\a.jpg", "images/a.jpg"),
        ("t.csv", "C:\\Users\\me\\My faces\\a.jpg", "a.jpg"),
        ("t.csv", "/home/me/day2/a.jpg", "pictures/day2/a.jpg"),
        ("t.csv", "a.bmp", "a.png"),
        ("t.csv", "caf\u00e9.jpg", "cafe\u0301.jpg"),
    ],
)
def test_a_picture_is_found_where_people_keep_it(write, labels, written, picture):
    path = write(picture)
    assert read_dataset(write(labels, table(written)))[0].picture == path


def test_folders_tell_pictures_of_one_name_apart(write):
    pictures = [write(f"images/{part}/a.jpg") for part in ("day1", "day2")]
    files = [write(f"labels/{part}/a.pts", PTS) for part in ("day1", "day2")]
    assert [sample.picture for sample in read_dataset(files[0].parents[2])] == pictures
    with pytest.raises(InputError, match="ambiguous picture"):
        read_dataset(write("t.csv", table("a.jpg")))


def test_a_missing_picture_is_not_replaced_by_a_stranger(write):
    write("train/a.jpg"), write("test/b.jpg")
    with pytest.raises(InputError, match=r"picture not found: b\.jpg"):
        read_dataset(write("train/t.csv", table("a.jpg", "b.jpg")))


def test_two_sets_in_a_folder_are_never_mixed(write):
    for name in "abcd":
        write(f"{name}.jpg")
    folder = write("train.csv", table("a", "b")).parent
    write("copy.csv", table("a", "b"))
    assert len(read_dataset(folder)) == 2
    write("test.csv", table("c", "d"))
    with pytest.raises(InputError, match=r"name one of copy\.csv, test\.csv"):
        read_dataset(folder)


def test_whatever_is_left_out_is_named(write, caplog):
    write("a.jpg"), write("b.jpg"), write("bare.jpg"), write("settings.json", "{}")
    write("._t.csv", "\0")
    text = "image,x1,y1,x2,y2,age\na.jpg,1,2,30,40,9\na.jpg,1,2,30,40,9\nb.jpg,,,,,9"
    assert len(read_dataset(write("t.csv", text).parent)) == 1
    for words in "settings.json", "age", "repeated", "line 4: left out", "2 have no label":
        assert words in caplog.text


def test_groups_come_from_what_is_known(write):
    together = [("01-1m", "01-6m"), ("helen_52_1", "helen_52_2"), ("x", "x_mirror"), ("02-1f",)]
    together += [("2968560214_1", "2968560214_2"), ("IMG_01",), ("IMG_02",)]
    names = [name for group in together for name in group]
    for name in names:
        write(f"{name}.jpg")
    groups = {}
    for sample in read_dataset(write("t.csv", table(*names))):
        groups.setdefault(sample.group, []).append(sample.picture.stem)
    assert list(map(tuple, groups.values())) == together
    text = "image,Person,x1,y1,x2,y2\nIMG_01,Ann,1,2,9,9\nIMG_02,ann ,1,2,9,9"
    assert {sample.group for sample in read_dataset(write("t.csv", text))} == {"ann"}


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_a_picture_is_measured_upright_and_without_decoding_it(write, name, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (100, 80)).save(write(name), exif=exif)
    file = write("a.asf", "2\n0 4 0.25 0.25 0 0 1\n0 4 0.5 0.5 1 0 1\n")
    with monkeypatch.context() as patch:
        patch.delattr(cv2, "imdecode")
        [sample] = read_dataset(file)
    np.testing.assert_array_equal(sample.points[1] * 2, sample.grey().shape[::-1])


@pytest.mark.parametrize("up", [False, True])
def test_the_pictures_tell_which_way_y_counts_in_a_csv(spotted, write_table, up):
    written = {
        name: (0, 80) + points * (1, -1) if up else points for name, points in spotted.items()
    }
    points = [sample.points for sample in read_dataset(write_table(written))]
    np.testing.assert_allclose(points, list(spotted.values()))


@pytest.mark.parametrize("up", [False, True])
def test_the_pictures_tell_which_way_y_counts_in_tps(spotted, write, up):
    records = [
        "LM=6\n" + "".join(f"{x} {80 - y if up else y}\n" for x, y in points) + f"IMAGE={name}\n"
        for name, points in spotted.items()
    ]
    points = [sample.points for sample in read_dataset(write("w.tps", "".join(records)))]
    np.testing.assert_allclose(points, list(spotted.values()))


@pytest.mark.parametrize("corners", ["1 2", "min max", "_min _max"])
@pytest.mark.parametrize(("cells", "is_box"), [("5,5,40,30", True), ("50,50,60,52", False)])
def test_two_named_corners_are_a_box_only_round_the_points(write, corners, cells, is_box):
    header = ",".join(f"head_{axis}{corner}" for corner in corners.split() for axis in "xy")
    text = f"image,{header},nose_x,nose_y,ear_x,ear_y\n{write('a.jpg').name},{cells},9,9,30,20"
    (sample,) = read_dataset(write("t.csv", text))
    assert (len(sample.points), sample.box) == ((2, (5, 5, 35, 25)) if is_box else (4, None))


@pytest.mark.parametrize("heading", ["subject", "Animal ID"])
def test_a_subject_counts_before_a_group_and_na_is_nobody(write, heading):
    people = zip("abcd", ["1", "1", "NA", "NA"], strict=True)
    rows = [f"control,{person},{write(f'{name}.jpg').name},1,2,9,9" for name, person in people]
    text = "\n".join([f"group,{heading},image,x1,y1,x2,y2", *rows])
    groups = [sample.group for sample in read_dataset(write("t.csv", text))]
    assert groups[0] == groups[1] == "1"
    assert len(set(groups)) == 3


def named(write, folder, **points):
    write(f"{folder}/a.jpg")
    header = ",".join(f"{name}_x,{name}_y" for name in points)
    cells = ",".join(f"{x},{y}" for x, y in points.values())
    return write(f"{folder}/t.csv", f"image,{header}\na.jpg,{cells}").parent


def test_the_points_of_several_sets_are_matched_by_name(write):
    first = named(write, "first", nose=(1, 2), left_ear=(3, 4), tail=(5, 6))
    second = named(write, "second", Tail=(15, 16), LeftEar=(13, 14))
    write("third/a.jpg")
    samples = read_dataset(second, first, write("third/a.pts", PTS))
    assert {sample.names for sample in samples} == {("nose", "left_ear", "tail")}
    expected = [[(np.nan, np.nan), (13, 14), (15, 16)], [(1, 2), (3, 4), (5, 6)]]
    expected.append([(10, 20), (30, 40), (50, 16)])
    np.testing.assert_array_equal([sample.points for sample in samples], expected)


def test_sets_that_name_a_point_differently_are_refused(write):
    first = named(write, "first", snout=(1, 2), tail=(5, 6))
    second = named(write, "second", nose=(1, 2), tail=(5, 6))
    with pytest.raises(InputError, match="nose here, and snout in other labels"):
        read_dataset(first, second)


def test_labelme_files_may_omit_points_but_not_misspell_them(write):
    def label(picture, *names):
        shapes = [
            {"label": name, "shape_type": "point", "points": [[len(name), 9 * len(name)]]}
            for name in names
        ]
        document = {"shapes": shapes, "imagePath": write(f"{picture}.jpg").name}
        return write(f"{picture}.json", json.dumps(document)).parent

    for picture in "abc":
        label(picture, "eye", "left", "tailbase")
        folder = label(picture * 2, "right", "tailbase", "eye")
    samples = read_dataset(folder)
    assert samples[0].names == ("eye", "left", "tailbase", "right")
    np.testing.assert_array_equal(samples[1].points[:, 0], [3, np.nan, 8, 5])
    with pytest.raises(InputError, match=r"d\.json: points named differently: eey here"):
        read_dataset(label("d", "eey", "left", "tailbase"))
    with pytest.raises(InputError, match=r"d\.json: points named differently"):
        read_dataset(label("d", "", "left", "tailbase"))


def test_a_later_set_corrects_an_earlier_one(write):
    write("a.jpg"), write("b.jpg")
    first = write("first.csv", table("a.jpg", "b.jpg"))
    second = write("round2/t.csv", table("../b.jpg").replace("10,20", "11,21"))
    found = [(each.picture.name, each.points[0, 0]) for each in read_dataset(first, second)]
    assert found == [("a.jpg", 10), ("b.jpg", 11)]


def test_pictures_named_as_frames_belong_to_their_video(write):
    names = "walk_frame_000012.png", "frame-7.png", "IMG_0012.jpg"
    samples = read_dataset(write("t.csv", table(*(write(name).name for name in names))))
    places = [(sample.video, sample.frame) for sample in samples]
    assert places == [("walk", 12), (str(samples[0].picture.parent), 7), (None, None)]


def test_a_title_can_say_which_way_y_counts(spotted, write_table):
    sample = read_dataset(write_table(spotted, "y up\n"))[0]
    np.testing.assert_allclose(sample.points[:, 1], 80 - spotted["s00.png"][:, 1])


def test_a_link_back_to_a_parent_folder_is_not_followed(write):
    write("a.jpg")
    folder = write("a.pts", PTS).parent
    (folder / "again").symlink_to(folder)
    assert len(check_dataset(folder).label_files) == 1


def test_importing_the_package_needs_only_the_base_install():
    code = "import sys, edge_shape.datasets.labelling; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"yaml", "defusedxml"} & set(modules)
