"""F1 as the papers print it: Dong et al. 2023 (Tables 1 to 3), and Fritzler et al. 2019 (Tables 1 and 2)."""

FEW_NERD_CELLS = [(mode, n_way, k_shot) for mode in ("intra", "inter") for k_shot in (1, 5) for n_way in (5, 10)]
_FEW_NERD = {
    "protobert": (20.76, 15.05, 42.54, 35.40, 38.83, 32.45, 58.79, 52.92),
    "nnshot": (25.78, 18.27, 36.18, 27.38, 47.24, 38.87, 55.64, 49.57),
    "structshot": (30.21, 21.03, 38.00, 26.42, 51.88, 43.34, 57.32, 49.57),
    "esd": (36.08, 30.00, 52.14, 42.15, 59.29, 52.16, 69.06, 64.00),
    "maml-protonet": (46.28, 40.39, 59.69, 53.80, 64.18, 58.65, 70.95, 66.35),
    "psdc": (49.45, 42.97, 60.94, 55.83, 64.92, 60.61, 72.23, 68.55),
}
FEW_NERD = {(name, *cell): f1 for name, row in _FEW_NERD.items() for cell, f1 in zip(FEW_NERD_CELLS, row, strict=True)}

CROSS_NER = {
    "maml-protonet": {"News": 46.09, "Wiki": 17.54, "Social": 25.14, "Mixed": 34.13},
    "psdc": {"News": 48.12, "Wiki": 20.24, "Social": 29.13, "Mixed": 38.17},
}

# Means over the four INTER cells: the paper gives no figure for one.
ABLATIONS = {
    "psdc": 66.58,
    "no class-specific view": 66.15,
    "no context view": 66.32,
    "no prototype contrast": 65.93,
    "no instance contrast": 66.21,
}

# The three classes that the paper tuned on, with 20 sentences and BIO tags unless the name says TO.
_CLASSES = ("GPE", "DATE", "ORG")
_ONTONOTES = {
    "base": (69.75, 54.42, 42.7),
    "baseproto": (69.8, 50.75, 39.1),
    "warmprotozero": (60.1, 11.23, 17.18),
    "protonet": (78.4, 56.55, 56.35),
    "warmproto": (83.62, 61.68, 63.75),
    "warmbase": (75.8, 56.32, 63.45),
    "warmproto-crf": (80.05, 65.42, 69.2),
    "warmbase, TO": (74.8, 58.02, 62.17),
    "warmproto, TO": (82.02, 64.68, 65.22),
}
ONTONOTES = {(name, kind): f1 for name, row in _ONTONOTES.items() for kind, f1 in zip(_CLASSES, row, strict=True)}
