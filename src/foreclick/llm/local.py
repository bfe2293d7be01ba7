"""A language model in this process. Calls that wait at the same time are answered in batches."""

import asyncio
import hashlib
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from peft import PeftConfig, PeftModel
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.replies import BOUNDARY, require_finished, without_reasoning
from foreclick.core.text import digest, encodable
from foreclick.core.types import Message, Reply
from foreclick.llm.cache import ReplyCache
from foreclick.llm.context_window import PromptTooLong
from foreclick.llm.settings import DEFAULT_MAX_TOKENS
from foreclick.llm.weights import weight_files, weights_digest

_DEFAULT_ROOMS = (1024, DEFAULT_MAX_TOKENS)
_BATCH_REQUESTS = 32
_BATCH_TOKENS = 32_768
_PLAIN_CHAT = (
    "{% for message in messages %}{{ message.role }}: {{ message.content }}\n\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n{% endif %}"
)


@dataclass(frozen=True, eq=False)
class Tokenized:
    """A prompt's tokens. With images, some stand for them, and `tensors` is all that the model is given."""

    tokens: list[int]
    tensors: Any = None


@dataclass(frozen=True, eq=False)
class _QueuedPrompt(Tokenized):
    room: int = 0  # The limit on new tokens.
    reply: Future[Reply] = field(default_factory=Future)


class LocalModel:
    """Runs a Hugging Face model, or a folder with a whole model or a LoRA adapter, in this process.

    A reply that is cut off at `max_tokens` is asked for again with `retry_tokens`, if that is given.
    Without `max_tokens`, both are chosen to suit the model's context.
    """

    def __init__(
        self,
        name_or_folder: str | Path,
        *,
        max_tokens: int | None = None,
        retry_tokens: int = 0,
        temperature: float = 0.0,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        cache: Path | None = None,
    ) -> None:
        weights, self._tokenizer = self._load(name_or_folder)
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._weights = weights.to(device).eval()
        self._context = context_length(self._weights.config)
        self._max_tokens = max_tokens or min(_DEFAULT_ROOMS[0], self._context // 4)
        self._retry_tokens = retry_tokens if max_tokens else _DEFAULT_ROOMS[1]
        self._template_kwargs = dict(chat_template_kwargs or {})
        self._ends = _end_tokens(self._weights, self._tokenizer)
        # Replaced whole: a model's own defaults, such as a repetition penalty, were not there in training.
        self._weights.generation_config = GenerationConfig(
            eos_token_id=self._ends,
            pad_token_id=self._tokenizer.pad_token_id,
            **({"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}),
        )
        self._cache = ReplyCache(cache) if cache and not temperature else None
        self._source, self._temperature = name_or_folder, temperature
        self._identity = digest(_stamps(name_or_folder, self._weights), self._weights.dtype)
        # Threads and not asyncio's tools, which would tie the model to one event loop.
        self._waiting: list[_QueuedPrompt] = []
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1)

    def edition(self) -> str:
        """A digest of its weights, and of the settings that shape its replies."""
        weights = weights_digest(self._source)
        return digest(weights, self._max_tokens, self._temperature, self._template_kwargs)

    async def complete(self, messages: Sequence[Message]) -> Reply:
        prompt = self._encode(messages)
        if (length := len(prompt.tokens)) + self._max_tokens > self._context:
            reason = f"{length:,} prompt and {self._max_tokens:,} new tokens exceed its {self._context:,}"
            raise PromptTooLong(BOUNDARY, f"{reason}. Show it less of the tree.")
        images = [hashlib.sha256(png).hexdigest() for message in messages for png in message.images]
        key = digest(self._identity, self._max_tokens, self._retry_tokens, prompt.tokens, *images)
        if self._cache and (reply := self._cache.get(key)):
            return reply
        reply = await self._ask(_QueuedPrompt(prompt.tokens, prompt.tensors, self._max_tokens))
        more_room = min(self._retry_tokens, self._context - length)
        if reply.cut_off and more_room > self._max_tokens:
            reply = await self._ask(_QueuedPrompt(prompt.tokens, prompt.tensors, more_room))
        require_finished(reply)
        if self._cache:
            self._cache.put(key, reply)
        return reply

    async def _ask(self, request: _QueuedPrompt) -> Reply:
        with self._lock:
            self._waiting.append(request)
        try:
            await asyncio.sleep(0)  # Calls that were started together join the queue first.
            self._worker.submit(self._answer_batch)
            return await asyncio.wrap_future(request.reply)
        finally:
            request.reply.cancel()

    def _load(self, name_or_folder: str | Path) -> tuple[Any, Any]:
        return load_weights(name_or_folder, fastest_dtype()), load_tokenizer(name_or_folder)

    def _encode(self, messages: Sequence[Message]) -> Tokenized:
        if any(message.images for message in messages):
            raise ForeclickError(
                "This model reads text only, and was given an image. Name a vision model with --model, "
                "such as HuggingFaceTB/SmolVLM-256M-Instruct, or send no screenshots."
            )
        return Tokenized(prompt_tokens(self._tokenizer, as_chat(messages), self._template_kwargs))

    def _answer_batch(self) -> None:
        batch = self._next_batch()
        try:
            for request, reply in zip(batch, self._generate(batch) if batch else [], strict=True):
                request.reply.set_result(reply)
        except Exception as error:  # Raised in each caller: in this thread it would leave them waiting.
            for request in batch:
                request.reply.set_exception(Unscored(BOUNDARY, f"{type(error).__name__}: {error}"))

    def _next_batch(self) -> list[_QueuedPrompt]:
        """The oldest request, and those with its room and nearest in length, so that little is padding."""
        with self._lock:
            self._waiting = [request for request in self._waiting if not request.reply.cancelled()]
            if not self._waiting:
                return []
            length, room = len(self._waiting[0].tokens), self._waiting[0].room
            alike = (request for request in self._waiting if request.room == room)
            nearest = sorted(alike, key=lambda request: abs(len(request.tokens) - length))
            if nearest[0].tensors is not None:
                batch = nearest[:1]  # Alone: each family of models pads and stacks images in its own way.
            else:
                batch = [request for request in nearest if request.tensors is None][:_BATCH_REQUESTS]
            while len(batch) > 1 and len(batch) * (_width(batch) + room) > _BATCH_TOKENS:
                batch.pop()
            self._waiting = [request for request in self._waiting if request not in batch]
        return [request for request in batch if request.reply.set_running_or_notify_cancel()]

    def _generate(self, batch: list[_QueuedPrompt]) -> list[Reply]:
        if batch[0].tensors is not None:
            inputs = batch[0].tensors.to(self._weights.dtype)  # It casts the pixels and not the integers.
        else:
            rows = [{"input_ids": request.tokens} for request in batch]
            inputs = self._tokenizer.pad(rows, padding_side="left", return_tensors="pt")
        with torch.inference_mode():
            outputs = self._weights.generate(**inputs.to(self._weights.device), max_new_tokens=batch[0].room)
        written = outputs[:, _width(batch) :].tolist()
        return [self._reply(request, tokens) for request, tokens in zip(batch, written, strict=True)]

    def _reply(self, request: _QueuedPrompt, tokens: list[int]) -> Reply:
        end = next((place for place, token in enumerate(tokens) if token in self._ends), None)
        text = without_reasoning(self._tokenizer.decode(tokens[:end], skip_special_tokens=True))
        written = len(tokens) if end is None else end + 1
        return Reply(text or "", len(request.tokens), written, cut_off=end is None or text is None)


def load_weights(
    name_or_folder: str | Path,
    dtype: torch.dtype,
    attention: str | None = None,
    *,
    kind: Any = AutoModelForCausalLM,
) -> Any:
    """Load a model with the auto class `kind`. An adapter is merged into its base, which may be one too."""
    source = str(name_or_folder)
    try:
        if not Path(source, "adapter_config.json").is_file():
            return _whole_model(source, dtype, attention, kind)
        base_name = PeftConfig.from_pretrained(source).base_model_name_or_path or ""
        base = load_weights(base_name, dtype, attention, kind=kind)
        return PeftModel.from_pretrained(base, source).merge_and_unload()
    except (OSError, ValueError, SafetensorError) as error:
        raise make_load_error(source, error) from error


def load_tokenizer(name_or_folder: str | Path) -> Any:
    """A tokenizer that can pad and can write a chat, whether or not its model was tuned for one."""
    try:
        tokenizer: Any = AutoTokenizer.from_pretrained(str(name_or_folder))
    except (OSError, ValueError) as error:
        raise make_load_error(str(name_or_folder), error) from error
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    tokenizer.chat_template = tokenizer.chat_template or _PLAIN_CHAT
    return tokenizer


def as_chat(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": item.role, "content": encodable(item.text)} for item in messages]


def prompt_tokens(tokenizer: Any, chat: list[dict[str, str]], options: Mapping[str, Any]) -> list[int]:
    """Return a chat's tokens, up to the first of the reply."""
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True, **options)["input_ids"])


def context_length(config: Any) -> int:
    return int(getattr(config.get_text_config(), "max_position_embeddings", None) or 1 << 20)


def fastest_dtype() -> torch.dtype:
    """Return bfloat16 where the hardware has it. Elsewhere it is emulated, and far slower than float32."""
    if torch.cuda.is_available():
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def make_load_error(source: str, error: Exception) -> ForeclickError:
    cause = str(error).partition("\n")[0]
    return ForeclickError(
        f"Could not load the model {source!r} ({cause}). "
        "Give a Hugging Face model id or a folder, with safetensors weights."
    )


def _whole_model(source: str, dtype: torch.dtype, attention: str | None, kind: Any) -> Any:
    weights = kind.from_pretrained(source, dtype=dtype, use_safetensors=True, attn_implementation=attention)
    # Given a slice of the hidden states, torch on a CPU copies the whole output matrix once for each row.
    weights.get_output_embeddings().register_forward_pre_hook(_contiguous)
    return weights


def _contiguous(_: object, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
    return inputs[0].clone(memory_format=torch.contiguous_format)


def _end_tokens(weights: Any, tokenizer: Any) -> list[int]:
    own = weights.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])}
    return sorted(ends - {None})


def _stamps(name_or_folder: str | Path, weights: Any) -> list[object]:
    """It changes when a folder or an adapter's base is trained anew, or a hub model gets a new revision."""
    files = weight_files(name_or_folder)
    stamps: list[object] = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return [*(stamps or [name_or_folder]), getattr(weights.config, "_commit_hash", None)]


def _width(batch: list[_QueuedPrompt]) -> int:
    return max(len(request.tokens) for request in batch)
