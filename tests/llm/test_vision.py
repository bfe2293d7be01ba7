import asyncio
import io
import shutil

import pytest
import torch
from PIL import Image
from support.tiny_model import end_each_reply, tiny_model
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    Gemma3Config,
    Idefics3Config,
    Idefics3ForConditionalGeneration,
    Idefics3ImageProcessorPil,
    Idefics3Processor,
    PreTrainedTokenizerFast,
)

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.types import Message
from foreclick.llm import vision
from foreclick.llm.context_window import PromptTooLong
from foreclick.llm.load import open_model
from foreclick.llm.local import LocalModel
from foreclick.llm.settings import ModelSettings

# As in many real templates, content that is a plain string is dropped.
TEMPLATE = (
    "{% for message in messages %}{% for part in message.content %}"
    "{{ '<image>' if part.type == 'image' else part.text }} {% endfor %}{% endfor %}{{ ending }}"
)
IMAGE_TOKENS = 4 + 3  # Its patches, and the marks around them.


def png(colour):
    file = io.BytesIO()
    Image.new("RGB", (40, 30), colour).save(file, "PNG")
    return file.getvalue()


def look(*colours, text="w1 w2"):
    return Message("user", text, tuple(map(png, colours)))


def ask(model, *messages):
    async def together():
        return await asyncio.gather(*(model.complete([message]) for message in messages))

    return asyncio.run(together())


def opened(folder, cache=False, **settings):
    return open_model(ModelSettings(model=str(folder), max_tokens=6, cache=cache, **settings))


@pytest.fixture(scope="module", autouse=True)
def _replies_end():
    with pytest.MonkeyPatch.context() as patch:
        end_each_reply(patch)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vision")
    words = Tokenizer(models.WordLevel({f"w{number}": number for number in range(500)}, unk_token="w0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>")
    size = {"longest_edge": 16}
    images = Idefics3ImageProcessorPil(size=size, max_image_size=size, do_image_splitting=False)
    processor = Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=TEMPLATE)
    small = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    small["initializer_range"] = 0.3  # Large enough that what it writes depends on what it sees.
    config = Idefics3Config(
        text_config={**small, "vocab_size": len(tokenizer), "max_position_embeddings": 64, "pad_token_id": 0},
        vision_config={**small, "image_size": 16, "patch_size": 4},
        image_token_id=processor.image_token_id,
        pad_token_id=0,
    )
    torch.manual_seed(0)
    Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    with pytest.MonkeyPatch.context() as patch:  # In bfloat16, padding can tip a near tie between two words.
        patch.setattr(vision, "fastest_dtype", lambda: torch.float32)
        return opened(folder)


@pytest.fixture
def batches(monkeypatch):
    sizes, generate = [], Idefics3ForConditionalGeneration.generate

    def counting(self, **inputs):
        sizes.append(len(inputs["input_ids"]))
        return generate(self, **inputs)

    monkeypatch.setattr(Idefics3ForConditionalGeneration, "generate", counting)
    return sizes


def test_the_reply_depends_on_the_picture_and_only_text_is_batched(model, batches):
    messages = [look("red"), look(), look("blue"), look(text="w3 w4 w5")]
    together = ask(model, *messages)
    assert len({reply.text for reply in together}) == 4
    assert batches == [1, 2, 1]
    assert together == [ask(model, message)[0] for message in messages]


def test_images_count_as_prompt_tokens(model):
    replies = ask(model, look(), look("red"), look("red", "blue"))
    assert [reply.prompt_tokens for reply in replies] == [2, 2 + IMAGE_TOKENS, 2 + 2 * IMAGE_TOKENS]
    assert replies[1].completion_tokens == 6
    ask(model, look(text="w1 " * 55))
    with pytest.raises(PromptTooLong, match="exceed its 64"):
        ask(model, look("red", text="w1 " * 55))


def test_the_template_gets_its_options(folder):
    model = opened(folder, extra_body={"chat_template_kwargs": {"ending": "w7 w8 w9"}})
    assert ask(model, look())[0].prompt_tokens == 5


def test_the_cache_tells_pictures_apart(folder, tmp_path, batches):
    [red] = ask(opened(folder, tmp_path), look("red"))
    again, blue = ask(opened(folder, tmp_path), look("red"), look("blue"))
    assert again == red != blue
    assert batches == [1, 1]


def test_a_page_may_say_the_image_token(model):
    assert ask(model, look("red", text="<image>"))[0].prompt_tokens == 2 + IMAGE_TOKENS


@pytest.mark.parametrize("image", [b"not a picture", png("red")[:60]], ids=["other", "half"])
def test_an_unreadable_image_is_unscored(model, image):
    with pytest.raises(Unscored, match="whole PNG"):
        ask(model, Message("user", "w1", (image,)))


def test_a_text_model_that_is_given_an_image_names_the_fix():
    with pytest.raises(ForeclickError, match="Name a vision model with --model"):
        ask(opened(tiny_model()), look("red"))


def test_a_folder_that_lacks_a_part_says_which(folder, tmp_path):
    with pytest.raises(ForeclickError, match="Could not load the model"):
        opened(tmp_path)
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "chat_template.jinja").unlink()
    with pytest.raises(ForeclickError, match="no chat template"):
        opened(copy)


def test_without_torchvision_a_model_that_can_run_as_text_still_does(folder, tmp_path, monkeypatch):
    def missing(_):
        raise ImportError("\nAutoVideoProcessor requires the Torchvision library. Check out the instructions")

    monkeypatch.setattr(vision.AutoProcessor, "from_pretrained", missing)
    with pytest.raises(ForeclickError, match="Install the torchvision"):
        opened(folder)
    Gemma3Config().save_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="torchvision.*text only"):
        assert vision.choose_local_class(str(tmp_path)) is LocalModel
