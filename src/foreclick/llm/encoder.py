"""A small sentence encoder on ONNX Runtime, so that judging by meaning needs no torch."""

import os

import numpy as np
from numpy.typing import NDArray

from foreclick.core.errors import ForeclickError

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER, _WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
ENCODER_FILES = _TOKENIZER, _WEIGHTS
_MAX_TOKENS = 128  # The length that it was trained on.


class SentenceEncoder:
    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read once, on import.
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(_fetch(name, _TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(_fetch(name, _WEIGHTS), options)

    def vocabulary(self) -> list[str]:
        return list(self._tokenizer.get_vocab())

    def embed(self, text: str) -> NDArray[np.float32]:
        """A unit vector. Texts go one at a time: in a batch, 8-bit scaling lets one text move another."""
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: NDArray[np.float32] = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def _fetch(name: str, file: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return cached
    try:
        return hf_hub_download(name, file)
    except Exception as error:  # The hub's client raises its own errors and those of its HTTP library.
        raise ForeclickError(
            f"The encoder {name} could not be fetched from Hugging Face ({type(error).__name__}). "
            "Connect once to download its 23 MB, or leave it out with `--judge lexical`."
        ) from error
