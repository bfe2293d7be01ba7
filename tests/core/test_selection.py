from foreclick.core.selection import in_turns, is_picked, several
from foreclick.world_models.train.recipes import load_recipe


def test_kinds_take_turns_and_keep_their_order_within_one():
    items = ["a1", "a2", "b1", "b2", "c1", "a3"]
    assert in_turns(items, lambda each: each[0]) == ["a1", "b1", "c1", "a2", "b2", "a3"]
    assert in_turns(items, lambda each: each[0], of_a_kind=1) == ["a1", "b1", "c1"]


def test_without_a_pattern_everything_is_picked():
    assert is_picked("shop.1", ())
    assert is_picked("shop.1", ["forum.*", "shop.*"])
    assert not is_picked("shop.1", "forum.*")


def test_one_text_is_not_read_letter_by_letter():
    assert several("lexical") == ["lexical"]
    assert load_recipe("two-cores", "lora_rank=3").lora_rank == 3
