"""What an app keeps secret in its rows and files is masked, and the rest of them is not."""

import pytest

from foreclick import Change, Changes
from foreclick.safety.masker import Masker

TOKEN = "9f86d081884c7d659a2feaa0c55ad015"
BCRYPT = "$2y$10$N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17lhWy"


def row(table="users", **cells):
    return Change(table=table, before=None, after=cells)


def file(text, path="conf/local.txt"):
    return Change(table="", file=path, before=None, after={"size": 1, "digest": TOKEN[::-1], "text": text})


@pytest.mark.parametrize(
    ("change", "secret"),
    [
        *(
            (row(**{name: "hunter"}), "hunter")
            for name in ("password", "hashed_password", "user_pass", "salt")
        ),
        *((row(**{name: "hunter"}), "hunter") for name in ("apiKey", "otp_secret", "password_repeat", "PWD")),
        (row(pin=4821), "4821"),
        (row(key=TOKEN), TOKEN),
        (row("sessions", id=TOKEN), TOKEN),
        (row("settings", name="smtp_password", value="hunter"), "hunter"),
        (row(data=BCRYPT), BCRYPT[10:]),
        (row(data=f"pbkdf2_sha256$600000$salty${TOKEN}="), TOKEN),
        (row(data='{"theme": "dark", "api_token": "hun\\"gry"}'), "gry"),
        (row(data='a:1:{s:8:"password";s:6:"hunter";}'), "hunter"),
        (row(note="mine is known-secret"), "known-secret"),
        (file(f"ann:{BCRYPT}:Ann:admin"), BCRYPT[10:]),
        (file("$conf['proxy']['pass'] = 'hunter';"), "hunter"),
        (file("define('DB_PASSWORD', 'hunter');"), "hunter"),
        (file("title: Home\nsecret_key: hunter two\n"), "two"),
        (file("<user><password>hunter</password></user>"), "hunter"),
        (file(TOKEN, "meta/_htcookiesalt"), TOKEN),
        (file(f"ann,Ann Lee,{TOKEN}\nbo,Bo Li,\n", "users.csv"), TOKEN),
        (file("hunter", "server.key"), TOKEN[::-1]),
        (file("", f"tmp/sess_{TOKEN}"), TOKEN),
    ],
)
def test_a_secret_is_masked_once_and_for_all(change, secret):
    masked = Masker(["known-secret"]).value(change)
    assert secret in repr(change) and secret not in repr(masked)
    assert Masker().value(masked) == masked


@pytest.mark.parametrize(
    "change",
    [
        row(name="Ann", password_changed_at="2025-03-05 10:00:00", must_change_password=1, token=None),
        row("settings", key="theme", value="dark", author="Ann Lee", passenger="Bo", keywords="a, b"),
        row(
            "tickets", title="Reset my password", code="SUMMER10", uuid="0b1c9e52-7d3a-4f6e-9a10-3c5d7e9f1a2b"
        ),
        file("Change your password often.\nKey: the map's legend", "pages/passwords.md"),
    ],
)
def test_what_is_no_secret_stays(change):
    assert Masker().value(change) == change


def test_a_changed_secret_is_still_a_changed_column_and_is_masked_before_it_is_cut():
    before, after = {"password": "one", "bio": ""}, {"password": "two", "bio": "x" * 990 + " known-secret"}
    [kept] = Changes.of([Change(table="users", before=before, after=after)], Masker(["known-secret"]).value)
    assert kept.columns == Masker().value(kept).columns == ("password", "bio")
    assert "known" not in repr(kept)


@pytest.mark.parametrize("piece", ["password=", "a=", "key: a ", 'token:"', "pass: [", "pbkdf2", "b>"])
def test_a_secret_is_found_after_a_long_text_that_is_full_of_settings(piece):
    assert "hunter" not in repr(
        Masker().value(file(f"{piece * 5000}\nsecret{'1' * 60}x=a\npassword = hunter"))
    )
