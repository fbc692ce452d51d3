import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from edge_shape.errors import EdgeShapeError, InputError, OutputError
from edge_shape.runtime.model import Model
from edge_shape.training.export import export_run, model_bytes, reduced
from edge_shape.training.kernel import KernelExpansion
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.run_folder import load_run, save_run


def test_the_file_is_standard_onnx_and_takes_any_batch(kite_run, tmp_path):
    assert export_run(kite_run, tmp_path / "kite.onnx") < 0.0005
    assert [opset.domain for opset in onnx.load(tmp_path / "kite.onnx").opset_import] == [""]
    model, patches = Model(tmp_path / "kite.onnx"), kite_run.check_patches[:, None]
    assert model.info == kite_run.info
    np.testing.assert_allclose(
        model.run(patches[3:4])["points"][0], model.run(patches)["points"][3], atol=5e-4
    )


def test_a_graph_that_differs_is_refused_and_the_old_file_stays(kite_run, tmp_path):
    class Miswritten(LinearMap):
        def transform(self, X):
            return super().transform(X) + 0.002

    last = kite_run.stages[-1]
    wrong = replace(last, decoder=Miswritten(last.decoder.weights, last.decoder.bias))
    (path := tmp_path / "kite.onnx").write_text("earlier")
    with pytest.raises(EdgeShapeError, match="differs from the trained estimators"):
        export_run(replace(kite_run, stages=[*kite_run.stages[:-1], wrong]), path)
    assert path.read_text() == "earlier"


def test_a_kernel_whose_terms_cancel_past_float32_is_still_exported(kite_run, tmp_path):
    first = kite_run.stages[0]
    fitted, huge = first.regressor, np.full_like(first.regressor.dual_coef_, 1e7)
    twice = KernelExpansion().set_expansion(
        np.tile(fitted.centres_, (2, 1)),
        fitted.gamma_,
        np.vstack([fitted.dual_coef_ + huge, -huge]),
        fitted.intercept_,
        holds_samples=False,
    )
    run = replace(kite_run, stages=[replace(first, regressor=twice), *kite_run.stages[1:]])
    export_run(run, tmp_path / "kite.onnx")
    points = Model(tmp_path / "kite.onnx").run(kite_run.check_patches[:, None])["points"]
    np.testing.assert_allclose(points, kite_run.predict(kite_run.check_patches)[0], atol=5e-4)


def test_a_model_that_holds_no_crops_is_not_described_as_reduced(kite_run):
    assert model_bytes(reduced(kite_run)) == model_bytes(kite_run)


def test_a_saved_run_exports_the_same_file_and_leaves_other_files_alone(kite_run, tmp_path):
    save_run(kite_run, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    save_run(kite_run, tmp_path)
    assert model_bytes(load_run(tmp_path)) == model_bytes(kite_run)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_another_tools_folder_is_no_place_for_a_run(kite_run, tmp_path):
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(OutputError, match="not a run"):
        save_run(kite_run, tmp_path)
    assert (tmp_path / "run.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edge_shape_run_version": 3}, "newer"),
        ({"crc32": 0}, "damaged"),
        ({"errors": {"kind": "os.system"}}, "damaged"),
        ({"stages": []}, "damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused(kite_run, tmp_path, change, message):
    save_run(kite_run, tmp_path)
    description = tmp_path / "run.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_run(tmp_path)
