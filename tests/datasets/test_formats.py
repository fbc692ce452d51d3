"""Every format says the same three points in its own way."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_shape.datasets import check_dataset, parsing, read_dataset, read_points
from edge_shape.errors import InputError

POINTS = np.array([[10, 20], [30, 40], [50, 16]], float)
WITH_GAP = np.array([[10, 20], [np.nan, np.nan], [50, 16]])


def coco(keypoints, **more):
    image = {"id": 7, "file_name": "a.jpg", "width": 100, "height": 80}
    annotation = {"image_id": 7, "category_id": 1, "keypoints": keypoints, **more}
    return json.dumps({"images": [image], "annotations": [annotation]})


def dlib(*boxes):
    def box(parts):
        inside = "".join(f"<part name='{name}' x='{x}' y='{y}'/>" for name, x, y in parts)
        return f"<box top='5' left='4' width='60' height='50'>{inside}</box>"

    image = f"<image file='a.jpg'>{''.join(map(box, boxes))}</image>"
    return f"<dataset><images>{image}</images></dataset>"


def cvat(inside, meta=""):
    return f"<annotations>{meta}<image name='a.jpg'>{inside}</image></annotations>"


def spots(*rows):
    return "".join(f"<points label='{n}' points='{xy}' {more}/>" for n, xy, more in rows)


PTS = "version: 1\nn_points: 3\n{\n11 21\n31 41\n51 17\n}\n"
ASF = "# x\n3\n0 4 0.1 0.25 0 0 1\n0 4 0.3 0.5 1 0 2\n0 4 0.5 0.2 2 1 2 0 0 0\n\n# host\na.bmp\n"
TPS = "LM=3\n10. 60.\n30 40\n50 64\nIMAGE=a.jpg\nID=0\nSCALE=0.02\n"
CSV = "image,x1,y1,x2,y2,x3,y3\na.jpg,10,20,30,40,50,16\n"
PARTS = [("2", 10, 20), ("10", 50, 16), ("9", 30, 40)]
SPOTS = [("nose", "10.5,20.5", ""), ("eye", "30.5,40.5", ""), ("chin", "50.5,16.5", "")]
ORDER = "<meta>" + "".join(f"<label><name>{n}</name></label>" for n, *_ in SPOTS) + "</meta>"
YX = POINTS[:, ::-1].tolist()

COMPLETE = [
    ("a.pts", PTS),
    ("a.pts", "11 21\n31,0\t41,0\n\n51, 17"),
    ("a.jpg.pts", PTS),
    ("a_2.pts", PTS),
    ("a.asf", ASF),
    ("renamed.asf", ASF),
    ("w.tps", TPS),
    (
        "w.tps",
        "Wings\nlm=1\n10,0 60,0\ncurves=1\npoints=2\n30 40\n50 64\nimage=C:\\My wings\\A.JPG",
    ),
    ("t.csv", CSV),
    ("t.csv", "a.jpg,10,20,30,40,50,16"),
    ("t.csv", "Faces, day 1,,,,,\na.jpg,10,20,30,40,50,16"),
    ("t.csv", "# image,x1,y1,x2,y2,x3,y3\na.jpg,10,20,30,40,50,16"),
    ("t.csv", "My faces;;\n\nFile Name;X1;X2;X3;Y1;Y2;Y3\n;;\na;10,0;30;50;20;40;16,0\n"),
    ("t.csv", "id,image,x10,y10,x2,y2,x9,y9\n1,a.jpg,50,16,10,20,30,40"),
    ("t.csv", "image,noseX,noseY,Eye x (px),Eye y (px),x_chin,y_chin\na.jpg,10,20,30,40,50,16"),
    ("t.tsv", "image\tpoint\tx\ty\na.jpg\t3\t50\t16\na.jpg\t1\t10\t20\na.jpg\t2\t30\t40"),
    ("d.xml", dlib(PARTS)),
    ("c.json", coco([10, 20, 2, 30, 40, 1, 50, 16, 2])),
    ("v.xml", cvat("<points label='face' points='10.5,20.5;30.5,40.5;50.5,16.5'/>")),
    ("v.xml", cvat(f"<skeleton label='face'>{spots(*SPOTS[::-1])}</skeleton>", ORDER)),
    ("v.xml", cvat(spots(*SPOTS[::-1]), ORDER)),
    ("a.ljson", json.dumps({"groups": [{"landmarks": [{"point": point} for point in YX]}]})),
    ("a.ljson", json.dumps({"version": 2, "landmarks": {"points": YX}})),
    ("a.ljson", json.dumps({"version": 3, "groups": {"all": {"landmarks": {"points": YX}}}})),
]


@pytest.mark.parametrize("as_windows_saves_it", [False, True])
@pytest.mark.parametrize(("name", "text"), COMPLETE)
def test_each_format_gives_the_same_points(write, name, text, as_windows_saves_it):
    if as_windows_saves_it:
        name, text = name.upper(), "\ufeff" + text.replace("\n", "\r\n")
    picture, file = write("a.jpg"), write(name, text)
    for path in file, file.parent:
        [sample] = read_dataset(path)
        assert sample.picture == picture
        np.testing.assert_allclose(sample.points, POINTS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", PTS.replace("31 41", "-1 -1")),
        ("a.pts", PTS.replace("31 41", "0 0")),
        ("w.tps", TPS.replace("30 40", "-1.00000 -1.00000")),
        ("t.csv", CSV.replace("30,40", "0,0")),
        ("t.csv", CSV.replace("30,40", ",")),
        ("t.csv", CSV.replace("30,40", "NA,NA")),
        ("t.csv", "image,x1,y1,x2,y2,v2,x3,y3\na.jpg,10,20,0,0,0,50,16"),
        ("t.csv", "image,face,point,x,y\na,1,1,10,20\na,1,3,50,16\na,2,1,5,5\na,2,2,9,9"),
        ("d.xml", dlib(PARTS[:2], PARTS)),
        ("c.json", coco([10, 20, 2, 0, 0, 0, 50, 16, 2])),
        ("v.xml", cvat(spots(SPOTS[0], ("eye", "3,4", "outside='1'"), SPOTS[2]), ORDER)),
        ("a.ljson", json.dumps({"landmarks": {"points": [YX[0], [None, None], YX[2]]}})),
    ],
)
def test_a_point_marked_missing_is_nan(write, name, text):
    write("a.jpg")
    np.testing.assert_allclose(read_dataset(write(name, text))[0].points, WITH_GAP)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.xml", dlib(PARTS)),
        ("c.json", coco([10, 20, 2, 30, 40, 2], bbox=[4, 5, 60, 50])),
        ("t.csv", "image,x,y,w,h,x1,y1,x2,y2\na.jpg,3.5,4.5,60,50,10,20,30,40"),
        (
            "v.xml",
            cvat(
                "<box group_id='1' xtl='4' ytl='5' xbr='64' ybr='55'/>"
                "<points group_id='1' points='10,20;30,40'/>"
            ),
        ),
    ],
)
def test_each_format_gives_the_same_box(write, name, text):
    write("a.jpg")
    assert read_dataset(write(name, text))[0].box == (3.5, 4.5, 60, 50)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pts", PTS.replace("31 41", "inf 41"), "not a number: 'inf' in point 1"),
        ("a.pts", PTS.replace("31 41\n", ""), "declares 3 points and holds 2"),
        ("a.pts", PTS[:-4], "cut short"),
        ("a.pts", PTS + PTS, "more than one shape"),
        ("a.pts", "", "holds no points"),
        ("a.pts", "1 2 3\n4 5 6", "not an x and a y"),
        ("a.pts", "5 5\n" * 2001, "the limit is 2000"),
        ("a.pts", PTS.replace("31 41", "3100 41"), "far off the picture: point 1"),
        ("a.asf", ASF.replace("3\n", "4\n", 1), "declares 4 points"),
        ("w.tps", TPS.replace("LM", "LM3"), "3-D"),
        ("w.tps", "LM=2\n1 2\n30 40\n", "names no picture"),
        ("t.csv", CSV.replace("30,40", "30,"), "not a number: '' in point 1"),
        ("t.csv", CSV.replace("30,40", "30,5,40"), "8 cells under 7 headings"),
        ("t.csv", CSV.replace("30,", '"1,030",'), "ambiguous number: 1,030"),
        ("t.csv", CSV.replace("y3", "z3"), "lacks its x or y: x3"),
        ("t.csv", "image,x1,y1,x2,y2\na.jpg,0.1,0.2,0.7,0.9", "not as fractions"),
        ("t.csv", "image,point,x,y\na,1,1,2\na,1,30,40", "a point comes twice"),
        ("t.csv", "image,x,y,w,h\na,1,2,3,4", "it holds boxes"),
        ("t.csv", "file,xmin,ymin,xmax,ymax\na.jpg,10,20,30,40", "no landmark columns"),
        ("t.csv", "image;age;score;p1;p2;p3;p4\na.jpg;31;1;10;20;30;40", "no landmark columns"),
        ("d.xml", dlib(PARTS)[:-3], "not valid XML"),
        ("d.xml", dlib(PARTS).replace(" x=", " z="), "'x' is missing"),
        ("d.xml", "<!DOCTYPE d [<!ENTITY e 'a'>]>" + dlib(PARTS), "entities"),
        ("c.json", coco([10, 20, 2, 30]), "not x, y and visibility"),
        ("c.json", coco([10, 20, 2, 30, 40, 2]).replace("100", "200"), "labelled at 200x80"),
        ("c.json", coco([10, 20, 2, 30, 40, 2], bbox=[0.1, 0.2, 0.3, 0.3]), "misses its points"),
        ("c.json", '{"images": 3, "annotations": []}', "not laid out as COCO"),
        ("a.ljson", "[1]", "not laid out as LJSON"),
        ("notes.txt", "hello", "layout is not read"),
    ],
)
def test_a_fault_names_its_file_and_cause(write, name, text, cause):
    write("a.jpg")
    with pytest.raises(InputError) as raised:
        read_dataset(write(name, text))
    assert name in str(raised.value)
    assert cause in str(raised.value)


@pytest.mark.parametrize("text", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\xa0234,5"])
def test_numbers_as_people_write_them(text):
    assert parsing.number(text) == 1234.5


def test_cvat_video_takes_only_the_frames_that_a_person_labelled(write):
    states = ["keyframe='1'", "keyframe='0'", "keyframe='1' outside='1'"]
    track = "".join(f"<points frame='{n}' points='5,6;20,30' {s}/>" for n, s in enumerate(states))
    picture = write("images/frame_000000.PNG")
    dataset = check_dataset(
        write("v.xml", f"<annotations><track id='3'>{track}</track></annotations>")
    )
    assert [(each.picture, each.group) for each in dataset.samples] == [(picture, "track 3")]
    assert len(dataset.findings.notes) == 2


def test_a_shape_may_have_a_corner_in_the_pictures_corner(write):
    file = write("t.csv", "image,x1,y1,x2,y2,x3,y3\na.jpg,0,0,99,0,0,79")
    assert np.isfinite(read_points(file)).all()


def test_a_face_cut_off_by_one_edge_may_still_miss_a_point(write):
    file = write("t.csv", "image,x1,y1,x2,y2,x3,y3\na.jpg,-2,20,0,0,50,16")
    np.testing.assert_allclose(read_points(file), [[(-2, 20), (np.nan, np.nan), (50, 16)]])


def test_points_can_be_read_without_their_picture(write):
    np.testing.assert_allclose(read_points(write("a.pts", PTS)), [POINTS])


def test_damaged_files_give_faults_and_never_crash(write):
    write("a.jpg")

    @settings(max_examples=300, deadline=None, derandomize=True, database=None)
    @given(
        st.sampled_from(COMPLETE),
        st.integers(0, 999),
        st.integers(0, 9),
        st.text(",;\n\"'[]{}=-1 e\0", max_size=3),
    )
    def check(file, start, length, inserted):
        name, text = file
        start %= len(text)
        dataset = check_dataset(write(name, text[:start] + inserted + text[start + length :]))
        assert dataset.samples or dataset.findings.faults

    check()


@pytest.mark.parametrize(
    ("path", "count", "points"),
    [
        ("imm", 240, 58),
        ("wings", 58, 12),
        ("formats/dlib_imglab/faces/training_with_face_landmarks.xml", 18, 68),
        ("formats/coco_keypoints/aflw", 2, 19),
        ("formats/coco_keypoints/cofw", 2, 29),
        ("formats/coco_keypoints/lapa", 2, 106),
        ("formats/coco_keypoints/coco/test_coco.json", 12, 17),
        ("formats/coco_keypoints/coco/test_coco_wholebody.json", 4, 68),
        ("formats/cvat/for_images/export_project", 3, 3),
        ("formats/cvat/for_video", 1, 3),
        ("formats/menpo/lenna.ljson", 1, 68),
        ("formats/menpo/takeo.pts", 1, 68),
    ],
)
def test_files_that_the_real_tools_wrote(data, path, count, points):
    assert np.shape([sample.points for sample in read_dataset(data / path)]) == (count, points, 2)


def test_the_wings_csv_and_tps_agree(data):
    table, tps = (read_dataset(file) for file in sorted(data.glob("wings/landmark-examples/*")))
    np.testing.assert_array_equal([s.points for s in table], [s.points for s in tps])
