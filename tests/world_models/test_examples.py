from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest
from support.site import Screen, sample_store

from foreclick.core.changes import outcome_kind
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import parse_action
from foreclick.core.types import Context, Observation, Transition
from foreclick.datasets.graph import branches
from foreclick.llm.local import load_tokenizer
from foreclick.world_models.llm import WorldPrompt, read_prediction
from foreclick.world_models.train.examples import (
    TransitionEncoder,
    next_tree,
    short_description,
    training_questions,
    training_transitions,
)
from foreclick.world_models.train.recipes import TWO_CORES

ROWS = "\n".join(f"\t[{row}] link 'Order {row}'" for row in range(3000))
HUGE = Observation(f"RootWebArea 'Orders'\n{ROWS}")
ON_A_HUGE_PAGE = Transition(Context("Find it", (), HUGE), parse_action("click('2000')"), HUGE)
WITH_A_HUGE_GOAL = replace(ON_A_HUGE_PAGE, context=Context("Find it. " * 500, (), HUGE))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with sample_store(tmp_path_factory.mktemp("store")) as store:
        yield store


@pytest.fixture(scope="module")
def encoder():
    return TransitionEncoder(
        load_tokenizer(TWO_CORES.model), WorldPrompt(100_000, is_tuned=True), {}, 300, 64
    )


def prompts(encoder, *transitions):
    return [prompt for _, prompt in encoder.prompts(transitions, lambda each: each, 10)]


def test_balancing_orders_the_kinds_and_loses_or_repeats_nothing(store):
    balanced = list(training_transitions(store, store.edges(), TWO_CORES))
    plain = list(training_transitions(store, store.edges(), TWO_CORES.with_overrides(["balance_kinds=no"])))
    assert Counter(balanced) == Counter(plain)
    assert len(balanced) == len(branches(store.edges()))
    assert Counter(map(outcome_kind, balanced[:18])) == {"link": 6, "in-page": 6, "no change": 4, "submit": 2}


def test_questions_come_from_the_given_edges_alone_in_a_seeded_order(store):
    states = sorted({edge.state for edge in store.edges()})[::2]
    edges = [edge for edge in store.edges() if edge.state in states]
    first, again, other = (
        list(islice(training_questions(store, edges, TWO_CORES.with_overrides([f"seed={seed}"])), 30))
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert {question.state for question in first} <= set(states)
    assert all(question.candidates[question.answer] == question.transition.after for question in first)


def test_a_description_leads_with_what_the_action_names():
    before = Screen()
    after = Observation(before.tree() + "\n\t[90] heading 'Offers'\n\t[91] link 'Print preview'")
    action = parse_action(f"click('{before.id_of('Print')}')")
    transition = Transition(Context("", (), Observation(before.tree())), action, after)
    assert short_description(transition, 60).endswith('"Print preview", "Offers".')
    assert "Offers" not in short_description(transition, 20)


def test_a_30000_token_tree_is_fitted_around_its_target(encoder):
    assert len(encoder.tokenizer.encode(HUGE.tree)) > 30_000
    [prompt] = prompts(encoder, ON_A_HUGE_PAGE)
    assert len(prompt.tokens) <= 300
    assert "\t[2000] link 'Order 2000'\n" in prompt.chat[-1]["content"]


def test_a_row_that_cannot_fit_is_dropped_and_counted(encoder, caplog):
    assert len(prompts(encoder, WITH_A_HUGE_GOAL, ON_A_HUGE_PAGE)) == 1
    assert "Dropped 1 of 2 examples" in caplog.text
    with pytest.raises(ForeclickError, match="Every prompt is over max_prompt_tokens=300"):
        prompts(encoder, WITH_A_HUGE_GOAL)


def test_a_full_tree_target_is_whole_lines_that_end_within_the_limit(encoder):
    reply = encoder.reply(next_tree(ON_A_HUGE_PAGE, 64))
    assert 40 < len(reply) <= 64
    assert reply[-1] == encoder.tokenizer.eos_token_id
    assert HUGE.tree.startswith(read_prediction(encoder.tokenizer.decode(reply)) + "\n")


def test_a_page_that_spells_the_end_token_does_not_end_the_reply(encoder):
    reply = encoder.reply(f"It shows {encoder.tokenizer.eos_token} here")
    assert reply.count(encoder.tokenizer.eos_token_id) == 1
