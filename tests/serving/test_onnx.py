import shutil

import pytest

from hf_psdc import InputError, PSDCForFewShotNER, export_onnx
from tests.tiny import DRUGS, SUPPORT, fit, spans

TEXTS = [example["text"] for example in SUPPORT] + ["", "It rained. " * 50 + "Ada left Turin."]
pytestmark = pytest.mark.filterwarnings("ignore::hf_psdc.InputWarning")


def test_an_export_tags_like_torch_until_a_later_fit_outdates_it(run, tagger, saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "model")
    (tmp_path / "in.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    assert "run `hf-psdc export`" in run("predict", folder, "in.txt", "--backend", "onnx")[2]
    status, out, _ = run("export", folder, "--check-on", "in.txt")
    assert status == 0 and out.splitlines()[-1].split() == ["--backend", "onnx-fp32", "1.0000", "1.0000", "16", "100.0"]

    for backend in ("onnx-fp32", "onnx"):
        model = PSDCForFewShotNER.from_pretrained(folder, backend=backend)
        model.encoder.register_forward_pre_hook(lambda *_: pytest.fail("torch ran the encoder"))
        assert list(map(spans, model.predict(TEXTS))) == list(map(spans, tagger.predict(TEXTS)))

    in_half = PSDCForFewShotNER.from_pretrained(folder, backend="onnx", dtype="float16")
    assert spans(in_half.predict(TEXTS[0])) == SUPPORT[0]["entities"]

    old_graph = (folder / "encoder.int8.onnx").read_bytes()
    model = fit(PSDCForFewShotNER.from_pretrained(folder, backend="onnx"), DRUGS, steps=40)
    assert spans(model.predict(DRUGS[0]["text"])) == DRUGS[0]["entities"]
    model.save_pretrained(folder)
    assert not list(folder.glob("*.onnx"))
    (folder / "encoder.int8.onnx").write_bytes(old_graph)
    with pytest.raises(InputError, match="from an earlier fit"):
        PSDCForFewShotNER.from_pretrained(folder, backend="onnx")


def test_two_encoders_export_as_one_graph(new_model, tmp_path):
    fit(new_model("roberta", preset="paper"), SUPPORT).save_pretrained(tmp_path)
    report = export_onnx(tmp_path)
    assert report["onnx-fp32"]["least_cosine"] > 0.99999 > report["onnx"]["least_cosine"] > 0.9
