import pytest

from foreclick.core.checks import Exact, MustInclude
from foreclick.core.tasks import Evidence
from foreclick.graders.answers import value_failure

COUNT = "How many reviews with 5 stars does the Fjell 2 Tent have?"
WHO = "Who reported ticket #12?"
CHEAPER = "Which is cheaper, the Fjell Tent or the Tundra Stove?"
STATUS = "Is ticket 12 open or closed?"
NUMBERS = " ".join(map(str, range(501)))


def failure_of(check, answer, goal, **evidence):
    """Without a `first_answer`, a sentence is that of an episode in which no restatement was asked for."""
    return value_failure(check, Evidence(answer=answer, **evidence), goal)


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
        (COUNT, "0", ["None", "zero", "It has no reviews with 5 stars."], ["$0.00", "0.5", "10", "Yes No"]),
        ("How much did I spend?", "0", ["$0.00"], ["0 km"]),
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
        ("Read it out.", "1234.50", ["1,234.50"], ["1234.5", "$1234.50"]),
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
    assert [failure_of(check, answer, goal) for answer in right] == [""] * len(right)
    assert [answer for answer in wrong if not failure_of(check, answer, goal)] == []


def test_a_value_may_go_by_another_name_or_by_both():
    check = Exact(value="Ada Mäki", also=("amaki",))
    assert not failure_of(check, "amaki", WHO)
    assert not failure_of(check, "Ada Mäki (amaki)", WHO)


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
    found = failure_of(check, answer, "What is in the order?")
    assert found == (failure and f"The answer {answer!r} {failure}.")


def test_a_list_of_numbers():
    check, goal = MustInclude(values=("101", "102")), "List the open tickets of milestone 2."
    for answer in ("101,102", "#102 and #101", "Milestone 2 has 101 (Zip is stuck) and 102 (Torn bag)"):
        assert failure_of(check, answer, goal) == ""
    for answer in ("101, 102, 103", "101", NUMBERS):
        assert failure_of(check, answer, goal)


@pytest.mark.parametrize("answer", ["9-56", "9\u201356", "9 - 56", "#9-#56", "9 to 56"])
def test_a_range_is_not_a_list_of_its_ends(answer):
    check = MustInclude(values=("9", "56"))
    assert failure_of(check, answer, "Which tickets are open?").endswith("gives a range, not a list.")
    assert not failure_of(check, answer, "What is the range of sizes?")
    assert not failure_of(check, "- 9\n- 56", "Which tickets are open?")


METRES = "How many metres long is the route?"
DAYS = 'How many days of work are the tickets "Add hours" and "Count weeks"?'
STOCK = "How many units do we have in stock of the two products?"


@pytest.mark.parametrize(
    ("goal", "names", "right", "wrong"),
    [
        (
            METRES,
            ["1260", "1260 m", "1.26 km"],
            ["1260", "1,260 metres", "1260m", "1 260 m", "1.26 km", "1,26 km", "~1260 m", "> 1260"],
            ["1260 km", "1260 yards", "1260 ft", "1260 minutes", "€1260", "1.26", "1.26 m", ">1260", "1260+"],
        ),
        (
            "What is the lowest price, in euros?",
            ["40", "40 euros"],
            ["40", "€40", "40,00 €", "EUR 40", "€40 EUR"],
            [
                "$40",
                "¥40",
                "₩40",
                "40 ₽",
                "40 kronor",
                "kr 40",
                "SEK 40",
                "€40 USD",
                "40%",
                "40 cents",
                "40°",
            ],
        ),
        ("What is the daily allowance?", ["€53"], ["53", "53 euros"], ["53 days", "53 allowances", "53 CZK"]),
        ("What is the lead time?", ["21 days", "21"], ["21", "21-day"], ["21 weeks", "21 nights"]),
        ("What is the lead time?", ["3 days"], ["three days", "3", "3d"], ["three weeks", "3 items", "3 in"]),
        ("How many?", ["91"], ["Ninety-one"], ["ninety", "ninety-two"]),
        ('Who wrote "How much gas?", and what is their order?', ["174"], ["#174"], ["€174"]),
        ("How long is the stay?", ["12 nights"], ["12", "12 nights"], ["12 days", "12 stays", "$12"]),
        ("How much power?", ["7 kWh"], ["7", "7kWh", "7 kwh"], ["7 MWh"]),
        ("Which milestone?", ["2.4 Larch"], ["2.4 larch"], ["2.4"]),
        (DAYS, ["33"], ["33", "33 days"], ["33 hours", "33 weeks", "33 tickets", "33 units"]),
        ("Add up the days of work.", ["33"], ["33 days"], ["33 hours"]),
        ("How many minutes is the 5 km walk?", ["40"], ["40 min"], ["40 km"]),
        (STOCK, ["91"], ["91 units", "91 items", "91 pcs"], ["€91", "91 kg", "91 boxes", "91 days", "91%"]),
        ("Add up the stock.", ["91"], ["91 units"], ["€91", "91 kronor"]),
        ("What is the price of the one under $50?", ["40"], ["$40", "US$40", "$40 USD"], ["€40", "40 kg"]),
        ("What is its rating?", ["4.5"], ["4.5 stars"], ["$4.5"]),
        (
            "What is the phone number?",
            ["+358 9 121 3759"],
            ["+358 9 1213759", "+358-9-121-3759", "+358 (9) 121 37 59", "+35891213759"],
            ["+358 9 1213795", "+358 9 12137590", "+1 358 9 121 3759", "+358 9 121"],
        ),
        ("What is the UPC?", ["643004275665"], ["6 43004 27566 5"], ["6 43004 27566 5 1"]),
        ("What is the tag?", ["NL-2187"], ["NL 2187", "nl - 2187"], ["2187", "NL-21870"]),
        ("How many?", ["12"], ["12"], ["1 2", "1, 2"]),
        ("When?", ["2025-03-14"], ["Friday, March 14, 2025", "14 March 2025, 10:42"], ["Friday"]),
        ("Which language?", ["C++"], ["c++"], ["C", "C#", "C+"]),
        ("What does it cost?", ["€9.99"], ["€ 9.99"], ["€-9.99", "EUR -9.99", '"-9.99"', "\u20139.99"]),
        ("What is the balance?", ["-5.00"], ["$-5.00", "-$5", "minus 5", "[-5]"], ["$5.00", "5"]),
        ("What is the blood type?", ["AB+"], ["ab+", "**AB+**", "AB +"], ["AB-", "AB", "AB\u2212"]),
        ("What is the grade?", ["A"], ["A", "- A"], ["A-", "A+", "A\u2013", "A -"]),
        ("What is the grade?", ["A-"], ["A-", "A\u2212"], ["A", "A+"]),
        ("Which address?", ["a.b@x.com"], ["A.B@x.com", "<a.b@x.com>"], ["a.b.x.com", "a_b@x.com"]),
        ("Which user?", ["ada_maki"], ["@ada_maki"], ["ada.maki", "ada-maki"]),
        ("What was the score?", ["3-1"], ["3\u20131", "3 - 1"], ["3/1", "1-3"]),
        ("What is its rating?", ["4.5"], ["4.5/5", "4.5 out of 5 stars"], ["4.5/10", "4.5/50", "4/5"]),
        ("What is its rating?", ["5"], ["5/5"], ["4/5"]),
        ("Which version?", ["2.4.1"], ["v2.4.1"], ["v2.4", "v2.4.10"]),
        ("Which version?", ["v2.4.1"], ["2.4.1"], ["2.4"]),
        ("How large is it?", ["16 MB"], ["16 megabytes", "16MB", "16"], ["16 GB", "16 kilobytes"]),
        ("How much power?", ["60 W"], ["60 watts"], ["60 volts", "60 kW"]),
        ("How long?", ["1 h 30 min"], ["1 hour and 30 minutes", "1h 30m"], ["1 hour", "1 h and 3 min"]),
        ("How cold?", ["-5 °C"], ["-5 C", "-5C", "-5°", "-5 degrees Celsius"], ["-5 F", "5 C", "-5 °F"]),
        ("Which seat?", ["12C"], ["12c"], ["12", "12F"]),
        ("When does it close?", ["17:30"], ["17.30"], ["17.03"]),
        ("Where is it?", ["12 Main Street"], ["12 Main St"], ["12 Main Rd"]),
        (
            "Name the lighter of Kelo Mug and Kelo Pot.",
            ["Kelo Mug"],
            ["the Kelo Mug"],
            ["Kelo Mug, Kelo Pot"],
        ),
        ("How many tickets are in 2.4?", ["12"], ["12 tickets"], ["12, 2.4"]),
    ],
)
@pytest.mark.parametrize("first_answer", [None, "It is hard to say."])
def test_a_unit_is_never_changed_or_made_up_and_spacing_changes_nothing(
    goal, names, right, wrong, first_answer
):
    check = Exact(value=names[0], also=names[1:])
    failures = {each: failure_of(check, each, goal, first_answer=first_answer) for each in right + wrong}
    assert [answer for answer, failure in failures.items() if not failure] == right


def test_a_unit_that_only_the_page_has_is_not_made_up():
    check, page = Exact(value="450"), "RootWebArea 'Mug'\n\tStaticText 'Weight: 450 g'"
    assert not failure_of(check, "450 grams", "How heavy is it?", tree=page)
    assert failure_of(check, "450 kg", "How heavy is it?", tree=page)
    assert failure_of(check, "450 g", "How heavy is it?")
    assert failure_of(check, "$450", "What does it cost?", tree="StaticText '€450'")


@pytest.mark.parametrize(
    ("goal", "value", "right", "wrong"),
    [
        (COUNT, "6", "The tent has 6 reviews.", "The tent has 6 questions."),
        ("Who owns the ticket?", "Ada Mäki", "It is owned by Ada Mäki.", "It was reported by Ada Mäki."),
        ("Who owns the ticket?", "Ada Mäki", "The owner is Ada Mäki.", "The author is Ada Mäki."),
        ("What is my newest order?", "174", "The newest is 174.", "The oldest is 174."),
        ("Which fleece is in stock?", "Drift", "Drift is in stock.", "Drift is out of stock."),
        (CHEAPER, "Fjell Tent", "The Fjell Tent is cheaper.", "The Fjell Tent and the Tundra Stove."),
    ],
)
def test_a_second_sentence_passes_only_if_it_adds_nothing_to_the_goals_words(goal, value, right, wrong):
    check = Exact(value=value)
    assert not failure_of(check, right, goal, first_answer=right)
    assert failure_of(check, wrong, goal, first_answer=wrong)
