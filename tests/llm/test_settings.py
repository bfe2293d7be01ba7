from pathlib import Path

import pytest

from foreclick.core.errors import ForeclickError
from foreclick.llm.settings import settings_for

FILE = """\
[models.judge]
model = "big"
base_url = "http://localhost:8000/v1/"
prompt = "judge.jinja"
cache = false
extra_body.chat_template_kwargs.enable_thinking = false

[models.world]
model = "small"
"""


@pytest.fixture(autouse=True)
def _empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flags_alone_are_enough(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    settings = settings_for("judge", model="big")
    assert (settings.model, settings.base_url, settings.temperature) == ("big", None, 0)
    assert settings.cache == tmp_path / "foreclick" / "replies"


def test_each_role_has_its_own_table_in_a_file_saved_on_windows():
    Path("foreclick.toml").write_text(FILE, encoding="utf-8-sig", newline="\r\n")
    judge, world = settings_for("judge"), settings_for("world")
    assert (judge.model, judge.base_url, judge.cache) == ("big", "http://localhost:8000/v1", False)
    assert judge.chat_template_kwargs == {"enable_thinking": False}
    assert (world.model, world.base_url, world.chat_template_kwargs) == ("small", None, None)


def test_a_flag_replaces_only_its_own_setting():
    Path("foreclick.toml").write_text(FILE)
    settings = settings_for("judge", model="other")
    assert (settings.model, settings.base_url) == ("other", "http://localhost:8000/v1")


def test_paths_are_relative_to_the_file(tmp_path, monkeypatch):
    file = tmp_path / "study" / "mine.toml"
    file.parent.mkdir()
    file.write_text(FILE)
    monkeypatch.setattr("foreclick.llm.settings.SETTINGS_FILE", file)
    assert settings_for("judge").prompt == file.parent / "judge.jinja"


def test_a_missing_model_names_both_ways_to_give_one():
    with pytest.raises(ForeclickError, match=r"--model NAME.*\[models\.world\] in foreclick\.toml"):
        settings_for("world")


def test_a_faulty_flag_is_named_as_a_flag():
    with pytest.raises(ForeclickError, match=r"^--base-url: write a URL such as"):
        settings_for("judge", model="big", base_url="localhost:8000")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_token = 9", "[models.judge] max_token: no such setting. Choose from model,"),
        ("concurrency = 0", "[models.judge] concurrency: Input should be greater than 0"),
        ("cap_dollars = 5", "needs input_price"),
        ("cap_dollars = 5\ninput_price = 1", "Write 0 for what is free"),
        ("cap_tokens = 5", "give base_url"),
        ("cap_dollars = 5\ninput_price = 1\noutput_price = 0", "give base_url"),
        ("extra_body.cap_tokens = 5", "move cap_tokens up"),
        ("[models.grader]\ncap_dollars = 5", "[models.grader]: cap_dollars needs"),
        ("[webarena]\ncap_tokens = 5", "[webarena] cap_tokens: move it"),
        ("cache = true", "or false for no cache"),
        ("extra_body.n = 4", "remove n"),
        ("extra_body.chat_template_kwargs = 1", "as a table"),
        ("prompt = judge.jinja", "line 3"),
        ("[models]\nworld = 'small'", "under a heading such as"),
        ("api_key = 'sk-secret'", "in an environment variable"),
        ("api_key_env = 'sk-secret'", "never the key itself"),
        ("base_url = 'http://me:sk-secret@localhost/v1'", "leave out the password"),
    ],
)
def test_a_fault_names_file_place_and_fix_and_repeats_no_secret(line, message):
    Path("foreclick.toml").write_text(f"[models.judge]\nmodel = 'big'\n{line}\n")
    with pytest.raises(ForeclickError) as raised:
        settings_for("judge")
    assert "foreclick.toml" in str(raised.value) and message in str(raised.value)
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("heading", "fix"),
    [
        *((f"[{each}]", "Write [models.world]") for each in ("models.wrold", "model.world", "world")),
        ("[models.World]", "[models.World]: no such heading. Write [models.world]"),
        ("[Models.grader]", "Write [models.grader]"),
        ('["models.world"]', "Write [models.world]"),
        ("", "cap_tokens is under no heading"),
    ],
)
def test_a_cap_in_the_wrong_place_is_an_error_that_names_the_nearest(heading, fix):
    Path("foreclick.toml").write_text(f"{heading}\ncap_tokens = 100\n")
    with pytest.raises(ForeclickError) as raised:
        settings_for("world", model="m", base_url="http://localhost:8000/v1")
    assert fix in str(raised.value)


def test_a_price_may_be_written_as_zero():
    Path("foreclick.toml").write_text("[models.world]\ncap_dollars = 1\ninput_price = 2\noutput_price = 0")
    assert settings_for("world", model="m", base_url="http://localhost:8000/v1").cap_dollars == 1
