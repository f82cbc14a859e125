import pickle

import pytest
import torch
from torch import nn

from hf_psdc.model import kernels
from hf_psdc.model.adapter import frozen_twin

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


@pytest.fixture
def layer(monkeypatch):
    monkeypatch.setattr(kernels, "prefers_onednn", lambda: True)
    layer = nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[2.0, -1.0]]), "bias": torch.tensor([0.5])})
    return layer


def test_a_twin_has_onednn_layers_with_the_same_values_and_gradients(layer):
    twin = pickle.loads(pickle.dumps(frozen_twin(layer)))
    assert (type(layer), type(twin)) == (nn.Linear, kernels.OneDNNLinear)
    inputs = torch.tensor([[[1.0, 3.0], [4.0, 0.0]]], requires_grad=True)
    outputs = twin(inputs)
    outputs.sum().backward()
    assert outputs.tolist() == [[[-0.5], [8.5]]]
    assert inputs.grad.tolist() == [[[2.0, -1.0], [2.0, -1.0]]]


def test_other_precisions_and_exports_take_the_usual_path(layer):
    twin, inputs = frozen_twin(layer), torch.tensor([[1.0, 3.0]])
    assert "mkldnn" not in str(torch.export.export(twin, (inputs,)).graph)
    with torch.autocast("cpu"):
        assert twin(inputs).dtype == torch.bfloat16
    assert twin.double()(inputs.double()).item() == -0.5
