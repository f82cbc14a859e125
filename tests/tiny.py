"""Tiny random encoders with real tokenizer pipelines, and a toy corpus for them."""

import random
import re
import string

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

KINDS = ["bert", "roberta", "distilbert", "xlm-roberta", "modernbert"]


def marked(line):
    """An example from `[mention](label)` markup."""
    text, entities = "", []
    for before, mention, label in re.findall(r"([^[]*)(?:\[(.*?)\]\((.*?)\))?", line):
        text += before
        if mention:
            entities.append({"start": len(text), "end": len(text) + len(mention), "label": label})
            text += mention
    return {"text": text, "entities": entities}


def found(entities):
    return [(entity["text"], entity["label"]) for entity in entities]


def spans(entities):
    return [{key: entity[key] for key in ("start", "end", "label")} for entity in entities]


SUPPORT = [
    marked(line)
    for line in [
        "[Ada Lovelace](person) left [Turin](city).",
        "It rained. It rained. [Ada](person) left [Turin](city).",
        "We flew to [Oslo](city)",
        "[Oslo](city)",
        "[Al](person) saw [New York](city)",
        "It rained. We saw [Ada Lovelace](person). It rained.",
        "It rained. " * 8,
        "It rained. " * 7 + "[Ada Lovelace](person) left [Turin](city).",
        "It rained. " * 5 + "[Ada](person) left [Turin](city). It rained.",
        "她住在[上海](city)。",
    ]
]
DRUGS = [marked(f"We took [{drug}](drug) and slept.") for drug in ("aspirin", "codeine", "insulin")]
NAMES = {
    "person": ["Ada", "Al", "Ada Lovelace"],
    "city": ["Turin", "Oslo", "New York"],
    "drug": ["aspirin", "codeine", "insulin"],
    "animal": ["cat", "dog", "old horse"],
}
_TEXTS = [e["text"] for e in SUPPORT + DRUGS] + [name for names in NAMES.values() for name in names] + ["visit the"]


def corpus(size=60):
    rng = random.Random(0)
    frames = ["We saw {} .", "{} left .", "It rained and we saw the {} ."]
    labels = [rng.choice(list(NAMES)) for _ in range(size)]
    return [marked(rng.choice(frames).format(f"[{rng.choice(NAMES[label])}]({label})")) for label in labels]


def fit(model, examples, **options):
    return model.fit(
        examples, **{"steps": 4, "learning_rate": 1e-2, "head_learning_rate": 1e-2, "progress": False, **options}
    )


def _word_piece():
    words = sorted({word for text in _TEXTS for word in re.findall("[a-z]+", text.lower())})
    letters = [*string.ascii_lowercase, *string.digits]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters, *string.punctuation, *"她住在上海。"]
    vocabulary += [f"##{piece}" for piece in [*letters, "turin"]]
    return transformers.BertTokenizer(vocab={piece: index for index, piece in enumerate(dict.fromkeys(vocabulary))})


def _subword(byte_level):
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if byte_level:
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet, show_progress=False)
        backend.train_from_iterator([f" {text} (a), b" for text in _TEXTS], trainer)
    else:
        words = {f"▁{word}" for text in _TEXTS for word in re.findall("[A-Za-z]+", text)}
        pieces = [*specials, "▁", *sorted(words), "在上海", "),", *string.printable.strip(), *"她住在上海。"]
        backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
        backend.normalizer, backend.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
        backend.add_special_tokens(specials)
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    names = dict(zip(["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"], specials, strict=True))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)


def save_encoder(kind, folder, seed=0):
    tokenizer = _word_piece() if kind in ("bert", "distilbert") else _subword(byte_level=kind != "xlm-roberta")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 130}
    sizes["hidden_dim" if kind == "distilbert" else "intermediate_size"] = 64
    if kind == "modernbert":
        sizes.update(bos_token_id=0, cls_token_id=0, eos_token_id=2, sep_token_id=2)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, initializer_range=0.1, **sizes
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def same_weights(first, second):
    first, second = (side if isinstance(side, dict) else side.state_dict() for side in (first, second))
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def weights_of(model):
    return {name: weight.clone() for name, weight in model.state_dict().items()}
