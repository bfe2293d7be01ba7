"""Nothing that is made for sharing holds a secret or personal data, even from a store that kept secrets."""

import asyncio
import io
import json
import zipfile
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import foreclick
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import recorded_action
from foreclick.core.outputs import RECORD
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.types import Candidate, Context, Observation, Split, Step, Trajectory
from foreclick.rankers.preferences import Preference, mask_preferences
from foreclick.store import StoreFolder

EMAIL, PHONE, KEY = "annika.lund@example.com", "415-555-0132", "sk-Zx81Qm4TbV7nLp2Rw9Yc3Hd6"
CARD, CODE, PASSWORD = "4539148803436467", "73916", "Tr0ub4dor-horse"
PRIVATE = [EMAIL, "annika", PHONE, "4155550132", KEY, CARD, f"'{CODE}'", f"#39;{CODE}", PASSWORD]
EXPORTS = {
    "parquet": foreclick.export_parquet,
    "chat": foreclick.export_conversations,
    "openwebvoyager": lambda *paths, **options: foreclick.export_conversations(
        *paths, format="openwebvoyager", **options
    ),
    "viewer": foreclick.export_view,
}
MAIN_FILE = {
    "parquet": "data/train-00000-of-00001.parquet",
    "chat": "train.jsonl",
    "openwebvoyager": "train.jsonl",
    "viewer": "index.html",
}


def png(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


PLAIN_SHOT, PRIVATE_SHOT = png("white"), png("red")


def page(title, *lines, shot=None):
    body = "".join(f"\n\t[{at}] {line}" for at, line in enumerate(lines, 1))
    url = f"http://shop.test/{title.lower().split()[0]}"
    return Observation(f"RootWebArea {title!r}, url={url!r}{body}", url, screenshot=shot)


def walk(goal, *moves):
    steps = (Step(at, seen, recorded_action(action)) for at, (seen, action) in enumerate(moves))
    return Trajectory(goal[:4], "shop", goal, tuple(steps), 1.0)


def trajectories():
    home = page("Home", "link 'Account'", "link 'Pay'", "link 'Help'", shot=PLAIN_SHOT)
    facts = f"StaticText {EMAIL!r}", f"StaticText 'Phone: {PHONE}'", f"StaticText {KEY!r}"
    account = page("Account", *facts, f"link 'Card', url='/cards/{CARD}'", shot=PRIVATE_SHOT)

    def form(card="", code=""):
        return page("Pay", f"textbox 'Card number' value={card!r}", f"textbox 'CVC' value={code!r}")

    for word in ("now", "today", "soon"):
        yield walk(f"Find {EMAIL} on my account {word}", (home, "click('1')"), (account, f"stop('{PHONE}')"))
        yield walk(f"Open the help {word}", (home, "click('3')"), (page("Help"), "stop('Opened')"))
        yield walk(
            f"Pay {word} with the password {PASSWORD}",
            (home, "click('2')"),
            (form(), f"fill('1', '{CARD}')"),
            (form(CARD), f"fill('2', '{CODE}')"),
            (form(CARD, CODE), "stop('Paid')"),
        )


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """As an earlier release wrote it, with the secrets in it."""
    folder = tmp_path_factory.mktemp("store")
    with (
        patch("foreclick.store.store.mask_trajectory", lambda each: each),
        StoreFolder(folder, create=True) as new,
    ):
        new.add(trajectories())
        assert all(each in repr(list(new.trajectories())) for each in (CARD, PASSWORD, KEY))
    foreclick.bench_match(folder, "rules", judges=["lexical"], split=Split("all"))
    return folder


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def text_of(folder):
    def unpacked(file, content):
        if file.suffix == ".parquet":
            return str(pq.read_table(file).to_pylist())
        if file.suffix == ".npz":
            archive = zipfile.ZipFile(file)
            content = b"".join(map(archive.read, archive.namelist()))
        return content.decode(errors="replace")

    return "\n".join(unpacked(*each) for each in files_of(folder).items())


def leaks(folder):
    text = text_of(folder)
    return [each for each in PRIVATE if each in text]


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_is_masked_unless_raw_data_is_asked_for(store, tmp_path, kind):
    assert not EXPORTS[kind](store, tmp_path, mask=False).masked
    assert {EMAIL, PHONE, KEY, CARD, PASSWORD} <= set(leaks(tmp_path))
    assert (PRIVATE_SHOT in files_of(tmp_path).values()) == (kind != "parquet")

    assert EXPORTS[kind](store, tmp_path).masked
    assert leaks(tmp_path) == []
    assert "[email-1]" in text_of(tmp_path)
    assert "Open the help" in text_of(tmp_path)
    assert PRIVATE_SHOT not in files_of(tmp_path).values()
    assert (PLAIN_SHOT in files_of(tmp_path).values()) == (kind != "parquet")


@pytest.mark.parametrize(
    ("masked", "raw"), [(kind, kind) for kind in EXPORTS] + [("parquet", "chat"), ("chat", "parquet")]
)
def test_raw_data_never_joins_a_masked_export(store, tmp_path, masked, raw):
    EXPORTS[masked](store, tmp_path)
    before = files_of(tmp_path)
    with pytest.raises(ForeclickError, match=r"is masked.*another folder"):
        EXPORTS[raw](store, tmp_path, mask=False)
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("kind", EXPORTS)
def test_a_logins_value_that_an_older_store_kept_is_masked(tmp_path, kind):
    value, login = "b7Qk2mXw9ZpL4nVc", tmp_path / "login.json"
    login.write_text(json.dumps({"cookies": [{"name": "id", "value": value, "domain": "shop.test"}]}))
    goal, seen = f"Write to {EMAIL}", page("Home", f"link 'Feed', url='/feed/{value}'")
    checks = [{"kind": "exact", "value": EMAIL}]
    task = Task(id="mail", goal=goal, start=["http://shop.test/"], login=str(login), checks=checks)
    with StoreFolder(tmp_path / "S", create=True) as store:
        ended = Evidence(answer=f"Sent to {EMAIL}"), Grade(failures=(f"It is not {EMAIL}.",))
        store.add_episode(walk(goal, (seen, "stop('Sent')")), "mine", 0, task, *ended)
        assert value in store.trajectory(1).steps[0].observation.tree
    EXPORTS[kind](tmp_path / "S", tmp_path / "out")
    assert value not in text_of(tmp_path / "out")
    assert leaks(tmp_path / "out") == []


def test_a_report_replaces_only_an_earlier_report(store, tmp_path):
    def measure(report):
        foreclick.bench_match(store, "rules", judges=["lexical"], split=Split("all"), report=report)

    measure(report := tmp_path / "report.html")
    (tmp_path / ".report.html.foreclick").unlink()
    measure(report)
    report.write_text(report.read_text().replace("<h1>", "<h1>Our "))
    for file in (report, store / "store.sqlite"):
        before = file.read_bytes()
        with pytest.raises(ForeclickError, match=f"{file.name} .*is not replaced"):
            measure(file)
        assert file.read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        lambda folder: foreclick.run_demo("no-such-data", folder),
        lambda folder: foreclick.blind_comparison("no-mirror", "nor-this", folder / "report.html"),
    ],
    ids=["demo", "blind"],
)
def test_a_page_of_the_users_is_refused_before_any_work(tmp_path, command):
    (tmp_path / "report.html").write_text("Mine")
    with pytest.raises(ForeclickError, match=r"report\.html exists"):
        command(tmp_path)
    assert files_of(tmp_path) == {tmp_path / "report.html": b"Mine"}


def test_a_masked_export_names_a_raw_one_beside_it(store, tmp_path, caplog):
    foreclick.export_parquet(store, tmp_path, mask=False)
    foreclick.export_conversations(store, tmp_path)
    assert ".parquet, from another export, is not masked" in caplog.text


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_replaces_its_own_files_alone_and_only_while_they_are_unedited(store, tmp_path, kind):
    EXPORTS[kind](store, tmp_path)
    for name in ("notes.txt", "pages/mine.html", "images/mine.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Mine")
    before = files_of(tmp_path)
    EXPORTS[kind](store, tmp_path)
    assert files_of(tmp_path) == before

    with (tmp_path / MAIN_FILE[kind]).open("a") as file:
        file.write("\n")
    before = files_of(tmp_path)
    with pytest.raises(ForeclickError, match=f"{MAIN_FILE[kind]} has been edited"):
        EXPORTS[kind](store, tmp_path)
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("kind", ["parquet", "chat", "openwebvoyager"])
def test_an_export_from_before_records_is_replaced(store, tmp_path, kind):
    EXPORTS[kind](store, tmp_path, mask=False)
    (tmp_path / RECORD).unlink()
    EXPORTS[kind](store, tmp_path)
    assert leaks(tmp_path) == []
    assert PRIVATE_SHOT not in files_of(tmp_path).values()


@pytest.mark.parametrize("row", ["Mine", "[1]", json.dumps({"id": "a", "images": [], "conversations": []})])
def test_a_users_own_conversations_stay(store, tmp_path, row):
    (tmp_path / "train.jsonl").write_text(f"{row}\n")
    with pytest.raises(ForeclickError, match=r"train\.jsonl exists"):
        foreclick.export_conversations(store, tmp_path)
    assert files_of(tmp_path) == {tmp_path / "train.jsonl": f"{row}\n".encode()}


TRAINERS = {
    "foreclick.json": lambda store, out: foreclick.train_world(store, out, split=Split("all")),
    "policy.json": foreclick.train_policy,
    "ranker.json": lambda store, out: foreclick.train_ranker(store, out, split="all"),
}


@pytest.mark.parametrize("card", TRAINERS)
def test_a_models_folder_holds_nothing_private_and_replaces_only_itself(store, tmp_path, card):
    TRAINERS[card](store, tmp_path)
    assert leaks(tmp_path) == []
    (tmp_path / RECORD).unlink()
    TRAINERS[card](store, tmp_path)

    (file := tmp_path / card).write_text(file.read_text() + "\n")
    before = files_of(tmp_path)
    with pytest.raises(ForeclickError, match=f"{card} has been edited"):
        TRAINERS[card](store, tmp_path)
    assert files_of(tmp_path) == before


def test_a_ranker_learns_from_masked_preferences():
    paying = list(trajectories())[2]
    context = replace(paying.context(2), goal=f"{paying.goal} for {EMAIL}")
    chosen, rejected = Candidate(paying.steps[2].action), Candidate(recorded_action("go_back()"))
    [masked] = mask_preferences([Preference("shop", context, chosen, (rejected,))])
    assert [each for each in PRIVATE if each in repr((masked, masked.context.past))] == []
    assert masked.rejected == (rejected,)


def team(folder, me, people):
    """A list of people. Each one's link opens a page with their address for a title, and the user's own."""
    listing = page("Team", f"StaticText 'Signed in as {me}'", *(f"link {each!r}" for each in people))
    with StoreFolder(folder, create=True) as store:
        for at, person in enumerate(people, 2):
            profile = page(f"Profile of {person}", f"heading 'Message from {me}'")
            store.add([walk(f"Open {at}", (listing, f"click('{at}')"), (profile, "stop('Done')"))])
    return listing


def test_a_masked_world_model_predicts_with_the_values_of_the_page_that_it_is_shown(tmp_path):
    team(tmp_path / "S", EMAIL, ["bo@example.com", "cy@example.com", "di@example.com"])
    foreclick.train_world(tmp_path / "S", tmp_path / "M", split=Split("all"))
    assert "example.com" not in text_of(tmp_path / "M")
    listing = team(tmp_path / "other", "me@new.test", ["ed@new.test", "flo@new.test"])
    model = foreclick.load_world_model(tmp_path / "M")
    said = asyncio.run(model.predict(Context("", (), listing), recorded_action("click('3')"))).text
    assert "Profile of flo@new.test" in said
    assert "Message from me@new.test" in said


def test_a_world_models_hashes_cannot_confirm_a_guess(tmp_path):
    def signatures(name):
        team(tmp_path / name, f"{name}@example.com", [f"{name}{at}@example.com" for at in range(3)])
        foreclick.train_world(tmp_path / name, out := tmp_path / f"{name}-model", split=Split("all"))
        return sorted(np.load(next(out.glob("*.npz")))["signatures"].tolist())

    assert signatures("ann") == signatures("bob")
