import json

import cv2
import numpy as np
import pytest

from edge_shape.datasets import check_dataset
from edge_shape.datasets.inspection import Inspection


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda points: points[[1, 0, 2, 3, 4, 5]], "from where the other points put it"),
        (lambda points: points + np.eye(6)[:, 2:3] * 9, "point 2 is"),
        (lambda points: points + 9, "the picture under the points"),
    ],
    ids=["swapped", "stray", "slipped"],
)
def test_a_wrong_label_comes_first(spotted, write_table, spoil, reason):
    spotted["s07.png"] = spoil(spotted["s07.png"])
    spotted["s03.png"][4] = np.nan
    first, second = Inspection(check_dataset(write_table(spotted)), worst=2).outliers
    assert first.sample.picture.name == "s07.png"
    assert reason in first.reason
    assert first.score > 4 > second.score


@pytest.mark.parametrize("count", [1, 16])
@pytest.mark.filterwarnings("error")
def test_lone_points_and_points_never_labelled_are_inspected(spotted, write_table, count):
    for points in spotted.values():
        points[5] = np.nan
    spotted["s00.png"][1:] = np.nan
    inspection = Inspection(check_dataset(write_table(dict([*spotted.items()][:count]))), worst=3)
    assert inspection.summary()["missing_points"] == count + 4
    assert all(np.isfinite(outlier.score) for outlier in inspection.outliers)
    assert inspection.contact_sheet().any()


def test_the_command_summarises_and_draws(cli, spotted, write_table, tmp_path):
    (tmp_path / "contact-sheet.png").write_text("the user's own")
    result = cli("inspect", write_table(spotted), cwd=tmp_path)
    assert (tmp_path / "contact-sheet.png").read_text() == "the user's own"
    assert result.stdout.split()[:2] == ["samples", "16"]
    assert "Most likely to be wrong" in result.stdout
    assert cv2.imread(str(tmp_path / "contact-sheet-2.png")).std() > 10


def test_the_command_reports_faults_beside_the_rest(cli, spotted, write_table, tmp_path):
    table = write_table(spotted, "y down\n")
    (table.parent / "s01.png").unlink()
    cut = table.parent / "s02.png"
    cut.write_bytes(cut.read_bytes()[:2000])
    result = cli("inspect", table, "--json", "-o", tmp_path / "s.jpg", check=False)
    faults = [fault["cause"] for fault in json.loads(result.stdout)["faults"]]
    assert [cause.partition(":")[0] for cause in faults] == [
        "picture not found",
        "unreadable picture",
    ]
    assert result.returncode == 1
    assert "s01.png" in result.stderr


def test_the_sheet_never_replaces_a_labelled_picture(cli, spotted, write_table):
    table = write_table(spotted)
    picture = table.parent / "s00.png"
    before = picture.read_bytes()
    assert cli("inspect", table, "-o", picture, check=False).returncode == 1
    assert picture.read_bytes() == before


def test_it_finds_the_eye_that_imm_numbers_the_wrong_way_round(data):
    [outlier] = Inspection(check_dataset(data / "imm"), worst=1).outliers
    assert outlier.sample.picture.stem == "06-5m"
    assert outlier.point in range(13, 21)
