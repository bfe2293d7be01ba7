"""From rated facts to a prediction: which to state, which to hedge, and in what words.

Double quotes hold only what is expected on the next page. A sentence is either plain or hedged as a whole.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal

from foreclick.core.changes import within
from foreclick.core.types import Claim, Prediction
from foreclick.world_models.general.cues import Cue
from foreclick.world_models.general.facts import (
    Fact,
    FactKind,
    RatedFact,
    Rating,
    address_fact,
    parts_of,
    title_fact,
)

Tone = Literal["plain", "probably", "may"]

PLAIN, PROBABLY, MAY = 0.97, 0.6, 0.25  # The least chance for each tone.
_PLAIN_NEWS = 0.8  # For the surest new claim alone, since that is what a reader gains by.
_MOST_RISK = 0.25  # Of all plain claims together, since one false claim spoils a prediction.
# A phrase's worth is its chance of helping a judge, and this much more if it is surely true and new.
_WORTH_OF_NEWS, _WORTH_STATING = 0.3, 0.6
_LEAST_MATCH_OF_HERE, _MOST_DOUBT_OF_HERE = 0.5, 0.15  # For naming the present page as the next.
_SHARE_OF_THE_SUREST = 0.6
_SHORTEST_NAME = 3  # In bytes, so that one Chinese character is enough.
_MOST_GUESSES = 3  # Phrases that say nothing new, or only what many sites show.
_LEAST_CHANCE_OF_AN_ASIDE = 0.4  # An event, or a change to the data.
_PHRASES_CHARS, _LANDMARKS_CHARS, _MOST_CLAUSES = 260, 140, 10

_PLACE: tuple[FactKind, ...] = ("title", "address")
_TONES: tuple[Tone, ...] = ("plain", "probably", "may")
_VERBS: dict[str, tuple[str, str, str]] = {
    "is": ("is", "is probably", "may be"),
    "no longer show": ("no longer shows", "probably no longer shows", "may no longer show"),
}
_DONE = {"adds": "created", "updates": "saved", "deletes": "deleted"}


def put_in_words(rating: Rating) -> Prediction:
    writer = _Writer(rating)
    text, claims = writer.text(), tuple(writer.claims)
    confidence = round(sum(claim.probability for claim in claims) / len(claims), 3)
    flags = {each.fact.text: round(each.truth, 3) for each in rating.facts if each.fact.kind == "flag"}
    return Prediction(text, confidence, claims, rating.evidence, flags["writes"], min(flags.values()))


def _effects(rated: Sequence[RatedFact], cue: Cue) -> dict[str, RatedFact]:
    """The three effects, with chances that add up. Another page opens at least as surely as its address."""
    effects = {each.fact.text: each for each in rated if each.fact.kind == "effect"}
    addresses = (each for each in rated if each.fact.kind == "address")
    elsewhere = (e.truth for e in addresses if not cue.address.startswith(e.fact.text.rstrip("/…")))
    remains = effects["changes"].truth + effects["stays"].truth
    opens = max(effects["opens"].truth / (effects["opens"].truth + remains), *elsewhere, 0)
    return {
        name: each._replace(truth=opens if name == "opens" else (1 - opens) * each.truth / remains)
        for name, each in effects.items()
    }


def _worth(each: RatedFact) -> float:
    return each.match + _WORTH_OF_NEWS * each.truth * each.is_new


class _Writer:
    def __init__(self, rating: Rating) -> None:
        rated, cue, _, self._landmarks = rating
        self.claims: list[Claim] = []
        self._rated = {each.fact: each for each in rated}
        self._likely = sorted((each for each in rated if each.truth >= MAY), key=_worth, reverse=True)
        self._effects = _effects(rated, cue)
        self._here = title_fact(cue.title), address_fact(cue.address)
        self._is_pressed, self._is_link = cue.verb in ("click", "press"), cue.family == "click link"
        self._risk, self._has_news = 0.0, False

    def text(self) -> str:
        opens = self._effects["opens"].truth >= 0.5
        is_same = not opens and self._effects["stays"].truth > self._effects["changes"].truth
        place = self._leaving() if opens else self._staying(is_same)
        data, events = self._data(), self._events()  # First, so that they are not hedged for want of room.
        chosen = self._unchanged() if is_same else self._phrases()
        shown = self._shown(chosen)
        sentences = [*place, *events, *shown, *([] if opens or is_same else self._gone()), *data]
        is_known = events or is_same or any(each.is_new or _is_detailed(each.fact) for each in chosen)
        return " ".join(sentences if is_known else [*sentences, "The rest is unknown."])

    def _leaving(self) -> list[str]:
        tone = self._claim(self._effects["opens"], "It opens another page.")
        best = filter(None, map(self._fullest, _PLACE))
        tones = {e.fact: self._claim(e, _page_is(e.fact, "plain"), is_hedged=tone != "plain") for e in best}
        # The surer of the title and the address goes with the effect, and the other gets its own sentence.
        tone = max(tone, min(tones.values(), key=_TONES.index, default=tone), key=_TONES.index)
        joined = [fact for fact in tones if _TONES.index(tones[fact]) <= _TONES.index(tone)]
        opens = "Opens" if tone == "plain" else f"It {_verb('open', tone)}"
        others = (_page_is(fact, its_tone) for fact, its_tone in tones.items() if fact not in joined)
        return [f"{opens} {_where(joined) or 'another page'}.", *others]

    def _staying(self, is_same: bool) -> list[str]:
        """A page that stays keeps its title and address, so those are one claim with the effect."""
        opens, stays = self._effects["opens"], self._effects["stays"]
        here = [each for each in self._here if each in self._rated]
        if self._is_pressed and not is_same and opens.truth > 1 - PLAIN:
            # To name this page where another may open would point a reader to the wrong one.
            is_recalled = self._effects["changes"].source == "memory"
            telling = [e for e in here if is_recalled or self._rated[e].match >= _LEAST_MATCH_OF_HERE]
            here = telling if opens.truth < _MOST_DOUBT_OF_HERE else []
        where = _where(here) or "this page"
        if stays.truth >= PLAIN:
            self._claim(stays, "Nothing changes.")
            return [f"Nothing changes on {where}."]
        tone = self._claim(opens._replace(truth=1 - opens.truth), "It stays on this page.")
        first = f"Stays on {where}." if tone == "plain" else f"It {_verb('stay', tone)} on {where}."
        if not is_same:
            return [first]
        hedge = "Probably" if self._claim(stays, "Nothing changes.") == "probably" else "Perhaps"
        return [first, f"{hedge} nothing changes{' on the page' if self._asides('data') else ''}."]

    def _unchanged(self) -> list[RatedFact]:
        """The page's landmarks, which stay if nothing changes, and what may come if something does."""
        news = [each for each in self._phrases() if each.is_new]
        still = (Fact("shows", each) for each in within(self._landmarks, _LANDMARKS_CHARS))
        return [*(self._effects["stays"]._replace(fact=each) for each in still), *news]

    def _phrases(self) -> list[RatedFact]:
        """One phrase for each subject: nothing is both checked and unchecked."""
        room, chosen = _PHRASES_CHARS, list[RatedFact]()
        place, said = " ".join(claim.text.casefold() for claim in self.claims), ""
        # What says more of an element comes before its bare name, which is then left out.
        worthy = sorted(self._worth_stating("shows"), key=lambda each: not _is_detailed(each.fact))
        # What is surely new is worth saying even where the outcome is plain without it.
        news = [each for each in self._of_kind("shows") if each.is_new and each.truth >= _PLAIN_NEWS]
        for each in (*sorted(news, key=lambda each: -each.truth)[:1], *worthy, *news):
            text = each.fact.text.casefold()
            subject = text.split(' set to "')[0] if _is_detailed(each.fact) else text.strip('"')
            is_repeated = subject in said or (subject in place and not _is_detailed(each.fact))
            is_dull = (
                not _is_recalled_news(each) and sum(not _is_recalled_news(e) for e in chosen) >= _MOST_GUESSES
            )
            if not (is_repeated or is_dull or _is_empty(each.fact)) and len(text) < room:
                room, said = room - len(text) - 2, f"{said} {text}"
                chosen.append(each)
        return sorted(chosen, key=lambda each: list(self._rated).index(each.fact))

    def _shown(self, chosen: list[RatedFact]) -> list[str]:
        surest = sorted(chosen, key=lambda each: (not each.is_new, -each.truth))
        tones = {each: self._claim(each, f"It shows {each.fact.text}.") for each in surest}
        toned = _by_tone((tones[each], each.fact.text) for each in chosen)
        return [f"It {_verb('show', tone)} {', '.join(phrases)}." for tone, phrases in toned]

    def _gone(self) -> list[str]:
        gone = [
            each for each in self._of_kind("gone") if each.truth >= PROBABLY and "'" not in each.fact.text
        ]
        tones = (
            (each.fact.text, self._claim(each, f"It no longer shows '{each.fact.text}'."))
            for each in gone[:1]
        )
        return [f"It {_verb('no longer show', tone)} '{text}'." for text, tone in tones]

    def _events(self) -> list[str]:
        kinds = (self._rated[Fact("data", f"{verb} something")] for verb in _DONE)
        done = _DONE[max(kinds, key=lambda each: each.truth).fact.text.split()[0]]
        forms = {
            "dialog": ("A dialog {}.", "open"),
            "refused": ("The form {} refused.", "is"),
            "success": (f"A message {{}} that something was {done} successfully.", "say"),
        }
        sentences = []
        # A page's own content may read like a refusal or a success, so those are not said of plain links.
        may_send = not self._is_link or self._rated[Fact("flag", "writes")].truth >= MAY
        events = sorted(self._asides("event"), key=lambda each: -each.truth)
        replies = [each for each in events if each.fact.text != "dialog" and may_send]
        for each in (*(e for e in events if e.fact.text == "dialog"), *replies[:1]):
            form, verb = forms[each.fact.text]
            sentences.append(form.format(_verb(verb, self._claim(each, form.format(_verb(verb, "plain"))))))
        return sentences

    def _data(self) -> list[str]:
        """The most exact clause for each table. "Something" is for want of any, or for a deletion."""
        best: dict[tuple[str, str], RatedFact] = {}
        for each in sorted(self._asides("data"), key=_exactness, reverse=True):
            verb, _, what = each.fact.text.partition(" ")
            if what != "something" or not best or (verb == "deletes" and all(verb != e for e, _ in best)):
                best.setdefault((verb, what.partition(" (")[0].partition(" of ")[2]), each)
        gravest = sorted(best.values(), key=lambda each: not each.fact.text.startswith("deletes"))
        toned = [
            (self._claim(e, f"In the site's data it {e.fact.text}."), e.fact.text)
            for e in gravest[:_MOST_CLAUSES]
        ]
        sentences = []
        for tone, clauses in _by_tone(toned):
            said = [each.replace("s ", " ", 1) if tone == "may" else each for each in clauses]
            sentences.append(
                f"In the site's data it {'' if tone == 'plain' else f'{tone} '}{'; '.join(said)}."
            )
        return sentences + ["It may change more tables."] * (len(gravest) > _MOST_CLAUSES)

    def _of_kind(self, kind: FactKind) -> list[RatedFact]:
        return [each for each in self._likely if each.fact.kind == kind]

    def _fullest(self, kind: FactKind) -> RatedFact | None:
        """The longest title or address that is not much less likely than the surest."""
        found = [e for e in self._of_kind(kind) if e.fact not in self._here or _worth(e) >= _WORTH_STATING]
        least = _SHARE_OF_THE_SUREST * max((each.truth for each in found), default=0)
        return max((e for e in found if e.truth >= least), key=lambda e: len(e.fact.text), default=None)

    def _worth_stating(self, kind: FactKind) -> list[RatedFact]:
        return [each for each in self._of_kind(kind) if _worth(each) >= _WORTH_STATING]

    def _asides(self, kind: FactKind) -> list[RatedFact]:
        return [each for each in self._of_kind(kind) if each.truth >= _LEAST_CHANCE_OF_AN_ASIDE]

    def _claim(self, each: RatedFact, sentence: str, *, is_hedged: bool = False) -> Tone:
        self.claims.append(Claim(sentence, round(each.truth, 3), each.source))
        least = _PLAIN_NEWS if each.is_new and not self._has_news else PLAIN
        if not is_hedged and each.truth >= least and self._risk + 1 - each.truth <= _MOST_RISK:
            self._risk, self._has_news = self._risk + 1 - each.truth, self._has_news or each.is_new
            return "plain"
        return "probably" if each.truth >= PROBABLY else "may"


def _verb(verb: str, tone: Tone) -> str:
    return _VERBS.get(verb, (f"{verb}s", f"probably {verb}s", f"may {verb}"))[_TONES.index(tone)]


def _is_recalled_news(each: RatedFact) -> bool:
    return each.is_new and each.source == "memory"


def _is_empty(shown: Fact) -> bool:
    """Whether it tells a reader nothing, as "of" and `a button disabled` do."""
    name, value, states = parts_of(shown.text) or ("", "", "")
    return not value and len(name.encode()) < (1 if states else _SHORTEST_NAME)


def _is_detailed(shown: Fact) -> bool:
    return any((parts_of(shown.text) or ())[1:])


def _exactness(each: RatedFact) -> tuple[bool, bool, float]:
    what = each.fact.text.partition(" ")[2]
    return what != "something", what[0].isdecimal() and each.truth >= PROBABLY, each.truth


def _page_is(fact: Fact, tone: Tone) -> str:
    return f"The page {_verb('is', tone)} {'at ' * (fact.kind == 'address')}{_where([fact])}."


def _where(parts: Iterable[Fact]) -> str:
    found = dict(parts)
    title = f'"{found["title"]}"' if found.get("title") else ""
    return " at ".join(filter(None, (title, found.get("address"))))


def _by_tone(toned: Iterable[tuple[Tone, str]]) -> list[tuple[Tone, list[str]]]:
    ordered = sorted(toned, key=lambda each: _TONES.index(each[0]))
    return [(tone, [text for _, text in same]) for tone, same in groupby(ordered, key=lambda each: each[0])]
