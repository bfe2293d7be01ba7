import asyncio
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support.tiny_model import tiny_model

from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import parse_action
from foreclick.core.types import Candidate, Context, Observation, Prediction, Reply
from foreclick.datasets.splits import goal_key
from foreclick.llm.local import LocalModel, as_chat, load_tokenizer, prompt_tokens
from foreclick.rankers.card import RankerCard
from foreclick.rankers.load import load_ranker
from foreclick.rankers.preferences import Preference
from foreclick.rankers.train.recipes import PAPER, TWO_CORES
from foreclick.rankers.train.sft import ranker_examples, train_sft_ranker
from foreclick.training.folder import RunFolder
from foreclick.training.trainer import to_dataset

PAGE = Observation("RootWebArea 'Shop'\n\t[1] link 'Tea'\n\t[2] link 'Jam'\n\t[3] link 'Oil'")


def preference(goal="Buy tea", page=PAGE):
    chosen, *rejected = (
        Candidate(parse_action(f"click('{element}')"), prediction=Prediction(f"Page {element}"))
        for element in "123"
    )
    return Preference("shop", Context(goal, (), page), chosen, tuple(rejected))


PREFERENCES = [preference(), preference("Find tea")]


@pytest.fixture(scope="module")
def tokenizer():
    return load_tokenizer(TWO_CORES.model)


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    file = tmp_path_factory.mktemp("prompt") / "short.jinja"
    file.write_text("{{ goal }}{% for each in options %} {{ each.prediction }}{% endfor %}")
    small = [f"model={tiny_model()}", f"prompt_file={file}", "lora_rank=0", "save_every=2"]
    stage = ["sft.steps=4", "sft.batch_size=2", "sft.micro_batch=2", "sft.learning_rate=0.05"]

    def run(out, *overrides, preferences=PREFERENCES):
        train_sft_ranker(preferences, out, TWO_CORES.with_overrides([*small, *stage, *overrides]))

    return run


@pytest.fixture(scope="module")
def trained(train, tmp_path_factory):
    train(out := tmp_path_factory.mktemp("ranker"))
    return out


def examples(preferences, tokenizer, *overrides):
    return ranker_examples(preferences, TWO_CORES.with_overrides(overrides), tokenizer)


def test_the_loss_falls_and_the_folder_has_a_card_and_no_pickle(trained):
    losses = [point["loss"] for point in RunFolder(trained, RankerCard).curve()]
    assert len(losses) == 4 and losses[-1] < losses[0] - 1
    card = RankerCard.read(trained)
    assert (card.method, card.settings["with_states"], card.settings["without_states"]) == (
        "sft",
        True,
        False,
    )
    assert set(card.trained_goals) == {goal_key("Buy tea"), goal_key("Find tea")}
    assert {file.suffix for file in trained.iterdir()} <= {".json", ".jsonl", ".jinja", ".safetensors"}


@pytest.mark.parametrize(
    ("listwise", "answers"), [(False, {"A": 4, "B": 4}), (True, dict.fromkeys("ABC", 2))]
)
def test_the_loss_is_on_the_answer_alone_which_is_right_and_in_every_place(tokenizer, listwise, answers):
    seen = Counter()
    for row in to_dataset(examples(PREFERENCES, tokenizer, f"listwise={listwise}").kept):
        learnt = tokenizer.decode([label for label in row["labels"] if label >= 0])
        letter = learnt.removeprefix("<answer>").removesuffix("</answer><|im_end|>")
        assert f"<option {letter}>\nclick('1') on link 'Tea'" in tokenizer.decode(row["input_ids"])
        seen[letter] += 1
    assert seen == answers


def test_a_long_page_is_fitted_and_a_long_goal_is_dropped_and_counted(tokenizer, caplog):
    page = Observation(PAGE.tree + "\n\tStaticText 'More to read'" * 3000)
    found = examples([preference(page=page), preference("tea " * 500)], tokenizer, "max_tree_chars=4000")
    assert (len(found.kept), found.dropped) == (4, 4)
    assert all(200 < len(example.prompt) <= TWO_CORES.max_prompt_tokens for example in found.kept)
    assert "Dropped 4 of 8 examples" in caplog.text


def test_data_that_teaches_nothing_is_refused(train, tmp_path):
    twins = replace(preference(), rejected=(preference().chosen,))
    for preferences, problem in [([], "no preference"), ([twins], "differs from its chosen")]:
        with pytest.raises(ForeclickError, match=problem):
            train(tmp_path, preferences=preferences)


def test_the_tuned_ranker_is_asked_what_it_was_trained_on(trained, monkeypatch):
    questions, tokenizer = [], load_tokenizer(tiny_model())

    async def listening(self, messages):
        assert not messages[-1].images
        questions.append(prompt_tokens(tokenizer, as_chat(messages), {}))
        return Reply("<answer>A</answer>")

    monkeypatch.setattr(LocalModel, "complete", listening)
    ranker = load_ranker(trained)
    pair = replace(preference(page=replace(PAGE, screenshot=b"PNG")), rejected=preference().rejected[:1])
    asyncio.run(ranker.rank(pair.context, pair.candidates))
    learnt = examples([pair], tokenizer, f"prompt_file={trained / 'prompt.jinja'}").kept
    assert ranker.pairwise and sorted(questions) == sorted(example.prompt.tolist() for example in learnt)
    with pytest.warns(UserWarning, match="trained with predicted states and is asked without"):
        asyncio.run(ranker.rank(pair.context, [Candidate(each.action) for each in pair.candidates]))


def test_a_stopped_run_redoes_only_unsaved_steps(train, trained, tmp_path, monkeypatch):
    steps, extend_curve = [], RunFolder.extend_curve

    def stopping(self, point):
        extend_curve(self, point)
        steps.append(point["step"])
        if steps == [1, 2, 3]:
            raise KeyboardInterrupt

    monkeypatch.setattr(RunFolder, "extend_curve", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path)
    with pytest.raises(ForeclickError, match="no finished ranker"):
        load_ranker(tmp_path)
    train(tmp_path)
    train(tmp_path)
    assert steps == [1, 2, 3, 3, 4]
    torch.testing.assert_close(*(load_file(each / "model.safetensors") for each in (tmp_path, trained)))


def test_other_settings_or_predictions_are_refused_by_name(train, trained):
    with pytest.raises(ForeclickError, match="listwise was False, now True"):
        train(trained, "listwise=true")
    other = replace(preference(), chosen=replace(preference().chosen, prediction=Prediction("Tea")))
    with pytest.raises(ForeclickError, match="data was"):
        train(trained, preferences=[other, PREFERENCES[1]])


def test_the_docs_give_every_setting_with_its_value_in_both_recipes():
    docs = (Path(__file__).parents[2] / "docs" / "ranking.md").read_text(encoding="utf-8")
    rows = [[cell.strip(" `").lower() for cell in line.split("|")[1:4]] for line in docs.splitlines()]
    small = TWO_CORES.flat()
    wanted = [[key, str(small[key]).lower(), str(value).lower()] for key, value in PAPER.flat().items()]
    assert [row for row in wanted if row not in rows] == []
