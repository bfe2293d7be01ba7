"""Each piece of the page as an answer, described without the goal's wording or the site's names."""

from foreclick.agents.linear.texts import cuts, look_of
from foreclick.agents.linear.transfer.progress import Progress, stems
from foreclick.agents.linear.transfer.scorer import OptionTable

_ROLES = ("link", "heading", "cell", "StaticText", "definition", "textbox")
_MOST_PIECES, _FAR = 1500, 500


def describe_answers(progress: Progress) -> tuple[list[str], OptionTable] | None:
    """List what could be answered from this page. None if it has no text."""
    scene = progress.scene
    nodes, layout, past = scene.tree.nodes, scene.layout, scene.context.past
    known = {node for step in past[-2:] for node in step.observation.parsed.nodes}
    texts: list[str] = []
    described = []
    for line, node in enumerate(nodes):
        if not line or node.role == "option" or len(texts) > _MOST_PIECES:
            continue
        label = node.name if node.value else layout.labels[line]
        series, mention = layout.series[line], scene.mentions[line]
        around = [
            *(node not in known, *progress.fit(label), *progress.fit(node.name)[:2]),
            *(node.role == role for role in _ROLES),
            *(bool(node.value), min(len(series), 30), min(series.index(line), 30), min(line, _FAR)),
            layout.records[line] in scene.in_records,
            1 / (line - mention[1]) if mention else 0,
            bool(scene.relations(label)),
        ]
        for piece, form in cuts(node.value or node.name) if layout.texts[line] + node.value else ():
            texts.append(piece)
            look, digits = look_of(piece), sum(map(str.isdigit, piece)) / len(piece)
            own = [form == "line", form == "clause", digits, len(piece.split()), bool(scene.relations(piece))]
            keys = [
                [f"{stem} {look}" for stem in progress.said[:8]],
                [f"{stem} {each}" for stem in progress.said[:8] for each in stems(label)[:2]],
                [f"{node.role} {form}"],
            ]
            described.append(([*around, *own, *progress.fit(form)[1:2]], keys))
    return (texts, OptionTable.of(described)) if texts else None
