from collections import Counter

import pytest
import torch
from support.tiny_model import tiny_model

from foreclick.llm.local import load_weights
from foreclick.world_models.train.prefixes import log_probabilities, sample

PROMPTS = [[5, 6, 7, 8], [5, 6, 9], [5, 6, 7, 8], [5, 6]]


@pytest.fixture(scope="module", params=["eager", "sdpa"])
def model(request):
    return load_weights(tiny_model(), torch.float32, request.param)


def greedy(model, prompt, length):
    written = model.generate(torch.tensor([prompt]), max_new_tokens=length, do_sample=False)
    return written[0, len(prompt) :].tolist()


def test_cold_samples_are_what_each_prompt_gives_alone(model):
    assert sample(model, PROMPTS, 6, 1e-5, []) == [greedy(model, prompt, 6) for prompt in PROMPTS]


def test_a_completion_stops_at_its_end_token_while_the_others_go_on(model):
    alone = [greedy(model, prompt, 6) for prompt in PROMPTS[:2]]
    assert sample(model, PROMPTS[:2], 6, 1e-5, [alone[0][0]]) == [alone[0][:1], alone[1]]


def test_samples_follow_the_models_distribution(model):
    chance, word = (model(torch.tensor([[5, 6]])).logits[0, -1] / 0.1).softmax(-1).max(0)
    torch.manual_seed(0)
    drawn = Counter(token for [token] in sample(model, [[5, 6]] * 300, 1, 0.1, []))
    assert len(drawn) > 1
    assert drawn[word.item()] / 300 == pytest.approx(chance.item(), abs=0.1)


def test_shared_tokens_score_as_they_do_in_separate_rows(model):
    prompt, completions = [5, 6, 7], [[10, 11, 12], [10, 11, 13, 14], [10], [15, 11], [10, 11, 12]]
    scored = log_probabilities(model, prompt, completions, 0.8)
    for tokens, (chosen, entropy) in zip(completions, scored, strict=True):
        logits = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1] / 0.8
        expected = torch.distributions.Categorical(logits=logits)
        torch.testing.assert_close(chosen, expected.log_prob(torch.tensor(tokens)), atol=1e-4, rtol=0)
        torch.testing.assert_close(entropy, expected.entropy(), atol=1e-3, rtol=0)
