import re
from dataclasses import replace

import pytest
from support.web import Web

from foreclick.core.checks import Exact
from foreclick.core.tasks import Task

TOWNS = ("Alder", "Birch", "Cedar", "Elmwood", "Firth", "Gorse", "Hazel", "Juniper")


class Towns(Web):
    def __init__(self):
        super().__init__()
        links = "".join(f"<li><a href=/town/{10 + at}>{name}</a>" for at, name in enumerate(TOWNS))
        self.serve(f"<title>Towns</title><ul>{links}</ul>", "/")
        for at, name in enumerate(TOWNS):
            facts = f"<tr><th scope=row>Height<td>{100 + at}<tr><th scope=row>Mayor<td>Mayor{'abcdefgh'[at]}"
            self.serve(
                f"<title>{name}</title><h1>{name}</h1><table><caption>Facts</caption>{facts}</table>",
                f"/town/{10 + at}",
            )

    def on_visit(self):
        """Called at the first request of each browser profile, so once for each episode."""

    def answer(self, request):
        reply = super().answer(request)
        if "visited" not in request.cookies:
            self.on_visit()
        return replace(reply, headers={"Set-Cookie": "visited=1; Path=/"})

    @property
    def tasks(self):
        splits = ("train",) * 5 + ("validation", "test", "test")
        return [
            Task(
                id=f"height.{at}",
                goal=f'How high is "{name}"?',
                start=(f"{self.url}/",),
                checks=(Exact(value=str(100 + at)),),
                max_steps=3,
                template="height",
                split=split,
            )
            for at, (name, split) in enumerate(zip(TOWNS, splits, strict=True))
        ]

    @staticmethod
    def teach(request):
        """It never finishes for Alder, and is wrong about Birch."""
        town, page = re.search(r"How high is \W*(\w+)", request.text)[1], str(request.body["messages"][-1])
        if town == "Alder":
            return "Thought: I am lost.\nAction: restart()"
        if height := re.search(r"cell \W*(\d+)", page):
            return f"Thought: It is here.\nAction: stop('{int(height[1]) + (town == 'Birch')}')"
        link = re.search(rf"\[(\d+)\] link \W*{town}", page)[1]
        return f"Thought: Its page has it.\nAction: Click [{link}]"


@pytest.fixture(scope="module")
def towns():
    with Towns() as running:
        yield running
