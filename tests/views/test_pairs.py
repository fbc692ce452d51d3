import json
import shutil

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from edge_shape.datasets import read_points
from edge_shape.datasets.formats import pts
from edge_shape.errors import InputError
from edge_shape.views.pairs import read_pairs


def test_names_pair_people_up(labels, heads):
    paired = read_pairs(labels)
    assert (paired.source, list(paired.pairs)) == ("frontal", ["left", "smile"])
    assert_allclose(paired.pairs["smile"].sources, heads(8)["frontal"], atol=1e-3)
    assert_allclose(paired.pairs["smile"].targets, heads(8)["smile"], atol=1e-3)
    assert list(read_pairs(labels, source="Left", views=["SMILE"]).pairs) == ["smile"]


def test_a_csv_of_one_shape_needs_no_picture(tmp_path, heads):
    for view, shapes in heads(3).items():
        for person, shape in enumerate(shapes):
            rows = "".join(f"a.jpg,{x},{y}\n" for x, y in shape)
            (tmp_path / f"p{person}-{view}.csv").write_text(f"image,x,y\n{rows}")
    assert_allclose(read_pairs(tmp_path).pairs["left"].targets, heads(3)["left"])


def test_imm_names_and_fractions(tmp_path, heads):
    for number, view in enumerate(["frontal", "left"], 1):
        for person, shape in enumerate(heads(3)[view]):
            name = f"0{person}-{number}{'mf'[person % 2]}"
            rows = [f"0 4 {x / 320} {y / 240} {n} 0 0" for n, (x, y) in enumerate(shape)]
            (tmp_path / f"{name}.asf").write_text("\n".join(["15", *rows]))
            cv2.imwrite(str(tmp_path / f"{name}.png"), np.zeros((240, 320), np.uint8))
    people, _, targets = read_pairs(tmp_path).pairs["2"]
    assert list(read_pairs(tmp_path, views=["02.0"]).pairs) == ["2"]
    assert people == ["0", "1", "2"]
    assert_allclose(targets, heads(3)["left"], atol=0.51)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("person,view,file", "p{0},{1},labels/p{0}-{1}.pts"),
        ("\ufeffOur study\r\n\r\nFile;Notes;View;Person", "labels\\p{0}-{1}.pts;;{1};P{0}\r\n"),
        ("person\tview\tfile", "p{0}\t{1}\tlabels/p{0}-{1}.jpg"),
    ],
)
def test_a_table_as_people_save_it(labels, header, row):
    rows = [row.format(n, view) for view in ("smile", "left", "frontal") for n in range(7, -1, -1)]
    table = labels.parent / "pairs.csv"
    table.write_bytes("\n".join([header, *rows]).encode())
    for ours, expected in zip(
        *(read_pairs(at).pairs["left"] for at in (table, labels)), strict=True
    ):
        assert np.array_equal(ours, expected)


def test_an_unpaired_person_is_left_out_of_that_view_alone(labels, heads, caplog):
    (labels / "p2-left.pts").unlink()
    (labels / "p5-frontal.pts").unlink()
    left, smile = read_pairs(labels).pairs.values()
    assert_allclose(left.targets, heads(8)["left"][[0, 1, 3, 4, 6, 7]], atol=1e-3)
    assert_allclose(left.sources, heads(8)["frontal"][[0, 1, 3, 4, 6, 7]], atol=1e-3)
    assert len(smile.people) == 7
    assert "person p2, view left: unpaired" in caplog.text


def test_a_copied_person_counts_once(labels, caplog):
    for view in ("frontal", "left", "smile"):
        shutil.copy(labels / f"p1-{view}.pts", labels / f"twin-{view}.pts")
    assert len(read_pairs(labels).pairs["left"].people) == 8
    assert "the shapes are person p1's" in caplog.text


def test_every_fault_is_named_at_once(labels, heads):
    shape = heads(1)["left"][0]
    (labels / "p1-left.pts").write_text(pts.dumps(shape[1:]))
    (labels / "p2-left.pts").write_text(pts.dumps(shape * 0))
    (labels / "p3-left.pts").write_text("")
    (labels / "again").mkdir()
    (labels / "again/p4-left.pts").write_text(pts.dumps(shape))
    with pytest.raises(InputError) as caught:
        read_pairs(labels)
    causes = "mixed point counts", "flat shape", "holds no points", "two shapes"
    for person, cause in enumerate(causes, 1):
        assert f"p{person}-left.pts: {cause}" in str(caught.value)


def test_faults_of_a_table_name_their_lines(labels):
    table = labels / "pairs.csv"
    table.write_text("person,view,file\na,1,gone.pts\nb,,p0-left.pts\n")
    with pytest.raises(
        InputError, match=r"(?s)line 2: gone.pts: cannot be read.*line 3: empty cell"
    ):
        read_pairs(table)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"views": ["right"]}, "no view right .* only left, smile"),
        ({"source": "1"}, "no view 1 .* only frontal, left, smile"),
        ({"at_least": 9}, "too few people: 8"),
    ],
)
def test_requests_that_cannot_be_met(labels, options, cause):
    with pytest.raises(InputError, match=cause):
        read_pairs(labels, **options)


def test_the_frontal_view_is_never_guessed(labels):
    for file in list(labels.glob("*-frontal.pts")):
        file.unlink()
    with pytest.raises(InputError, match="say with --from"):
        read_pairs(labels)


def test_named_points_are_matched_in_whatever_order_they_were_marked(tmp_path, heads):
    rng = np.random.default_rng(0)
    for view, shapes in heads(3).items():
        for person, shape in enumerate(shapes):
            marks = [
                {"label": str(point), "shape_type": "point", "points": [shape[point].tolist()]}
                for point in rng.permutation(len(shape))
            ]
            document = {"imagePath": "a.jpg", "shapes": marks}
            (tmp_path / f"p{person}-{view}.json").write_text(json.dumps(document))
    assert_allclose(read_pairs(tmp_path).pairs["left"].targets, heads(3)["left"])
    assert_allclose(read_points(tmp_path / "p1-left.json"), heads(3)["left"][1:2])
