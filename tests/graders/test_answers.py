import pytest

from foreclick.core.checks import Exact, MustInclude
from foreclick.graders.answers import exact_failure, must_include_failure

COUNT = "How many reviews with 5 stars does the Fjell 2 Tent have?"
WHO = "Who reported ticket #12?"
CHEAPER = "Which is cheaper, the Fjell Tent or the Tundra Stove?"
STATUS = "Is ticket 12 open or closed?"
NUMBERS = " ".join(map(str, range(501)))


@pytest.mark.parametrize(
    ("goal", "value", "right", "wrong"),
    [
        (
            COUNT,
            "6",
            [
                "6",
                '"6"',
                "**6**.",
                "Six",
                "The Fjell 2 Tent has 6 reviews with 5 stars.",
                "I counted 6 so far",
            ],
            ["16", "6.5", "-6", "6 or 9", "6, 9", "It is not 6, it is 9", "It isn't 6", "more than 6", "6-9"],
        ),
        (COUNT, "6", [], [f"Yes {NUMBERS}", "6 million", "6k", "N/A", "N/A 6", "", None, "maybe 6"]),
        (COUNT, "5", ["5", "It has 5 reviews with 5 stars"], [COUNT, "It has 2 reviews with 5 stars"]),
        (COUNT, "0", ["$0.00", "None", "zero", "It has no reviews with 5 stars."], ["0.5", "10", "Yes No"]),
        ("How many are not closed?", "6", ["6 are not closed"], ["not 6"]),
        ("What is the order's number?", "170", ["#170", "000000170"], ["1700", "170a", "1.170"]),
        (
            "What does it cost?",
            "9.99",
            ["€9.99", "9,99 €", "The cheapest one is EUR 9.99"],
            ["$19.99", "9.9"],
        ),
        ("What does it cost?", "€1234.50", ["1,234.5", "1,234.50 euros"], ["$1,234.50", "234.50"]),
        ("How far is it?", "1.7km", ["1.7 km", "about 1.7 kilometres", "1.7"], ["1.7 m", "11.7km"]),
        (
            "When was it placed?",
            "2025-03-05",
            ["March 5, 2025", "on 5th of Mar. 2025", "5.3.2025", "03/05/2025", "3/5/25"],
            ["March 5", "May 3, 2025", "March 5, 2024", "March 15, 2025", "2025-03-05, 2025-03-06"],
        ),
        ("When?", "2025-05-03", ["05/03/2025", "3.5.2025", "5/3/25"], ["03/05/2025", "May 3, 1925"]),
        ("When?", "2025-05-13", ["13/05/2025", "05/13/2025"], ["13/05/1925"]),
        ("When?", "1998-03-05", ["3/5/98"], ["March 5, 2098"]),
        ("Which version is installed?", "1.10", ["1.10", "It is version 1.10."], ["1.1", "1.100", "1.10.1"]),
        ("Which version costs least?", "1.1", ["1.1"], ["1.10"]),
        ("What is the latest release?", "2.0", ["2.0"], ["2", "2.00"]),
        ("What does it run on?", "Python 3.10", ["python 3.10"], ["Python 3.1"]),
        ("What does the Pro version cost?", "3.50", ["3.5", "3.500"], ["3.05"]),
        ("Read it out.", "1234.50", ["1,234.50", "$1234.5"], ["1234.5"]),
        ("Read it out.", "6", ["6.0"], ["6.1"]),
        ("When does it open?", "14:00", ["2 pm", "At 2:00 p.m."], ["2:00", "14:30"]),
        ("Which release?", "1.2.3", ["Release 1.2.3."], ["1.2", "1.2.30", "1.2.3.4"]),
        (
            WHO,
            "Ada Mäki",
            ["ada maki", "Ticket #12 was opened by Ada Mäki.", "The reporter is “Ada Mäki” (3 days ago)"],
            ["Ada", "Ada Mäkinen", "Bo Li, Ada Mäki", "ada mäki and bo", "It is bo, it is ada mäki"],
        ),
        (WHO, "ada", ["It's ada"], ["ada bo cy", "not ada", "ada@example.org", f"ada, {NUMBERS}"]),
        ("What sold best?", "Fjell Tent", ["Fjell Tent, at €9.99"], ["Fjell Tent 2", "Fjell Tent Pro"]),
        (
            CHEAPER,
            "Fjell Tent",
            ["The Fjell Tent is cheaper than the Tundra Stove."],
            [CHEAPER, "Fjell Tent, Tundra Stove", "The Tundra Stove is cheaper than the Fjell Tent."],
        ),
        ("Which, Less than Air or Fjell?", "Less than Air", ["It is less than air."], ["Fjell"]),
        ('Which, "Koli Three Hills" or "Geta"?', "Koli Three Hills", ['"Koli Three Hills"'], ["Geta"]),
        ("Which weighs least?", "Fjell", ["Fjell weighs the least."], ["Fjell at least"]),
        ("Which shuts last on Friday, Toca or Wok?", "Wok", ["Wok shuts last on Friday"], ["Wok, Toca"]),
        (WHO, "Ada", ["Ada, in May 2016"], ["Ada and May"]),
        ("Which day?", "Monday", ["On Monday"], ["On Monday, on Friday"]),
        ("How many?", "91", ["40 + 51 = 91", "91 (40+51)"], ["40 + 52 = 91", "40 + 51", "40 + 51 = 92"]),
        ("What is the total?", "€1127.40", ["€1,121.50 + €5.90 = €1,127.40"], ["€1127.40 + €5.90"]),
        ("What is its rating?", "★★★", ["★★★"], ["★★★★"]),
        (STATUS, "closed", ["Ticket 12 is closed."], ["open closed", "It is not closed"]),
        ("Which is older, ticket 12 or 15?", "12", ["Ticket 12 is older"], ["12, 15"]),
        ("Is it in stock?", "No", ["No, it is not in stock."], ["Yes", "yes no", "Yes, no"]),
        ("Is it in stock?", "Yes", ["Yes, it is in stock."], ["yes no", f"Yes {NUMBERS}"]),
    ],
)
def test_an_exact_value_passes_however_it_is_written_and_never_among_others(goal, value, right, wrong):
    check = Exact(value=value)
    assert [exact_failure(check, answer, goal) for answer in right] == [""] * len(right)
    assert [answer for answer in wrong if not exact_failure(check, answer, goal)] == []


def test_a_value_may_go_by_another_name_or_by_both():
    check = Exact(value="Ada Mäki", also=("amaki",))
    assert not exact_failure(check, "amaki", WHO)
    assert not exact_failure(check, "Ada Mäki (amaki)", WHO)


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ("Fjell Tent Pro, Stove", ""),
        ("They are the stove and the fjell tent pro.", ""),
        ("1. Stove (€20)\n2. Fjell Tent Pro (€300)", ""),
        ("Stove", "does not give 'Fjell Tent Pro'"),
        ("Fjell Tent Pro, Stove Lid", "does not give 'Stove'"),
        ("Fjell Tent Pro, Stove, Fjell Tent", "names 'Fjell Tent', which is wrong"),
        ("Fjell Tent Pro, Stove, Kettle", "also offers 'Kettle'"),
        ("Fjell Tent Pro or Stove", "hedges with 'or'"),
    ],
)
def test_a_list_has_every_value_and_no_other(answer, failure):
    check = MustInclude(values=("Fjell Tent Pro", "Stove"), wrong=("Fjell Tent", "Stove Lid"))
    found = must_include_failure(check, answer, "What is in the order?")
    assert found == (failure and f"The answer {answer!r} {failure}.")


def test_a_list_of_numbers():
    check, goal = MustInclude(values=("101", "102")), "List the open tickets of milestone 2."
    for answer in ("101,102", "#102 and #101", "Milestone 2 has 101 (Zip is stuck) and 102 (Torn bag)"):
        assert must_include_failure(check, answer, goal) == ""
    for answer in ("101, 102, 103", "101", NUMBERS):
        assert must_include_failure(check, answer, goal)
