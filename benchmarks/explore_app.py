"""Explore a real app, train a world model on what was found, and measure it.

Datasette serves a generated lending library on loopback. Writes are not allowed, and every request's method
is logged on its way into the app. Needs `pip install ".[bench]"`.
"""

import argparse
import logging
import random
import socket
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import foreclick
from foreclick.evaluation.matching.tables import print_match

READS = {"GET", "HEAD", "OPTIONS"}
NAMES = "Ada Boris Chen Dara Emeka Farah Goran Hana Ivo Jun Kofi Lena".split()  # noqa: SIM905
SURNAMES = "Abbot Brandt Costa Dunn Eze Falk Gill Haas Iqbal Joyce".split()  # noqa: SIM905
MOODS = "Silent Amber Northern Hollow Patient Broken Distant Golden".split()  # noqa: SIM905
THINGS = "Harbour Orchard Engine Winter Lantern River Archive Garden Bridge".split()  # noqa: SIM905
GENRES = ["history", "poetry", "science", "travel", "crime"]
TOWNS = ["Ashford", "Brill", "Corby", "Deal"]
SCHEMA = """
CREATE TABLE authors (id INTEGER PRIMARY KEY, name TEXT, born INTEGER);
CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, author INTEGER REFERENCES authors (id), genre TEXT);
CREATE TABLE members (id INTEGER PRIMARY KEY, name TEXT, town TEXT);
CREATE TABLE loans (
    id INTEGER PRIMARY KEY,
    book INTEGER REFERENCES books (id),
    member INTEGER REFERENCES members (id),
    due TEXT
);
CREATE TABLE suggestions (id INTEGER PRIMARY KEY, title TEXT, name TEXT);
"""
# A form that anyone may post, so that there is a write to hold back.
SUGGEST = {"sql": "INSERT INTO suggestions (title, name) VALUES (:title, :name)", "write": True}
METADATA = {
    "title": "Lending library",
    "databases": {"library": {"queries": {"suggest": SUGGEST | {"title": "Suggest a book"}}}},
}


def make_library(file: Path) -> None:
    chance = random.Random(0)
    people = chance.sample([f"{name} {surname}" for name in NAMES for surname in SURNAMES], 45)
    titles = chance.sample([f"The {mood} {thing}" for mood in MOODS for thing in THINGS], 60)
    rows = {
        "authors": [(name, chance.randrange(1900, 1990)) for name in people[:15]],
        "books": [(title, chance.randint(1, 15), chance.choice(GENRES)) for title in titles],
        "members": [(name, chance.choice(TOWNS)) for name in people[15:]],
        "loans": [
            (chance.randint(1, 60), chance.randint(1, 30), f"2024-03-{chance.randint(10, 16)}")
            for _ in range(80)
        ],
    }
    with closing(sqlite3.connect(file)) as db, db:
        db.executescript(SCHEMA)
        for table, values in rows.items():
            db.executemany(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values[0])})", values)


@contextmanager
def serving(database: Path, methods: Counter[str]) -> Iterator[str]:
    try:
        import uvicorn
        from datasette.app import Datasette
    except ModuleNotFoundError as error:
        sys.exit(f'This needs {error.name}. Run pip install ".[bench]".')
    # Datasette's default limits on time would drop parts of a page on a busy machine.
    limits = dict.fromkeys(
        ("sql_time_limit_ms", "facet_time_limit_ms", "facet_suggest_time_limit_ms"), 10_000
    )
    app = Datasette([str(database)], metadata=METADATA, settings={"default_page_size": 10, **limits}).app()

    async def logged(scope, receive, send):
        if scope["type"] != "lifespan":
            methods[scope.get("method", scope["type"])] += 1
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(logged, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def measure(folder: Path, options: dict[str, int]) -> None:
    database, store, model = folder / "library.db", folder / "store", folder / "memory"
    make_library(database)
    methods: Counter[str] = Counter()
    with serving(database, methods) as url:
        began = time.monotonic()
        report = foreclick.explore(url, store, rate=1000, **options)
    print(f"Explored in {time.monotonic() - began:.0f} s.")
    for name, value in asdict(report).items():
        print(f"  {name}: {value}")
    print(f"The app received: {dict(methods)}", flush=True)
    if methods.keys() - READS:
        sys.exit("The app received a request that could write.")
    trained = foreclick.train_world(store, model)
    print(f"Trained on {trained.states} states.")
    print_match(foreclick.bench_match(store, model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=argparse.SUPPRESS, help="default: explore's own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the store and the model")
    options = vars(parser.parse_args())
    logging.basicConfig(format="%(message)s")
    if out := options.pop("out"):
        if out.exists():
            parser.error(f"{out} exists. Name a new folder.")
        out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        measure(out or Path(scratch), options)


if __name__ == "__main__":
    main()
