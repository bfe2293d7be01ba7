"""A model in this process that reads images as well as text."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForImageTextToText,
    AutoProcessor,
)

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.replies import BOUNDARY
from foreclick.core.types import Message
from foreclick.llm.local import LocalModel, Tokenized, as_chat, fastest_dtype, load_weights, make_load_error


class LocalVisionModel(LocalModel):
    """Runs a Hugging Face image-text-to-text model, or a folder with a whole one, in this process."""

    def _load(self, name_or_folder: str | Path) -> tuple[Any, Any]:
        self._processor = load_processor(str(name_or_folder))
        tokenizer = self._processor.tokenizer
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return load_weights(name_or_folder, fastest_dtype(), kind=AutoModelForImageTextToText), tokenizer

    def _encode(self, messages: Sequence[Message]) -> Tokenized:
        inputs = vision_inputs(self._processor, messages, self._template_kwargs)
        tokens = inputs["input_ids"][0].tolist()
        return Tokenized(tokens, inputs if any(message.images for message in messages) else None)


def vision_inputs(processor: Any, messages: Sequence[Message], options: Mapping[str, Any]) -> Any:
    """All that the model is given, up to the first token of its reply."""
    # Lists of parts even without an image: given a string, some templates silently drop the text.
    chat = [
        {**turn, "content": [*map(_image_part, message.images), _text_part(processor, turn["content"])]}
        for message, turn in zip(messages, as_chat(messages), strict=True)
    ]
    try:
        return processor.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt", **options
        )
    except ValueError as error:  # Such as an image of a shape that this model does not take.
        raise Unscored(BOUNDARY, f"its processor refused the prompt: {error}") from error


def choose_local_class(source: str) -> type[LocalModel]:
    """The class that runs this model, by its config."""
    if Path(source, "adapter_config.json").is_file():
        return LocalModel  # An adapter names the layers of the text model that it was trained on.
    try:
        config: Any = AutoConfig.from_pretrained(source)
    except (OSError, ValueError) as error:
        raise make_load_error(source, error) from error
    if type(config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING or config.is_encoder_decoder:
        return LocalModel
    if type(config) in MODEL_FOR_CAUSAL_LM_MAPPING:  # Its text half can run without the processor.
        try:
            load_processor(source)
        except ForeclickError as error:
            warnings.warn(f"{error} Until then it reads text only.", stacklevel=1)
            return LocalModel
    return LocalVisionModel


def load_processor(source: str) -> Any:
    try:
        processor: Any = AutoProcessor.from_pretrained(source)
    except (ImportError, OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        fix = "Give a model id or a folder that has the processor's files"
        if "torchvision" in str(error).lower():
            fix = "Install the torchvision that matches your torch"
        elif isinstance(error, ImportError):
            fix = "Install that package"
        raise ForeclickError(f"Could not load the image processor of {source!r} ({cause}). {fix}.") from error
    if not (hasattr(processor, "image_processor") and processor.chat_template):
        raise ForeclickError(f"{source!r} has no chat template for images. Name a model tuned for chat.")
    return processor


def _image_part(png: bytes) -> dict[str, object]:
    try:
        return {"type": "image", "image": Image.open(io.BytesIO(png)).convert("RGB")}
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:  # SyntaxError is a broken chunk.
        raise Unscored(BOUNDARY, "an image could not be read. Give the bytes of a whole PNG file.") from error


def _text_part(processor: Any, text: str) -> dict[str, str]:
    """A page may itself say `<image>`, which would be taken for the place of one more picture."""
    for name in ("image_token", "boi_token", "video_token"):
        if mark := str(getattr(processor, name, None) or ""):
            text = text.replace(mark, f"{mark[0]} {mark[1:]}")
    return {"type": "text", "text": text}
