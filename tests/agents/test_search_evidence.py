"""What a search makes of a branch's real outcomes, and of predictions, given only the goal."""

from foreclick import Candidate, Context, Observation, Prediction, parse_action
from foreclick.agents.loops import context_after
from foreclick.agents.search.evidence import evidence_for
from foreclick.agents.search.guide import offers_of
from foreclick.core.data_changes import Changes
from foreclick.core.tasks import Change

GOAL = 'Make a playlist called "Road trip" that holds Blue Train.'
CONTROLS = (
    "\n\t[1] textbox 'Name'\n\t[2] button 'Save'\n\t[3] searchbox 'Search'\n\t[4] link 'Add to Road trip'"
)


def page(title, table="", **cells):
    changes = Changes((Change(table=table, before=None, after=cells),) if table else ())
    return Observation(f"RootWebArea '{title}'{CONTROLS}", changes=changes)


def after(*steps, goal=GOAL):
    context = Context(goal, (), page("Home"))
    for action, seen in steps:
        context = context_after(context, parse_action(action), seen)
    return context


def worth(*steps, goal=GOAL):
    return evidence_for(goal).worth(after(*steps, goal=goal))


MADE = ("click('2')", page("Done", "playlists", name="Road trip"))
OPENED = ("click('2')", page("Blue Train"))


def test_the_branch_that_saves_every_value_in_the_goals_own_tables_is_worth_most():
    added, elsewhere = (page("Done", table, song=7) for table in ("playlist_songs", "basket"))
    whole = worth(MADE, OPENED, ("click('4')", added))
    in_another_list = worth(MADE, OPENED, ("click('2')", added))
    stray = worth(MADE, OPENED, ("click('2')", elsewhere))
    assert whole > in_another_list > worth(MADE) > worth() > stray
    assert worth(MADE, MADE) < worth(MADE)


def test_a_record_is_not_saved_by_typing_its_name_into_a_new_one():
    assert worth(("fill('1', 'Blue Train')", page("Done", "playlists", name="Blue Train"))) < worth()


def test_a_value_that_is_overwritten_is_no_longer_saved():
    change = Change(table="playlists", before={"name": "Road trip"}, after={"name": "Blue Train"})
    renamed = Observation("RootWebArea 'Done'", changes=Changes((change,)))
    assert worth(MADE, ("click('2')", renamed)) <= worth(MADE)


def test_a_question_gains_nothing_from_a_write():
    question = 'How long is the playlist "Road trip"?'
    assert worth(MADE, goal=question) < worth(goal=question)
    assert evidence_for(question).hope(after(goal=question)) == 0


def test_there_is_hope_until_every_value_is_saved_and_none_where_data_is_unseen():
    hope, added = evidence_for(GOAL).hope, ("click('4')", page("Done", "playlist_songs", song=7))
    assert hope(after()) > hope(after(MADE)) > hope(after(MADE, OPENED, added)) == 0
    assert hope(Context(GOAL, (), Observation("RootWebArea 'Home'"))) == 0


def first_of(context, **predictions):
    actions = ("click('2')", "fill('3', 'Road trip')", "fill('1', 'Blue Train')", "fill('1', 'Road trip')")
    candidates = [
        Candidate(parse_action(each), prior=0.4 - at / 20, prediction=predictions.get(f"at_{at}"))
        for at, each in enumerate(actions)
    ]
    return str(offers_of(context, candidates, None, 4)[0].candidate.action)


def test_a_new_value_is_typed_first_only_in_a_form_that_the_goal_names():
    assert first_of(after(("click('4')", page("New playlist")))) == "fill('1', 'Road trip')"
    assert first_of(after(("click('4')", page("New address")))) == "click('2')"


def test_a_prediction_helps_by_the_goals_words_that_the_others_lack():
    opens = Prediction('Opens "Playlists".')
    assert first_of(after(), at_1=opens) == "fill('3', 'Road trip')"
    assert first_of(after(), **{f"at_{at}": opens for at in range(4)}) == "click('2')"
