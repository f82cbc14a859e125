"""Tiny releases, laid out as their authors lay them out."""

import json

SENTENCES = "Ada\tperson-scholar\nleft\tO\nNew\tlocation-GPE\nYork\tlocation-GPE\n\nOslo\tlocation-GPE\nslept\tO\n"
_SIDE = {"word": [["oslo", "slept"]], "label": [["location-GPE", "O"]]}
FEW_NERD = {
    "inter/train.txt": SENTENCES,
    "inter/dev.txt": "Dune\tart-film\nopened\tO\n",
    "episode-data/inter/test_5_1.jsonl": json.dumps({"support": _SIDE, "query": _SIDE, "types": ["location-GPE"]}),
}
_HOU_SIDE = {"seq_ins": [["turin", "oslo"]], "seq_outs": [["B-place", "B-place"]]}
_HOU = json.dumps({"Wiki": [{"support": _HOU_SIDE, "batch": _HOU_SIDE}]})
HOU = {"xval_ner/ner_test_2.json": _HOU, "xval_ner_shot_5/ner-valid-1-shot-5.json": _HOU}
LIU = {"ai/train.txt": "Prolog\tB-language\nCommon\tB-language\nLisp\tI-language\n.\tO\n"}


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder
