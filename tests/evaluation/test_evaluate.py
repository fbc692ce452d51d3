import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_shape.datasets import Sample, read_dataset
from edge_shape.datasets.formats import pts
from edge_shape.errors import InputError
from edge_shape.evaluation.comparison import Evaluation
from edge_shape.evaluation.report import write_report
from edge_shape.runtime.model_info import IBUG_NAMES, ModelInfo
from edge_shape.runtime.weights import Weights
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance


@pytest.fixture(scope="module")
def faces(tmp_path_factory, portraits, landmarker):
    folder = tmp_path_factory.mktemp("evaluate") / "<b>faces"
    folder.mkdir()
    for name, picture in zip(["astronaut", '"><script>'], portraits, strict=True):
        cv2.imwrite(str(folder / f"{name}.png"), picture)
        (folder / f"{name}.pts").write_text(pts.dumps(landmarker.predict(picture)[0].points))
    return folder


def test_one_model_and_size_give_one_object(cli, faces):
    first, again = (cli("evaluate", faces, "--eye-distance", 10, "--json").stdout for _ in range(2))
    assert first == again
    record = json.loads(first)
    assert 0 < record["mean_error_percent"] < record["mean_shape"]["mean_error_percent"] / 2
    assert record["mean_error_pixels"] == pytest.approx(record["mean_error_percent"] / 10, rel=0.02)


def test_models_are_compared_on_the_same_cases(cli, faces):
    options = ["--model", "bundled", "--model", Weights.named().landmarks, "--rough", "--json"]
    lines = cli("evaluate", faces, *options, "--eye-distance", 5, "--eye-distance", 60).stdout
    records = list(map(json.loads, lines.splitlines()))
    assert [record["eye_distance"] for record in records] == [5, 5, 60, 60]
    assert records[0]["mean_error_percent"] == records[1]["mean_error_percent"]
    assert [record["samples_smaller_than_asked"] for record in records] == [0, 0, 1, 1]


def test_the_report_stands_alone_and_keeps_names_as_text(cli, faces, tmp_path):
    table = cli("evaluate", faces, "--report", tmp_path / "report.html").stdout
    page, tags = (tmp_path / "report.html").read_text(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert "<b>faces" not in page
    kinds = [attributes["src"].partition(";")[0] for tag, attributes in tags if tag == "img"]
    assert kinds == ["data:image/svg+xml"] * 2 + ["data:image/jpeg"] * 2
    assert f"<td>{table.splitlines()[1].split()[3]}</td>" in page
    assert all(f"<title>{name}: " in page for name in IBUG_NAMES)


def test_no_size_is_shown_that_was_not_tested(cli, faces, tmp_path):
    report = tmp_path / "report.html"
    table = cli("evaluate", faces, "--eye-distance", 200, "--report", report).stdout
    least, most = sorted(eye_distance(sample.points, ibug.EYES) for sample in read_dataset(faces))
    assert f" {least:.0f}-{most:.0f} px " in table
    assert f"<td>{least:.0f}-{most:.0f} px</td>" in report.read_text()
    assert "200 px" not in report.read_text() + table
    assert "2 of 2 were smaller than asked" in report.read_text()


def test_pictures_of_one_name_are_told_apart_by_folder_alone(cli, faces, tmp_path):
    for day in ("monday", "tuesday"):
        shutil.copytree(faces, tmp_path / "private" / day, ignore=shutil.ignore_patterns('"*'))
    cli("evaluate", tmp_path / "private", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert 'alt="monday/astronaut.png"' in page
    assert 'alt="tuesday/astronaut.png"' in page
    assert tmp_path.name not in page


@pytest.mark.parametrize("spelled", [str, lambda name: name.replace("_", " ").title()])
def test_labels_are_matched_to_the_models_points_by_name(faces, landmarker, spelled):
    samples, names = read_dataset(faces), tuple(map(spelled, IBUG_NAMES[::-1]))
    backwards = [replace(s, points=s.points[::-1], names=names) for s in samples]
    first, second = (Evaluation({"m": landmarker}, each).run([10]) for each in (samples, backwards))
    np.testing.assert_array_equal(first[10]["m"].point_errors, second[10]["m"].point_errors)


def test_a_renamed_point_is_matched_by_its_place_only_if_the_others_are_in_theirs(
    faces, landmarker
):
    sample, names = read_dataset(faces)[0], ("temple", *IBUG_NAMES[1:])
    evaluation = Evaluation({"m": landmarker}, [replace(sample, names=names)])
    np.testing.assert_array_equal(evaluation.samples[0].points, sample.points)
    with pytest.raises(InputError, match=f"another order .* none is {IBUG_NAMES[0]}$"):
        Evaluation({"m": landmarker}, [replace(sample, names=names[::-1])])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "the labels have 3 points and bundled has 68"),
        (["--eye-distance", "nan"], "at least 2"),
        (["--weights", "nowhere"], "not nowhere"),
        (["--report", "a.pts"], "ends in .html"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(cli, tmp_path, options, cause):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((20, 20), np.uint8))
    (tmp_path / "a.pts").write_text("2 2\n9 2\n5 9")
    result = cli("evaluate", ".", *options, check=False, cwd=tmp_path)
    assert result.returncode == (78 if "--weights" in options else 1)
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


class SpotFinder:
    """An object model that finds white squares, the brightest first, and gives their corners."""

    info = ModelInfo(
        kind="object", patch_size=8, patch_extent=1, reference_shape=[[-0.5, -0.5], [0.5, 0.5]]
    )

    def predict(self, image, boxes=None):
        assert boxes is None
        spots = [np.argwhere(image == level)[:, ::-1] for level in (255, 200)]
        return [SimpleNamespace(points=spot[[0, -1]]) for spot in spots if len(spot)]


def test_an_object_with_no_box_must_be_found_with_one_guess_for_each_label(tmp_path):
    two = np.zeros((60, 60), np.uint8)
    two[5:16, 5:16], two[40:51, 40:51] = 255, 200
    bright, dim = np.array([[[5, 5], [15, 15]], [[40, 40], [50, 50]]], float)
    labels = [("both", bright, two), ("both", dim, two), ("one", dim, two), ("none", dim, 0 * two)]
    samples = [
        Sample(tmp_path / name, points, name, load=image.copy) for name, points, image in labels
    ]
    evaluation = Evaluation({"spots": SpotFinder()}, samples)
    scores = evaluation.run([None])
    assert scores[None]["spots"].percents.tolist() == [0, 0, 50, 50]
    [record] = evaluation.records(None, scores[None])
    assert record["missed_percent"] == 25
    assert record["mean_error_pixels"] == pytest.approx(35 * 2**0.5 / 3, abs=0.001)
    write_report(tmp_path / "report.html", "spots", evaluation, scores, [None])
    page = (tmp_path / "report.html").read_text()
    assert "spots found nothing in 1 of 4" in page
    assert "<b>not found</b> none" in page

    nothing = Evaluation({"spots": SpotFinder()}, samples[3:])
    scores = nothing.run([None])
    json.dumps(nothing.records(None, scores[None]), allow_nan=False)
    write_report(tmp_path / "report.html", "spots", nothing, scores, [None])


def test_a_videos_frame_is_named_once(tmp_path):
    image, points = np.full((9, 9), 255, np.uint8), np.array([[0.0, 0], [8, 8]])
    sample = Sample(tmp_path / "clip.mp4" / "frame 7", points, "", frame=7, load=image.copy)
    evaluation = Evaluation({"spots": SpotFinder()}, [sample])
    write_report(tmp_path / "report.html", "clip", evaluation, evaluation.run([None]), [None])
    assert 'alt="frame 7"' in (tmp_path / "report.html").read_text()
