"""An ONNX encoder in int8 that stays close to the float32 one."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic


def smooth(model: onnx.ModelProto, sample: dict[str, np.ndarray]) -> None:
    """Shrink the few huge channels of each linear layer's input, and grow their weights to match.

    One scale serves a whole input in int8, so those channels would leave the rest only a few levels. This is
    SmoothQuant (Xiao et al. 2023). Whatever the `sample` of inputs, the graph still computes the same function.
    """
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    readers = defaultdict(list)
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored:
            readers[node.input[0]].append(node)
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in readers)
    values = onnxruntime.InferenceSession(model.SerializeToString()).run(list(readers), sample)
    del graph.output[-len(readers) :]

    for (name, nodes), value in zip(readers.items(), values, strict=True):
        peaks = np.abs(value).reshape(-1, value.shape[-1]).max(0)
        # A channel that is quiet in the sample may not be in other text, so none is enlarged.
        factors = np.sqrt(np.maximum(peaks / np.quantile(peaks, 0.9).clip(1e-6), 1))
        graph.initializer.append(numpy_helper.from_array((1 / factors).astype(np.float32), f"{name}_shrink"))
        place = list(graph.node).index(nodes[0])
        graph.node.insert(place, onnx.helper.make_node("Mul", [name, f"{name}_shrink"], [f"{name}_smooth"]))
        for number, node in enumerate(nodes):
            # A copy, since layers may share a weight. The quantiser drops those that nothing reads any more.
            weight = (numpy_helper.to_array(stored[node.input[1]]) * factors[:, None]).astype(np.float32)
            node.input[:] = f"{name}_smooth", f"{name}_weight{number}"
            graph.initializer.append(numpy_helper.from_array(weight, node.input[1]))


def write_int8(model: onnx.ModelProto, sample: dict[str, np.ndarray], path: Path) -> None:
    """Save `model`, which is changed on the way, with its linear layers in int8."""
    smooth(model, sample)
    # Seven-bit weights cannot saturate the 16-bit sums of processors without VNNI, so results hold on any machine.
    quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
