import json

import pytest

from edge_shape.datasets.boxes import read_boxes
from edge_shape.errors import InputError


def table(*names):
    return "image,x,y,w,h\n" + "".join(f"{name},{n},2,30,40\n" for n, name in enumerate(names))


@pytest.mark.parametrize(
    "name",
    ["a.png", "A.PNG", "a", "a.jpg", "C:\\data\\img\\a.png", "../set/a.png", "images/a.png"],
)
def test_a_row_names_its_picture_as_a_label_does(write, caplog, name):
    files = [write("a.png"), write("b.png")]
    boxes = read_boxes(write("t.csv", table(name, "b.png")), files)
    assert [boxes(file, 0) for file in files] == [[(0, 2, 30, 40)], [(1, 2, 30, 40)]]
    assert not caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "file;x1;y1;x2;y2\na.png;1,5;2;31,5;42",
        "filename,width,height,xmin,ymin,xmax,ymax\na.png,100,80,1.5,2,31.5,42",
        "image,left,top,width,height\na.png,1.5,2,30,40",
        "source,frame,width,height,box_x,box_y,box_width,box_height,x0,y0,x1,y1\n"
        "a.png,0,100,80,1.5,2,30,40,5,6,7,8\na.png,0,100,80,,,,,,,,",
        "x,y,w,h\n1.5,2,30,40",
    ],
)
def test_a_box_may_be_headed_in_many_ways(write, text):
    file = write("a.png")
    assert read_boxes(write("t.csv", text), [file])(file, 0) == [(1.5, 2, 30, 40)]


@pytest.mark.parametrize("other", ["day2/a.png", "day1/a.jpg"])
@pytest.mark.parametrize("other_exists", [False, True])
def test_the_row_of_a_namesake_is_named_and_not_used(write, caplog, other, other_exists):
    file = write("day1/a.png")
    if other_exists:
        write(other)
    boxes = read_boxes(write("t.csv", table(other, "day1/a.png")), [file])
    assert boxes(file, 0) == [(1, 2, 30, 40)]
    assert f"{other} (line 2)" in caplog.text


def test_a_name_that_fits_two_files_or_none_is_refused(write):
    files = [write("day1/a.png"), write("day2/a.png")]
    with pytest.raises(InputError, match=r"line 2: several files are called a\.png"):
        read_boxes(write("t.csv", table("a.png")), files)
    with pytest.raises(InputError, match=r"no box for any of these files: it names b\.png"):
        read_boxes(write("t.csv", table("b.png")), files)


def test_the_command_fits_each_row_on_its_own_frame(cli, clip):
    rows = ["clip,1,30,30,40,40", "CLIP.AVI,3,30,30,40,40", "clip,3,5,5,40,40", "clip,99,1,1,9,9"]
    file = clip.with_name("t.csv")
    file.write_text("\n".join(["video,frame,x,y,w,h", *rows, "gone.mp4,0,1,1,9,9"]))
    result = cli("run", clip, "--boxes", file)
    counts = [len(json.loads(line)["faces"]) for line in result.stdout.splitlines()]
    assert counts == [0, 1, 0, 2] + [0] * 12
    assert "clip (line 5)" in result.stderr
    assert "gone.mp4 (line 6)" in result.stderr
