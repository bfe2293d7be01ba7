"""A client's picture of a page, made from nothing but the MCP server's replies, as docs/mcp.md has them."""

import re

_FOLD = re.compile(r"(\t*)… As before: \[(\d+)\] \S+(?: to \[(\d+)\])?")
_CUT = re.compile(r"\n… Cut at .* start=(\d+) .*\Z")


class Picture:
    """`lines` are the tree's, as far as they were given. `more_at` is the `start` of what was cut, or 0."""

    def __init__(self):
        self.lines, self.more_at, self.url = [], 0, ""

    @property
    def tree(self):
        return "\n".join(self.lines)

    def take(self, reply, continues=False):
        head, _, body = reply.partition("\n\n")
        self.url = re.search("^URL: (.*)", head, re.M)[1]
        cut = _CUT.search(body)
        rows = body[: cut.start() if cut else None].split("\n")
        if rows[0].startswith("Nothing changed"):
            return
        self.more_at = int(cut[1]) if cut else 0
        if continues:
            self.lines += rows
        else:
            self.lines = (
                patched(self.lines, rows[1:]) if rows[0].startswith("Changes") else self._unfolded(rows)
            )

    def _unfolded(self, rows):
        lines = []
        for row in rows:
            if not (fold := _FOLD.match(row)):
                lines.append(row)
                continue
            ids = [id_of(line) for line in self.lines]
            first, last = ids.index(fold[2]), ids.index(fold[3] or fold[2])
            run = self.lines[first : end_of(self.lines, last)]
            lines += [fold[1] + line[depth_of(run[0]) :] for line in run]
        return lines


def patched(old, rows):
    """A line with an id is found by it. Any other is the next at its depth, unless that was cut."""
    places, new, at = {id_of(line): place for place, line in enumerate(old)}, [], 0
    for mark, line in ((row[0], row[1:]) for row in rows):
        if id_of(line) and mark != "+":
            place = places.get(id_of(line), len(old))
        else:
            place = at if depth_of(line) else 0
            while 0 < place < len(old) and depth_of(old[place]) > depth_of(line):
                place += 1
        new += old[at:place]
        if skipped := re.fullmatch(r"\t*… (\d+) lines", line):
            at = place
            for _ in range(int(skipped[1])):
                at = end_of(old, at)
            new += old[place:at]
        elif mark == "-":
            at = end_of(old, place)
        else:
            new.append(old[place] if mark == " " and place < len(old) else line)
            at = place + (mark != "+")
    return new + old[at:]


def id_of(line):
    return found[1] if (found := re.match(r"\t*\[(\d+)\] ", line)) else None


def depth_of(line):
    return len(line) - len(line.lstrip("\t"))


def end_of(lines, at):
    later = (each for each in range(at + 1, len(lines)) if depth_of(lines[each]) <= depth_of(lines[at]))
    return next(later, len(lines))
