"""The `few-shot-ner` pipeline: `predict` behind the calling conventions of transformers."""

from typing import Any

from transformers import Pipeline


class FewShotNERPipeline(Pipeline):
    """Tags a text or many. Entities also carry the stock token-classification keys `entity_group` and `word`."""

    _load_tokenizer = False
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, {name: options[name] for name in ("threshold", "is_split_into_words") if name in options}, {}

    def __call__(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Any:
        # The model batches windows by length, which is quicker than the pipeline's batches of texts in order.
        options = {**self._forward_params, **self._sanitize_parameters(**options)[1]}
        options["batch_size"] = batch_size or self._batch_size
        if isinstance(inputs, str):
            return self.postprocess(self._forward(inputs, **options))
        texts = (text for text in inputs) if hasattr(inputs, "__len__") and not hasattr(inputs, "__iter__") else inputs
        tagged = map(self.postprocess, self.model.stream(texts, **options))
        return list(tagged) if hasattr(inputs, "__len__") else tagged

    def preprocess(self, text: str) -> str:
        return text

    def _forward(self, text: str, **options: Any) -> list[dict[str, Any]]:
        return self.model.predict(text, **options)

    def postprocess(self, entities: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{**entity, "entity_group": entity["label"], "word": entity["text"]} for entity in entities]
