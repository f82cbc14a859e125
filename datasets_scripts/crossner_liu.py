"""CrossNER (Liu et al. 2021): sentences from five specialised domains."""

from typing import ClassVar

from .base import SPLITS, Credit, ReleaseBuilder, ReleaseConfig


def _sentences(domain: str) -> ReleaseConfig:
    places = {split: [f"{domain}/{stem}.txt", f"ner_data/{domain}/{stem}.txt"] for split, stem in SPLITS.items()}
    return ReleaseConfig(name=domain, places=places)


class CrossNerLiu(ReleaseBuilder):
    BUILDER_CONFIGS: ClassVar[list[ReleaseConfig]] = [
        _sentences(domain) for domain in ("ai", "literature", "music", "politics", "science")
    ]
    CREDIT = Credit(
        title="CrossNER (Liu et al. 2021)",
        license_id="cc-by-sa-4.0",
        about="Wikipedia sentences from five domains, each with its own types. Rows have `tokens`, and BIO tags in "
        "`ner_tags`.",
        authors="Liu et al. 2021, *CrossNER: Evaluating Cross-Domain Named Entity Recognition*, "
        "<https://github.com/zliucr/CrossNER>.",
        terms="The authors' release is under the MIT licence, copyright (c) 2020 Zihan Liu. The text is Wikipedia's, "
        "under CC BY-SA.",
    )
