import asyncio
import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model
from support.tiny_model import end_each_reply, tiny_model
from transformers import GenerationConfig, LlamaForCausalLM

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.protocols import Model
from foreclick.core.types import Message
from foreclick.llm import local
from foreclick.llm.context_window import PromptTooLong
from foreclick.llm.local import LocalModel, load_tokenizer, load_weights

QUESTIONS = ["Hello", "What is on this page, and what happens next?", "Name a tool"]


def ask(model, *texts):
    async def together():
        return await asyncio.gather(*(model.complete([Message("user", text)]) for text in texts))

    replies = asyncio.run(together())
    model._worker.submit(int).result()  # A turn that is left over would take a part of the next batch.
    return replies


@pytest.fixture(scope="module", autouse=True)
def _replies_end():
    with pytest.MonkeyPatch.context() as patch:
        end_each_reply(patch)
        yield


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:  # In bfloat16, padding can tip a near tie between two words.
        patch.setattr(local, "fastest_dtype", lambda: torch.float32)
        return LocalModel(tiny_model(), max_tokens=5)


@pytest.fixture
def batches(monkeypatch):
    sizes, generate = [], LlamaForCausalLM.generate

    def counting(self, **inputs):
        sizes.append(len(inputs["input_ids"]))
        return generate(self, **inputs)

    monkeypatch.setattr(LlamaForCausalLM, "generate", counting)
    return sizes


def test_concurrent_calls_share_a_batch_and_get_what_each_would_get_alone(model, batches):
    assert isinstance(model, Model)
    together = ask(model, *QUESTIONS)
    assert together == [ask(model, question)[0] for question in QUESTIONS]
    assert len({reply.text for reply in together}) == 3
    assert batches == [3, 1, 1, 1]


def test_batches_are_bounded(model, batches):
    assert len(ask(model, *["Hello"] * 70)) == 70
    assert batches == [32, 32, 6]


def test_a_reply_counts_its_tokens(model):
    short, long = ask(model, "one", "one two three")
    assert short.completion_tokens == 5
    assert long.prompt_tokens == short.prompt_tokens + 2


def test_a_reply_ends_at_the_end_token(model, monkeypatch):
    tokenizer = load_tokenizer(tiny_model())
    written = torch.tensor([[*tokenizer.encode("hm</think>Done"), *[tokenizer.eos_token_id] * 2]])
    monkeypatch.setattr(
        LlamaForCausalLM, "generate", lambda _, input_ids, **__: torch.cat([input_ids, written], 1)
    )
    [reply] = ask(model, "Hello")
    assert (reply.text, reply.completion_tokens, reply.cut_off) == ("Done", written.size(1) - 1, False)


def test_a_cut_off_reply_gets_more_room_if_it_may_and_is_never_cached(monkeypatch, tmp_path, batches):
    monkeypatch.setattr(local, "GenerationConfig", GenerationConfig)
    for limits in ({"max_tokens": 2}, {"max_tokens": 2, "retry_tokens": 4}):
        with pytest.raises(Unscored, match=r"^model: .*max_tokens"):
            ask(LocalModel(tiny_model(), cache=tmp_path, **limits), "Hello")
    assert batches == [1, 1, 1] and not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["<think>Or click(3)", "<think>Hm</think>", ""])
def test_a_reply_with_no_answer_is_unscored(model, monkeypatch, text):
    tokenizer = load_tokenizer(tiny_model())
    written = torch.tensor([[*tokenizer.encode(text), tokenizer.eos_token_id]])
    monkeypatch.setattr(
        LlamaForCausalLM, "generate", lambda _, input_ids, **__: torch.cat([input_ids, written], 1)
    )
    with pytest.raises(Unscored, match=r"^model: "):
        ask(model, "Hello")


def test_an_adapters_replies_are_reused_until_its_base_changes(tmp_path, batches):
    base, adapter = shutil.copytree(tiny_model(), tmp_path / "base"), tmp_path / "adapter"
    get_peft_model(load_weights(base, torch.float32), LoraConfig(r=2)).save_pretrained(adapter)
    load_tokenizer(base).save_pretrained(adapter)
    for _ in range(2):
        ask(LocalModel(adapter, max_tokens=3, cache=tmp_path / "cache"), "Hello")
    assert batches == [1]
    (base / "model.safetensors").touch()
    ask(LocalModel(adapter, max_tokens=3, cache=tmp_path / "cache"), "Hello")
    assert batches == [1, 1]


def test_a_temperature_samples():
    replies = ask(LocalModel(tiny_model(), max_tokens=3, temperature=1.0), *["Hello"] * 4)
    assert len({reply.text for reply in replies}) > 1


def test_an_adapter_folder_changes_what_its_base_says(tmp_path):
    config = LoraConfig(r=4, lora_alpha=64, target_modules="all-linear", init_lora_weights=False)
    get_peft_model(load_weights(tiny_model(), torch.float32), config).save_pretrained(tmp_path)
    load_tokenizer(tiny_model()).save_pretrained(tmp_path)
    adapted, base = (LocalModel(folder, max_tokens=5) for folder in (tmp_path, tiny_model()))
    assert ask(adapted, *QUESTIONS) != ask(base, *QUESTIONS)


@pytest.mark.parametrize("template", [None, "{{ messages[0].content }}{{ ' think' if enable_thinking }}"])
def test_any_chat_template_or_none_works_and_gets_its_options(tmp_path, template):
    load_weights(tiny_model(), torch.float32).save_pretrained(tmp_path)
    tokenizer = load_tokenizer(tiny_model())
    tokenizer.chat_template = template
    tokenizer.save_pretrained(tmp_path)
    model = LocalModel(tmp_path, max_tokens=2, chat_template_kwargs={"enable_thinking": True})
    expected = "Hello think" if template else "user: Hello\n\nassistant:\n"
    assert ask(model, "Hello")[0].prompt_tokens == len(tokenizer.encode(expected))


def test_a_failed_batch_is_unscored_and_the_next_one_works(model, monkeypatch):
    def out_of_memory(*_, **__):
        raise RuntimeError("out of memory")

    with monkeypatch.context() as patch:
        patch.setattr(LlamaForCausalLM, "generate", out_of_memory)
        with pytest.raises(Unscored, match="out of memory"):
            ask(model, *QUESTIONS)
    assert ask(model, "Hello")[0].text


def test_a_cancelled_call_is_not_generated(model, batches):
    async def one_of_two():
        first, second = (asyncio.create_task(model.complete([Message("user", "Hello")])) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        return await second

    assert asyncio.run(one_of_two()).text
    assert batches == [1]


def test_what_it_cannot_read_is_refused_in_words(model):
    with pytest.raises(PromptTooLong, match="exceed its 1,024"):
        ask(model, "word " * 2000)
    with pytest.raises(ForeclickError, match="text only"):
        asyncio.run(model.complete([Message("user", "Look", images=(b"png",))]))


def test_a_folder_without_a_whole_model_says_what_to_give(tmp_path):
    with pytest.raises(ForeclickError, match="Could not load the model"):
        LocalModel(tmp_path)
    load_weights(tiny_model(), torch.float32).save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ForeclickError, match="Could not load the model"):
        LocalModel(tmp_path)


def test_replies_are_reused_until_the_folder_changes(tmp_path, batches):
    folder = shutil.copytree(tiny_model(), tmp_path / "model")

    def reopened():
        return LocalModel(folder, max_tokens=3, cache=tmp_path / "cache")

    first = ask(reopened(), "Hello")
    assert ask(reopened(), "Hello", "Name a tool")[:1] == first
    assert batches == [1, 1]
    (folder / "model.safetensors").touch()
    ask(reopened(), "Hello")
    assert batches == [1, 1, 1]
