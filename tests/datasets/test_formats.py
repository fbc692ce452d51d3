"""Every format says the same three points in its own way."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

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


def labelme(*shapes):
    keys = "label", "shape_type", "points", "group_id"
    listed = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    return json.dumps(
        {"shapes": listed, "imagePath": "a.jpg", "imageWidth": 100, "imageHeight": 80}
    )


def spots(*rows):
    return "".join(f"<points label='{n}' points='{xy}' {more}/>" for n, xy, more in rows)


PTS = "version: 1\nn_points: 3\n{\n11 21\n31 41\n51 17\n}\n"
ASF = "# x\n3\n0 4 0.1 0.25 0 0 1\n0 4 0.3 0.5 1 0 2\n0 4 0.5 0.2 2 1 2 0 0 0\n\n# host\na.bmp\n"
TPS = "LM=3\n10. 60.\n30 40\n50 64\nIMAGE=a.jpg\nID=0\nSCALE=0.02\n"
CSV = "image,x1,y1,x2,y2,x3,y3\na.jpg,10,20,30,40,50,16\n"
PARTS = [("2", 10, 20), ("10", 50, 16), ("9", 30, 40)]
SPOTS = [("nose", "10.5,20.5", ""), ("eye", "30.5,40.5", ""), ("chin", "50.5,16.5", "")]
ORDER = "<meta>" + "".join(f"<label><name>{n}</name></label>" for n, *_ in SPOTS) + "</meta>"
NAMES = ("nose", "eye", "chin")
DLC = """scorer,A,A,A,A,A,A
bodyparts,nose,nose,eye,eye,chin,chin
coords,x,y,x,y,x,y
labeled-data/clip/a.jpg,10,20,30,40,50,16
"""
YOLO = "0 0.34 0.375 0.6 0.625 0.1 0.25 2 0.3 0.5 1 0.5 0.2 2\n"
CELEBA = "1\nnose_x nose_y eye_x eye_y chin_x chin_y\na.jpg 10  20  30  40  50  16\n"
NAMED = "nose_x,nose_y,eye_x,eye_y,chin_x,chin_y"
RUN = "source,frame,time,utc,dropped,width,height,id,box_x,box_y,box_width,box_height"
RUN += ",x0,y0,x1,y1,x2,y2,error0,error1,error2{}\n"
RUN += '"a.jpg",0,0.0,,,100,80,,10,16,40,24,10,20,30,40,50,16,1,1,1{}\n"b.jpg",0,0.0,,,9,9,,,\n'
MARKS = [(name, "point", [point]) for name, point in zip(NAMES, POINTS.tolist(), strict=True)]
YX = POINTS[:, ::-1].tolist()

WITH_NAMES = [
    ("d.csv", DLC),
    ("d.csv", DLC.replace("/", "\\").replace(",", ";")),
    ("d.csv", re.sub("(?m)^(scorer|bodyparts|coords)", r"\1,,", DLC).replace("/", ",")),
    ("a.json", labelme(*MARKS)),
    ("list.txt", CELEBA),
    ("t.txt", f"image,{NAMED}\na.jpg,10,20,30,40,50,16".replace(",", "\t")),
    ("t.csv", f"image,face_x,face_y,{NAMED}\na.jpg,4,5,10,20,30,40,50,16"),
    ("t.csv", f"image_id,file_name,{NAMED}\n7,a.jpg,10,20,30,40,50,16"),
    ("r.csv", RUN.format(f",smile,{NAMED}", ",,10,20,30,40,50,16")),
    ("d.xml", dlib([(f"0{n}_{NAMES[n]}", *POINTS[n]) for n in (2, 0, 1)])),
    ("v.xml", cvat(spots(*SPOTS[::-1]), ORDER)),
    (
        "c.json",
        coco([10, 20, 2, 30, 40, 2, 50, 16, 2])[:-1]
        + f', "categories": [{{"id": 1, "keypoints": {json.dumps(NAMES)}}}]}}',
    ),
]
COMPLETE = [
    *WITH_NAMES,
    ("a.txt", YOLO),
    ("list.txt", "10 20 30 40 50 16 a.jpg"),
    ("list.txt", "10 20 30 40 50 16 4 5 64 55 0 0 1 0 0 1 51--Dresses/a.jpg"),
    ("r.csv", RUN.format("", "")),
    ("a.json", labelme(*[("point", *rest) for _, *rest in MARKS])),
    ("a.json", labelme(*[(str(n), *MARKS[n][1:]) for n in (2, 0, 1)])),
    ("w.tps", "y down\nLM=3\n10 20\n30 40\n50 16\nIMAGE=a.jpg"),
    ("t.csv", "image,lm_x1,lm_y1,lm_x2,lm_y2,lm_x3,lm_y3\na.jpg,10,20,30,40,50,16"),
    ("t.csv", "specimen,source,x1,y1,x2,y2,x3,y3\na.jpg,museum,10,20,30,40,50,16"),
    ("t.csv", f"image,{NAMED},eye_w,eye_h\na.jpg,10,20,30,40,50,16,6,4"),
    ("t.csv", "image,x1,y1,x2,y2,chin_x,chin_y\na.jpg,10,20,30,40,50,16"),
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
        *[
            ("t.csv", CSV.replace("30,40", f"{mark},{mark}"))
            for mark in ("NA", "NaN", "nan", "-9", "-99.0", "-999", "9999")
        ],
        ("a.pts", PTS.replace("31 41", "nan nan")),
        ("w.tps", TPS.replace("30 40", "NaN NaN")),
        ("w.tps", TPS.replace("30 40", "-0.02 -0.02")),
        ("d.csv", DLC.replace("30,40", ",")),
        ("a.txt", YOLO.replace("0.5 1", "0.5 0")),
        ("list.txt", "10 20 -1 -1 50 16 a.jpg"),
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
        *[
            ("t.csv", f"image,{headings},{NAMED}\na.jpg,{cells},10,20,30,40,50,16")
            for headings, cells in [
                ("x1,y1,x2,y2", "3.5,4.5,63.5,54.5"),
                ("x0,y0,x1,y1", "3.5,4.5,63.5,54.5"),
                ("xmin,ymin,xmax,ymax,width,height", "3.5,4.5,63.5,54.5,100,80"),
                ("bbox_x1,bbox_y1,bbox_x2,bbox_y2", "3.5,4.5,63.5,54.5"),
                ("left,top,right,bottom", "3.5,4.5,63.5,54.5"),
                ("tl_x,tl_y,br_x,br_y", "3.5,4.5,63.5,54.5"),
                ("face_x,face_y,face_w,face_h", "3.5,4.5,60,50"),
                ("faceX,faceY,width,height", "3.5,4.5,60,50"),
                ("head_x,head_y,head_width,head_height", "3.5,4.5,60,50"),
                ("x_1,y_1,width,height", "3.5,4.5,60,50"),
                ("cx,cy,w,h", "33.5,29.5,60,50"),
            ]
        ],
        ("t.csv", "y up\nimage,x,y,w,h,x1,y1,x2,y2\na.jpg,3.5,25.5,60,50,10,60,30,40"),
        ("t.csv", "y up\nimage,x,y,w,h,x1,y1,x2,y2\na.jpg,3.5,75.5,60,50,10,60,30,40"),
        ("a.txt", YOLO),
        ("a.json", labelme(*MARKS, ("face", "rectangle", [[64, 55], [4, 5]]))),
        ("list.txt", "10 20 30 40 50 16 3.5 4.5 63.5 54.5 0 0 0 0 0 0 a.jpg"),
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
    [sample] = read_dataset(write(name, text))
    assert sample.box == pytest.approx((3.5, 4.5, 60, 50))
    np.testing.assert_allclose(sample.points[0], POINTS[0], atol=0.5)
    assert len(sample.points) <= len(POINTS)


@pytest.mark.parametrize(("name", "text"), WITH_NAMES)
def test_points_keep_their_names(write, name, text):
    write("a.jpg")
    assert read_dataset(write(name, text))[0].names == NAMES


@pytest.mark.parametrize(
    ("name", "text", "tool"),
    [
        ("v.csv", "#filename,region_id,region_shape_attributes\na.jpg,0,{}", "VIA"),
        ("v.json", '{"a.jpg1": {"regions": [{"shape_attributes": {}}]}}', "VIA"),
        ("s.json", '[{"annotations": [{"type": "keypointlabels"}]}]', "Label Studio"),
        ("k.csv", f"{NAMED},Image\n" + f"1,2,3,4,5,6,{'40 ' * 9216}\n" * 9, "Kaggle"),
        ("a.xml", "<annotation><object/></annotation>", "Pascal VOC"),
        ("m.txt", "a.jpg 10 30 50 20 40 16 1 2", "its"),
    ],
    ids=lambda value: value[:20],
)
def test_a_layout_that_is_not_read_gets_one_short_line(write, caplog, name, text, tool):
    write("a.jpg"), write("README.txt", "Hello")
    file = write(name, text)
    for path in file, file.parent:
        with pytest.raises(InputError) as raised:
            read_dataset(path)
        assert re.fullmatch(f"{file}: {tool}.* layout is not read: .{{,120}}", str(raised.value))
    assert not caplog.text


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
        ("c.json", f'{{"images": [{"9" * 5000}], "annotations": []}}', "thousands of digits"),
        ("c.json", "[" * 100_000, "nested too deeply"),
        ("c.json", coco([10, 20, 2, 10**400, 40, 2]), "not a number"),
        ("a.json", labelme(*MARKS, *MARKS), "give each object a Group ID"),
        ("a.txt", YOLO + YOLO[:-3], "13 numbers, not 14"),
        ("a.txt", "0 0.3 0.3 0.6 0.6 0.1 0.25 0.3 0.5", "kpt_shape"),
        ("r.csv", RUN.format(f",{NAMED}", ",11,20,30,40,50,16"), "correct both"),
        ("r.csv", RUN.format("", "").replace("0.0,,", "0.0,2027-01-03,"), "camera or stream"),
        ("a.ljson", "[1]", "not laid out as LJSON"),
        ("notes.txt", "hello", "layout is not read"),
    ],
    ids=lambda value: value[:40],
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


@pytest.mark.parametrize("stride", [2, 3])
def test_yolo_as_ultralytics_lays_it_out(write, stride):
    line = YOLO if stride == 3 else "0 0.34 0.375 0.6 0.625 0.1 0.25 0.3 0.5 0.5 0.2"
    pictures = [write(f"images/{part}/a.rf.1.jpg") for part in ("train", "val")]
    files = [write(f"labels/{part}/a.rf.1.txt", line) for part in ("train", "val")]
    write("labels/train/background.txt", ""), write("labels/classes.txt", "face")
    settings = write("data.yaml", f"kpt_shape: [3, {stride}]\nkpt_names:\n  0: [no, eye, chin]")
    for path, expected in (settings, pictures), (files[1], pictures[1:]):
        samples = read_dataset(path)
        assert [sample.picture for sample in samples] == expected
        assert samples[0].names == ("no", "eye", "chin")
        np.testing.assert_allclose(samples[0].points, POINTS)


def test_a_deeplabcut_project_is_one_set_without_its_copies_and_predictions(write):
    for video in "clip", "other":
        text = DLC.replace("clip/a.jpg", f"{video}/img007.png")
        text += text.splitlines()[-1].replace("007", "120")
        write(f"labeled-data/{video}/CollectedData_A.csv", text)
        for name in f"{video}/img007", f"{video}/img120", f"{video}_labeled/img007":
            write(f"labeled-data/{name}.png")
    write("training-datasets/iteration-0/CollectedData_A.csv", text.replace("10,20", "11,21"))
    predicted = "scorer,M,M,M\nbodyparts,nose,nose,nose\ncoords,x,y,likelihood\nimg007.png,1,2,0.5"
    write("labeled-data/clip/machinelabels.csv", predicted)
    samples = read_dataset(write("config.yaml", "Task: test"))
    places = [(sample.video, sample.frame) for sample in samples]
    assert places == [("clip", 7), ("clip", 120), ("other", 7), ("other", 120)]
    assert [sample.picture.parent.name for sample in samples] == [video for video, _ in places]


def test_one_videos_lost_frames_are_not_replaced_by_anothers(write):
    write("labeled-data/other/a.jpg")
    with pytest.raises(InputError, match="picture not found"):
        read_dataset(write("labeled-data/clip/CollectedData_A.csv", DLC))


@pytest.mark.parametrize(
    "text",
    [
        "The columns are:\nimage, x1, y1, x2, y2\nin pixels, from the top, left, of each picture",
        "Each line holds\nx0 y0 x1 y1 name\nand nothing else",
        "Points are x, y, z",
        "0 0.5 0.5 0.2 0.2",
    ],
)
def test_other_text_files_in_a_set_are_passed_over(write, text):
    write("a.jpg"), write("README.txt", text)
    assert len(read_dataset(write("a.pts", PTS).parent)) == 1


def test_each_of_deeplabcuts_animals_is_a_sample(write):
    write("a.jpg")
    text = """scorer,A,A,A,A,A,A,A,A,A,A,A,A,A,A
individuals,m1,m1,m1,m1,m2,m2,m2,m2,m3,m3,m3,m3,single,single
bodyparts,nose,nose,tail,tail,nose,nose,tail,tail,nose,nose,tail,tail,door,door
coords,x,y,x,y,x,y,x,y,x,y,x,y,x,y
a.jpg,1,2,3,9,,,,,11,12,13,19,5,6"""
    shapes = [sample.points.tolist() for sample in read_dataset(write("d.csv", text))]
    assert shapes == [[[1, 2], [3, 9]], [[11, 12], [13, 19]]]


@pytest.mark.parametrize("by_group", [False, True])
def test_labelme_objects_go_by_their_groups_or_their_rectangles(write, by_group):
    write("a.jpg")
    shapes = [("nose", "point", [[5, 6]], 1), ("tail", "point", [[70, 30]], 2)]
    shapes += [("tail", "point", [[20, 30]], 1), ("nose", "point", [[60, 6]], 2)]
    shapes += [
        ("m", "rectangle", [[2, 2], [30, 40]], 1),
        ("m", "rectangle", [[50, 2], [80, 40]], 2),
    ]
    samples = read_dataset(write("a.json", labelme(*[each[: 3 + by_group] for each in shapes])))
    assert [each.points.tolist() for each in samples] == [[[5, 6], [20, 30]], [[60, 6], [70, 30]]]
    assert [each.box[0] for each in samples] == [1.5, 49.5]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_dlib_writes_names_as_the_system_gives_them(write, encoding):
    picture = write("José & O'Brien.jpg")
    text = "<?xml version='1.0' encoding='ISO-8859-1'?>\n"
    text += "<?xml-stylesheet type='text/xsl' href='image_metadata_stylesheet.xsl'?>\n"
    file = write("d.xml", "")
    file.write_bytes((text + dlib(PARTS).replace("a.jpg", picture.name)).encode(encoding))
    assert read_dataset(file)[0].picture == picture


@pytest.mark.parametrize("orientation", range(1, 9))
def test_dlibs_points_are_those_of_the_picture_as_stored(write, orientation):
    stored, exif = np.zeros((80, 100), np.uint8), Image.Exif()
    stored[[20, 40, 16], [10, 30, 50]] = 100, 150, 200
    exif[0x0112] = orientation
    Image.fromarray(stored).save(write("a.png"), exif=exif)
    [sample] = read_dataset(write("d.xml", dlib(PARTS)))
    x, y = sample.points.astype(int).T
    assert sample.grey()[y, x].tolist() == [100, 150, 200]
    corner, sides = np.reshape(sample.box, (2, 2))
    assert (np.abs(sample.points - corner - sides / 2) < sides / 2).all()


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
