"""Cross-NER (Hou et al. 2020): 1- and 5-shot episodes, with each of four domains held out in turn."""

from typing import ClassVar

from .base import SPLITS, Credit, ReleaseBuilder, ReleaseConfig

_DOMAINS = {"news": 1, "wiki": 2, "social": 3, "mixed": 4}
_FILES = {1: "xval_ner/ner_{stem}_{number}.json", 5: "xval_ner_shot_5/ner-{stem}-{number}-shot-5.json"}


def _episodes(domain: str, k_shot: int) -> ReleaseConfig:
    places = {}
    for split, stem in (SPLITS | {"validation": "valid"}).items():
        file = _FILES[k_shot].format(stem=stem, number=_DOMAINS[domain])
        places[split] = [file, f"ACL2020data/{file}"]
    return ReleaseConfig(name=f"{domain}_{k_shot}shot", places=places, episodes=True)


class CrossNerHou(ReleaseBuilder):
    BUILDER_CONFIGS: ClassVar[list[ReleaseConfig]] = [_episodes(domain, k) for domain in _DOMAINS for k in _FILES]
    CREDIT = Credit(
        title="Cross-NER (Hou et al. 2020)",
        license_id="other",
        about="Few-shot episodes with BIO labels, in lower case. A config is named after its test domain. Its "
        "validation split is `mixed` (`news` when `mixed` is tested), and its train split is the other two domains.",
        authors="Hou et al. 2020, *Few-shot Slot Tagging with Collapsed Dependency Transfer and Label-enhanced "
        "Task-adaptive Projection Network*, <https://github.com/AtmaHou/FewShotTagging>. The text and labels come from "
        "CoNLL-2003 (news; Tjong Kim Sang and De Meulder 2003), GUM (wiki; Zeldes 2017), WNUT-17 (social; Derczynski "
        "et al. 2017) and OntoNotes (mixed; Pradhan et al. 2013).",
        terms="The authors release the episodes under Apache 2.0, but each corpus keeps its own terms. WNUT-17 and "
        "GUM's labels are CC BY 4.0, and some GUM texts are for non-commercial use only. CoNLL-2003 (Reuters) and "
        "OntoNotes (LDC) need licences of their own: check them before sharing a split that holds news or mixed text.",
    )
