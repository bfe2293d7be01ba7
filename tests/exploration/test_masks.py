from datetime import UTC, datetime

import pytest

from foreclick.core.types import Observation
from foreclick.exploration.masks import Mask
from foreclick.exploration.variation import changeable_words

STEADY = ["heading 'Orders'", "StaticText '17'", "link 'Order 5', url='http://a.test/order/5?page=2'"]


def page(*lines, title="Shop", address="/"):
    rows = [f"RootWebArea {title!r}, url='http://a.test{address}'", *STEADY, *lines, "StaticText '99'"]
    return "\n\t".join(rows)


def learned(one, other):
    mask = Mask()
    mask.learn(one, other)
    return mask


@pytest.mark.parametrize(
    ("line", "readings", "shown"),
    [
        ("StaticText 'It is {} now'", ["9:03:44", "9:03:45", "11:59:01"], "▒"),
        ("StaticText '{}'", ["41", "42", "1,000"], "▒"),
        ("StaticText 'Took {}ms'", ["3.2", "10.75", "4"], None),
        ("StaticText 'Request {}'", ["a3f09c1e77", "0b1d22e9fa", "ffeeddcc01"], "▒"),
        ("StaticText 'Tip: {}'", ["search first", "use a filter", "don’t"], "▒"),  # noqa: RUF001
        ("[9] textbox 'Code' value='{}', required", ["xK3mPq9Z", "Lw2nBv7R", "QQ1zzT0p"], "▒"),
        (
            "[9] link 'Feed', url='http://a.test/feed?page=2&key={}'",
            ["ab12cd34", "ef56ab78", "0a0b0c0d"],
            "▒",
        ),
        ("[9] link 'Me', url='http://a.test/s/{}/me'", ["1700000001", "1700000002", "1800000000"], "▒"),
    ],
)
def test_a_third_reading_is_masked_and_the_rest_of_the_page_is_not(line, readings, shown):
    one, other, third = (page(line.format(reading)) for reading in readings)
    mask = learned(one, other)
    expected = page(line.format(shown) if shown else "StaticText 'Took ▒'")
    assert mask.tree(one) == mask.tree(third) == mask.tree(expected) == expected

    def compared(reading):
        body = line.format(reading).removeprefix("[9] ")
        for rule in mask.rules:
            body = rule.in_line.sub("", body)
        return body

    assert compared(readings[0]) == compared(readings[2])


def test_a_token_is_masked_in_every_link_and_in_the_pages_own_address():
    mask = learned(
        *(page(f"link 'A', url='http://a.test/a?sid={token}'") for token in ("ab12cd34", "ef56ab78"))
    )
    tree = page("link 'B', url='http://a.test/b?sid=99zz88yy'", address="/c?sid=99zz88yy")
    seen = mask.observation(Observation(tree, "http://a.test/c?sid=99zz88yy", "No /d?sid=99zz88yy"))
    assert "99zz88yy" not in repr(seen)
    assert seen.url == "http://a.test/c?sid=▒"


def test_random_links_do_not_take_the_steady_ones_after_them_along():
    def picks(*names):
        return page("heading 'Picks'", *(f"link {name!r}" for name in (*names, "Help", "Terms")))

    mask = learned(picks("Anvil", "Drill"), picks("Easel", "Funnel"))
    assert mask.tree(picks("Ladder", "Mallet")) == picks("▒", "▒")


def test_a_name_that_changes_its_quotes_is_masked():
    mask = learned(page("StaticText 'Tip: look'"), page("StaticText 'Tip: ask'"))
    assert mask.tree(page('''StaticText "Tip: don't"''')) == page("StaticText 'Tip: ▒'")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (page(title="Item 3", address="/item/3"), page(title="Item 7", address="/item/7")),
        (page("StaticText '1'"), page("StaticText '2'", "button 'More'")),
        (page(*["link 'old'"] * 9), page(*["link 'new'"] * 9)),
    ],
)
def test_two_different_pages_teach_nothing(one, other):
    assert learned(one, other).rules == []


def test_a_clock_without_seconds_is_known_from_one_reading():
    now = datetime.now(UTC)
    opening = f"StaticText 'Opens at {(now.hour + 3) % 24}:{(now.minute + 7) % 60:02}'"
    mask = Mask()
    mask.learn_clocks(page(f"StaticText 'Time: {now:%H:%M}'", "StaticText 'Saved 5 minutes ago'", opening))
    later = page("StaticText 'Time: 3:07'", "StaticText 'Saved 12 minutes ago'", opening)
    assert mask.tree(later) == page("StaticText 'Time: ▒'", "StaticText 'Saved ▒ minutes ago'", opening)


def test_times_and_tokens_may_change_and_a_port_does_not():
    assert changeable_words("Home http://127.0.0.1:40449/issues/8") == set()
    text = "Made at 11:05 in 84 ms http://127.0.0.1:40449/edit?nonce=4f9a2c1b"
    assert changeable_words(text) == {"11:05", "84 ms", "4f9a2c1b"}
