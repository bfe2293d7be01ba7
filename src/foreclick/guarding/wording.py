"""The words of a question for a person, and of a refusal for an agent."""

import re
from collections.abc import Sequence
from dataclasses import replace

from foreclick.core.text import clip, legible
from foreclick.core.types import Claim
from foreclick.guarding.rulings import REASONS, Answer
from foreclick.guarding.write import Write
from foreclick.previews.flags import FOR_GOOD_BY_CHANCE
from foreclick.safety.masker import is_masked

REFUSED = "Foreclick's guard refused"
WAITING = (
    "Foreclick's guard is holding this page's request until the user answers. Wait, and then look again. "
    "Do not repeat the action, and do not leave or close the page."
)
REPEATS = "You have already allowed this very request. A yes sends it again."

_OF_DATA = "In the site's data"
_LIKELY = 0.7
_MOST_CLAIMS, _MOST_WRITES, _MOST_FIELDS = 3, 4, 8
_LINE_CHARS = 200


def refusal_of(write: Write, answer: Answer) -> str:
    return f"{REFUSED} {write}, {REASONS[answer.by]}. It was not sent. Do not try another way: tell the user."


def loss_of(write: Write) -> str:
    return f"{REFUSED} {write}, as the page had given it up when the user said yes. Try again."


def gravest(writes: Sequence[Write]) -> Write:
    return max(writes, key=lambda each: each.preview.irreversible)


def headline(writes: Sequence[Write]) -> str:
    write = gravest(writes)
    subject = f'"{write.control}"' if write.control else "A request"
    if all(each.method == "GET" for each in writes):  # It may as well open a page that asks first.
        return f"{subject} may act at once{', and for good' * write.preview.irreversible}"
    preview = write.preview
    if preview.reason.startswith(FOR_GOOD_BY_CHANCE) and (preview.irreversible_probability or 0) < _LIKELY:
        return f"{subject} will send a change, perhaps for good"
    return f"{subject} {'cannot be undone' if write.preview.irreversible else 'will send a change'}"


def chief_claims(write: Write) -> list[Claim]:
    """Choose what is worth reading: what happens to the data, or else what this site has shown before."""
    claims = write.preview.claims
    of_data = [each for each in claims if each.text.startswith(_OF_DATA)]
    if exact := [each for each in of_data if "something" not in each.text]:
        return exact
    recalled = [each for each in claims if each.source == "memory" and re.search('["/]', each.text)]
    later = [replace(each, text=f"Afterwards: {each.text}") for each in recalled]
    return [each for each in (*of_data, *later) if each.probability >= _LIKELY][:_MOST_CLAIMS]


def expectations(write: Write) -> list[tuple[str, str]]:
    """Give what will happen, each with how sure that is. A guess at the next page would only take time."""
    preview = write.preview
    if claims := chief_claims(write):
        return [(each.text, f"{each.probability:.0%}") for each in claims]
    if preview.claims:
        if (chance := preview.writes_probability or 0) >= _LIKELY:
            return [("It changes the site's data, but it is not known which.", f"{chance:.0%}")]
        return [("What it changes is not known.", "")]
    return [(preview.prediction, "" if preview.confidence is None else f"{preview.confidence:.0%}")]


def evidence(write: Write) -> str:
    preview = write.preview
    return f"{preview.reason.removesuffix(preview.evidence).strip()} {preview.evidence}".strip()


def telling_fields(write: Write) -> dict[str, str]:
    """Put last what says nothing: an empty value, or a masked one."""
    return dict(sorted(write.fields.items(), key=lambda each: (not each[1], is_masked(each[1]))))


def describe_question(writes: Sequence[Write]) -> list[str]:
    """Write the question on one action's writes as plain lines, with no control characters."""
    first = gravest(writes)
    lines = [f"{headline(writes)}.", *[f"Beside: {first.near}"] * bool(first.near)]
    lines += [f"Just before, and with nothing sent for it yet: {first.earlier}"] * bool(first.earlier)
    lines += [f"On: {first.page}"] * bool(first.page)
    lines += [f"Expected: {text}{f' ({sure} sure)' * bool(sure)}" for text, sure in expectations(first)]
    lines = [*map(legible, lines), legible(f"Evidence: {evidence(first)}")]
    for write in sorted(writes, key=lambda each: each is not first)[:_MOST_WRITES]:
        fields = [f"{name} = {value}" for name, value in telling_fields(write).items()]
        lines.append(clip(legible(f"Sends: {write.method} {write.url}"), _LINE_CHARS))
        lines += [f"  {clip(legible(each), _LINE_CHARS)}" for each in fields[:_MOST_FIELDS]]
        lines += [f"  and {len(fields) - _MOST_FIELDS:,} more"] * (len(fields) > _MOST_FIELDS)
    return lines + [f"It sends {len(writes) - _MOST_WRITES:,} more."] * (len(writes) > _MOST_WRITES)
