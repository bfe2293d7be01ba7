"""Whether a goal has been met, judged by what became of its values and of the site's data."""

from foreclick.agents.linear.moves import ANSWER, GIVE_UP
from foreclick.agents.linear.transfer.progress import Progress, stems
from foreclick.agents.linear.transfer.scorer import OptionTable

MET, UNMET = 0, 1
ENDINGS = ("stop", ANSWER, GIVE_UP)


def describe_end(progress: Progress, ending: str) -> OptionTable:
    """Two options, `MET` and `UNMET`, of which only the first has measures."""
    scene, uses, wrote = progress.scene, progress.uses, progress.writes > 0
    unused = sum(not each.is_used for each in uses)
    unsent = sum(not (each.written or each.sent or each.writes_on_it) for each in uses)
    controls = " ".join(progress.writers)
    tables = " ".join(sorted(progress.tables)).replace("_", " ")
    own = [
        *(1, unused > 0, unused, any(not (e.is_used or e.searched) for e in uses)),
        *(any(e.is_quoted and not e.is_used for e in uses), progress.unsent > 0),
        *(wrote, wrote and unsent > 0, wrote * unsent, progress.since_write == 0),
        max(progress.writes - max(sum(each.writes_on_it > 0 for each in uses), 1), 0),
        any(each.entered and not each.written for each in uses),
        any(each.entered > 1 for each in uses),
        *(bool(progress.fit(text)[1]) for text in (controls, tables, scene.tree.title)),
        bool(scene.relations(scene.tree.title)),
        *progress.mood,
        *(wrote and each for each in progress.mood),
    ]
    measures = [each * (ending == kind) for kind in ENDINGS for each in own]
    keys = [[f"{stem} {wrote} {ending}" for stem in stems(scene.goal.text)[:1]]]
    return OptionTable.of([(measures, keys), ([0.0] * len(measures), [[]])])
