import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from hf_psdc.serving.quantising import smooth


def test_smoothing_takes_the_root_of_an_outlying_channel_and_changes_no_result():
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 18]> g (float[1,21] x) => (float[1,1] y) { y = MatMul(x, w) }'
    )
    model.graph.initializer.append(numpy_helper.from_array(np.ones((21, 1), np.float32), "w"))
    sample = {"x": np.array([[100, 0.5, *[1] * 19]], np.float32)}
    smooth(model, sample)
    stored = {tensor.name: numpy_helper.to_array(tensor).ravel().tolist() for tensor in model.graph.initializer}
    assert stored[model.graph.node[-1].input[1]] == [10, *[1] * 20]
    assert np.allclose(onnxruntime.InferenceSession(model.SerializeToString()).run(None, sample), 119.5)
