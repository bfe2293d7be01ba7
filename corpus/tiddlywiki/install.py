import re
from pathlib import Path

from content import AREAS, JOBS, LABELS, NOTES, ORGANIZATION
from packages import npm, run


def install(folder: Path) -> None:
    npm(folder / "app", "tiddlywiki@5.4.1")
    run(folder / "app/node_modules/.bin/tiddlywiki", folder / "state", "--init", "server")
    tiddlers = folder / "state/tiddlers"
    tiddlers.mkdir(exist_ok=True)

    def add(title: str, text: str, tags: str = "", day: int = 1) -> None:
        stamp = f"202603{day:02}100000000"
        fields = f"title: {title}\ntags: {tags}\ncreated: {stamp}\nmodified: {stamp}\n"
        (tiddlers / f"{re.sub('[:/]', '_', title)}.tid").write_text(f"{fields}\n{text}")

    add("$:/SiteTitle", ORGANIZATION)
    add("$:/SiteSubtitle", "Guides and open jobs")
    add("$:/DefaultTiddlers", "Areas Woodshop")
    add("Areas", '<<list-links "[tag[Areas]]">>')
    for area in AREAS:
        lists = (f'!! {kind}s\n\n<<list-links "[tag[{area}]tag[{kind}]]">>' for kind in ("Guide", "Job"))
        add(area, "\n\n".join(lists), "Areas")
    for number, note in enumerate(NOTES):
        add(note.title, f"{note.text} See [[{note.area}]].", f"{note.area} Guide", number + 1)
    for number, job in enumerate(JOBS):
        tags = f"{job.area} Job {LABELS[number % 5]}"
        add(job.title, f"{job.text}\n\nReported by {job.author.name}.", tags, number + 1)
