"""How many tokens the replies of `foreclick mcp` and of Playwright MCP take on the same scripted tasks.

Usage: python benchmarks/mcp_tokens.py PATH/TO/node_modules/.bin/playwright-mcp

Each server is driven by a real MCP client, with its default replies, on a fresh copy of the arena. A step
finds its element only in what that server has said. A task ends by reading a text that proves it done.

Playwright MCP puts the page in a file. Reading that counts, and is spared whenever the step's element has
the same ref in the last page that was read, which is more than an agent could know.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mcp import Client, StdioServerParameters
from transformers import AutoTokenizer

import foreclick
from foreclick.core.tree import QUOTED, dequote

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.mcp_replies import Picture

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
SNAPSHOT_FILE = re.compile(r"\[Snapshot\]\((.*)\)")
THEIR_LINE = re.compile(r"""^ *- '?(\w+)(?: ("(?:[^"\\]|\\.)*"))?[^\n]*?\[ref=(\w+)\]""", re.M)
OWN_LINK = re.compile(r"""\n *- /url: (?!["']?https?:).*""")
OUR_LINE = re.compile(rf"^\t*\[(\d+)\] (\w+)(?: ({QUOTED}))?", re.M)


class Step(NamedTuple):
    """`name` is a pattern, since the two trees name a few elements differently."""

    verb: str
    role: str
    name: str
    value: str = ""
    nth: int = 0


def click(role, name):
    return Step("click", role, name)


def fill(name, value):
    return Step("fill", "textbox", name, value)


def submit(role, name, value, nth=0):
    return Step("submit", role, name, value, nth)


def select(name, value):
    return Step("select", "combobox", name, value)


def read(text):
    return Step("read", "", "", text)


def put_in_basket(product):
    return [submit("textbox", "Search", product), click("button", "Add to basket")]


# Each follows the reference solution of the arena's first task of that name.
# fmt: off
TASKS = {
    "shop.detail-of": [
        submit("textbox", "Search", "Tuisku Aurora Sleeping Mat"),
        click("link", "Tuisku Aurora Sleeping Mat"), read("Laminated nylon"),
    ],
    "shop.add-address": [
        click("link", "Account"), click("link", "Address Book"), click("link", "Add a new address"),
        fill("First name.*", "Mateo"), fill("Last name.*", "Rossi"), fill("First line.*", "Pikk 15"),
        fill("City.*", "Tallinn"), fill("Post/Zip.*", "10133"), select("Country.*", "Estonia"),
        click("button", "Save"), read("Address 'Mateo Rossi, Pikk 15"),
    ],
    "shop.fill-basket": [
        *put_in_basket("Routa Alder Cook Pot"), *put_in_basket("Routa Raven Beanie"),
        *put_in_basket("Kaamos Fjord Compass"), click("button", "View basket"),
        submit("spinbutton", "quantity|", "3"), submit("spinbutton", "quantity|", "2", nth=1),
        read("€317.20"),
    ],
    "shop-admin.order-status": [
        click("button", "Fulfilment"), click("link", "Orders"), click("link", "100228"),
        click("textbox", "Processing"), click("option", "Cancelled"), click("button", "Change status"),
        read("Order status changed from 'Pending' to 'Cancelled'"),
    ],
    "forum.reply": [
        click("link", "Search"), submit("searchbox", "Search:?", "For sale: carbon trekking poles (Kotka)"),
        click("link", r"For sale: carbon trekking poles \(Kotka\)"),
        fill("Write comment.*", "Thanks, this was useful to me too."), click("button", "Publish"),
        read("Thanks, this was useful to me too."), read("Unnotify Me"),
    ],
    "forum.poll-leader": [
        click("link", "Search"), submit("searchbox", "Search:?", "What goes in your flask?"),
        click("link", r"What goes in your flask\?"), click("link", "Show results"), read("Tea, 39%"),
    ],
    "cms.trail-length": [
        submit("textbox", "Search", "Helvetinjärvi Gorge Hike"), click("link", "Helvetinjärvi Gorge Hike"),
        read("11.6"),
    ],
    "dev.file-ticket": [
        submit("textbox", "proj search|Search:", "Lake names are upside down"), click("link", "New Ticket"),
        fill("Summary:", "Lake names are upside down"),
        fill("Description:.*", "It happens when the map faces south"), select("Priority:", "critical"),
        select("Milestone:", "3.0 Rowan"), select("Component:", "Maps"), fill("Keywords:", "design"),
        click("button", "Create ticket"), read("#211"),
    ],
    "wiki.look-up-fact": [
        submit("textbox", "proj search|Search:", "Estonia parcel cost"), click("link", "ShippingRates: .*"),
        read("€6.70"),
    ],
    "map.phone-of": [
        submit("searchbox", "Search the map", "Robert's Coffee Netcup"),
        click("link", "Robert's Coffee Netcup"), read("+358 9 121 3759"),
    ],
}
# The form of our replies was chosen on these, and never on the ten above.
DEVELOPMENT = {
    "shop.write-review": [
        submit("textbox", "Search", "Norrvik Aurora Cook Pot"), click("link", "Norrvik Aurora Cook Pot"),
        click("link", "Write a review"), fill("Title.*", "Simply superb"), select("Score.*", "5"),
        fill("Body.*", "It came through two weeks in Lapland."), click("button", "Save review"),
        read("Thank you for reviewing"),
    ],
    "shop-admin.restock": [
        click("button", "Catalogue"), click("link", "Products"),
        submit("textbox", "Product title.*", "Saivo Raven Cook Pot"), click("link", "Saivo Raven Cook Pot"),
        click("link", "Stock and pricing"), Step("fill", "spinbutton", ".*", "56"), click("button", "Save"),
        read("Updated product"),
    ],
    "forum.new-topic": [
        click("link", "Create Topic"), fill("Title:?", "Pressure cooker: worth it?"),
        select("Category:?", "Packs and Cooking"), fill("Comment:?", "Has anyone here tried it?"),
        click("button", "Publish"), read("Has anyone here tried it?"),
    ],
    "dev.ticket-owner": [
        submit("textbox", "proj search|Search:", "Blue dot hides behind the hut icon"),
        click("link", "#100: .*"), read("Linus Zeller"),
    ],
    "wiki.author-of-edit": [
        click("link", "SupportTargets"), click("link", "History"), read("Tomas Castillo"),
    ],
}
# fmt: on


def found_in(text, elements, step):
    """Give the id of a step's element, or the text that it reads. `elements` are roles, names and ids."""
    if step.verb == "read":
        return step.value if step.value in text.replace("''", "'") else None
    ids = [
        identifier
        for role, name, identifier in elements
        if role == step.role and re.fullmatch(rf"\W*?(?:{step.name})\W*", name, re.I)
    ]
    return ids[step.nth] if len(ids) > step.nth else None


class Driver:
    """`said` is all that an agent would have read."""

    def __init__(self, client):
        self.client, self.said, self.counts = client, [], Counter()

    async def call(self, tool, **arguments):
        reply = await self.client.call_tool(tool, arguments)
        text = "\n".join(each.text for each in reply.content)
        if reply.is_error:
            raise RuntimeError(f"{tool} {arguments} failed: {text[:500]}")
        self.said.append(text)
        self.counts["calls"] += 1
        return text


class Ours(Driver):
    def __init__(self, client, whole=False, batches=False):
        super().__init__(client)
        self.picture, self.whole, self.batches = Picture(), whole, batches

    async def play(self, url, steps):
        await self.show("open", place=url)
        waiting = []
        for step in steps:
            if waiting and (step.verb == "read" or not self.find(step)):
                await self.show("act", actions=waiting)
                waiting = []
            if identifier := await self.need(step):
                waiting.append(self.action(step, identifier))
            if waiting and not (self.batches and step.verb in ("fill", "select")):
                await self.show("act", actions=waiting, whole=self.whole)
                waiting = []

    async def show(self, tool, **arguments):
        self.picture.take(text := await self.call(tool, **arguments), continues="start" in arguments)
        self.counts["cut"] += "\n… Cut at line" in text and "\n\nRootWebArea" in text

    def find(self, step):
        tree = self.picture.tree
        return found_in(tree, [(role, dequote(name), at) for at, role, name in OUR_LINE.findall(tree)], step)

    async def need(self, step):
        if not self.find(step) and not self.picture.more_at:
            await self.show("observe")
        while not self.find(step) and self.picture.more_at:
            await self.show("observe", start=self.picture.more_at)
        if not self.find(step):
            raise RuntimeError(f"Foreclick has no {step}:\n{self.picture.tree}")
        return step.verb != "read" and self.find(step)

    def action(self, step, identifier):
        return {
            "click": f"click({identifier!r})",
            "fill": f"fill({identifier!r}, {step.value!r})",
            "submit": f"fill({identifier!r}, {step.value!r}, press_enter=True)",
            "select": f"select_option({identifier!r}, {step.value!r})",
        }[step.verb]


class Theirs(Driver):
    def __init__(self, client, folder):
        super().__init__(client)
        self.folder, self.known, self.unread = Path(folder), "", None

    async def play(self, url, steps):
        await self.use("browser_navigate", url=url)
        for step in steps:
            target = await self.need(step)
            if step.verb == "click":
                await self.use("browser_click", target=target)
            elif step.verb == "select":
                await self.use("browser_select_option", target=target, values=[step.value])
            elif step.verb != "read":
                await self.use("browser_type", target=target, text=step.value, submit=step.verb == "submit")

    async def use(self, tool, **arguments):
        if file := SNAPSHOT_FILE.search(await self.call(tool, **arguments)):
            self.unread = (self.folder / file[1]).read_text(encoding="utf-8")

    def find(self, step, page):
        lines = THEIR_LINE.findall(page)
        elements = [(role, json.loads(name or '""').replace("''", "'"), ref) for role, name, ref in lines]
        return found_in(page, elements, step)

    async def need(self, step):
        if self.unread and (
            step.verb == "read" or self.find(step, self.unread) != self.find(step, self.known)
        ):
            self.known, self.unread = self.unread, None
            self.said.append(self.known)
            self.counts["files read"] += 1
        if not self.find(step, self.known):
            self.known, self.unread = await self.call("browser_snapshot"), None
        if not self.find(step, self.known):
            raise RuntimeError(f"Playwright MCP has no {step}:\n{self.known}")
        return self.find(step, self.known)


WAYS = {
    "Playwright MCP": None,
    "Foreclick": ({}, []),
    "never cut": ({}, ["--max-chars", "1000000"]),
    "whole trees": ({"whole": True}, []),
    "batches": ({"batches": True}, []),
}


async def play(way, url, steps, peer):
    """Return the driver that has finished the task, and the text of its server's tools."""
    with TemporaryDirectory() as folder:
        if WAYS[way]:
            command = [sys.executable, "-m", "foreclick", "mcp", url, "--allow-writes", *WAYS[way][1]]
        else:
            command = [peer, "--headless", "--isolated", "--executable-path", shutil.which("chromium")]
            command += ["--no-sandbox"] * (os.geteuid() == 0)
        server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ), cwd=folder)
        async with Client(server) as client:
            driver = Ours(client, **WAYS[way][0]) if WAYS[way] else Theirs(client, folder)
            await driver.play(url, steps)
            tools = (await client.list_tools()).tools
            told = [(each.name, each.description, each.input_schema) for each in tools]
            return driver, (client.instructions or "") + json.dumps(told, ensure_ascii=False)


def share_of(ours, theirs):
    """The ratio of the sums, with a 95% interval from resampling the tasks."""
    random = Random(0)
    draws = [random.choices(range(len(ours)), k=len(ours)) for _ in range(10_000)]
    shares = sorted(sum(ours[at] for at in draw) / sum(theirs[at] for at in draw) for draw in draws)
    return f"{sum(ours) / sum(theirs):.1%} ({shares[250]:.1%} to {shares[-251]:.1%})"


def report(tasks, played, tools):
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER, model_max_length=10**9)

    def count(text):
        return len(tokenizer.encode(text, add_special_tokens=False))

    tokens = {way: [sum(map(count, each.said)) for each in drivers] for way, drivers in played.items()}
    print(f"{'Tokens in replies':26}" + "".join(f"{way:>16}" for way in tokens))
    for at, task in enumerate(tasks):
        print(f"{task:26}" + "".join(f"{each[at]:16,}" for each in tokens.values()))
    print(f"{'All':26}" + "".join(f"{sum(each):16,}" for each in tokens.values()))
    if {"Foreclick", "Playwright MCP"} <= played.keys():  # Our short lines leave most addresses out.
        bare = [sum(count(OWN_LINK.sub("", text)) for text in each.said) for each in played["Playwright MCP"]]
        share = share_of(tokens["Foreclick"], bare)
        print(f"With the site's own addresses taken out of Playwright MCP's: {share} of {sum(bare):,}")
    for way, drivers in played.items():
        counts = sum((each.counts for each in drivers), Counter())
        share = share_of(tokens[way], tokens["Playwright MCP"]) if "Playwright MCP" in tokens else ""
        chars = sum(len(text) for each in drivers for text in each.said)
        print(f"{way}: {share}, {chars:,} characters, {dict(counts)}, {count(tools[way]):,} tokens of tools")


async def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("peer", type=os.path.abspath, help="The program of @playwright/mcp.")
    parser.add_argument("--development", action="store_true", help="Play the five other tasks.")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--check", action="store_true", help="Play the steps, and count nothing.")
    parser.add_argument("--replies", type=Path, help="A file to write all replies to, as JSON.")
    given = parser.parse_args()
    tasks, played, tools = DEVELOPMENT if given.development else TASKS, {}, {}
    for way in given.ways:
        with foreclick.Arena() as arena:
            for task, steps in tasks.items():
                url = await asyncio.to_thread(arena.url, task.partition(".")[0])
                driver, tools[way] = await play(way, url, steps, given.peer)
                played.setdefault(way, []).append(driver)
                print(f"{way} finished {task}.", file=sys.stderr)
    if given.replies:
        said = {way: [each.said for each in drivers] for way, drivers in played.items()}
        given.replies.write_text(json.dumps(said), encoding="utf-8")
    if not given.check:
        report(tasks, played, tools)


if __name__ == "__main__":
    asyncio.run(main())
