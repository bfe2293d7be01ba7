"""The contract's workflows, one after another, with words that the builder never saw."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from foreclick.mirror.contract import ExpectedPage, Workflow, texts_and_values
from foreclick.mirror.markers import MARKER
from foreclick.mirror.verdicts import VerifierCheck
from foreclick.mirror.verify.client import Fetched, MirrorClient
from foreclick.mirror.verify.reads import mark_failed
from foreclick.sites.mirror.addresses import path_of
from foreclick.sites.mirror.documents import links_in, tree_of


def check_workflows(workflows: Sequence[Workflow], client: MirrorClient) -> Iterator[VerifierCheck]:
    chance, runner = Random(), _WorkflowRunner(client)
    # They sort last, as the source's did.
    words: dict[str, str] = defaultdict(
        lambda: "zy" + "".join(chance.choice("chjlswy") + chance.choice("eo") for _ in range(3))
    )

    def fresh(found: re.Match[str]) -> str:
        word = words[found[0].lower()]
        return word.capitalize() if found[0][0].isupper() else word

    for each in workflows:
        workflow = Workflow.model_validate_json(MARKER.sub(fresh, each.model_dump_json()))
        check = VerifierCheck(kind="workflow", name=workflow.name, evidence=workflow.evidence)
        yield mark_failed(check, problem) if (problem := runner.run(workflow)) else check


class _WorkflowRunner:
    """Runs workflows. A new record's id may differ from the source's, so it is found by its new link."""

    def __init__(self, client: MirrorClient) -> None:
        self._client = client
        self._twins: dict[str, str] = {}

    def run(self, workflow: Workflow) -> str:
        """Return what went wrong, or nothing."""
        client, (page, action) = self._client, map(self._twin, (workflow.page, workflow.action))
        if not client.get(page).is_captured:
            return f"The form's page, {page}, is not captured."
        earlier = [self._twin(each.address) for each in workflow.outcomes if not each.is_new]
        known = {link for each in earlier if each for link in _links(each, client.get(each))}
        if not (
            got := client.send(workflow.method, action, workflow.fields, workflow.encoding, page)
        ).is_captured:
            return "The submission is not captured."
        location = got.reply.leads_to
        if _without_ids(path_of(location)) != _without_ids(path_of(workflow.location)):
            return f"It leads to {location or 'no page'}, and the source to {workflow.location or 'no page'}."
        landing = client.follow(location) if location else got
        appeared = [path_of(location)]
        problems = list[str]()
        for outcome in workflow.outcomes:
            if outcome.is_new:
                alike = (each for each in appeared if _without_ids(each) == _without_ids(outcome.address))
                parts = set(outcome.address.split("/"))
                self._twins[outcome.address] = max(
                    alike, key=lambda e: len(parts.intersection(e.split("/"))), default=outcome.address
                )
            address = self._twin(outcome.address)
            seen = client.follow(address) if address else landing
            appeared += [each for each in _links(address or location, seen) if each not in known] * (
                bool(address) or not known
            )
            problems += filter(None, [_unmet(outcome, seen)])
        return (
            f"{len(problems)} of {len(workflow.outcomes)} outcomes differ. {problems[0]}" if problems else ""
        )

    def _twin(self, address: str) -> str:
        """Also of what lies under a known address."""
        stems = {each: each.rstrip("/") for each in self._twins}
        above = [e for e, s in stems.items() if address == e or address.startswith((f"{s}/", f"{s}?"))]
        return address.replace(own := max(above, key=len), self._twins[own], 1) if above else address


def _links(address: str, got: Fetched) -> list[str]:
    return [to for to, _ in links_in(tree_of(got.reply), address or "/")] if got.reply.is_page else []


def _without_ids(address: str) -> str:
    return re.sub(r"(?<=/)(?:(?=[a-z]*\d)[a-z0-9]{6,}|[a-z]{6}\d*)(?=/)|\d+", "#", address)


def _unmet(outcome: ExpectedPage, got: Fetched) -> str:
    where = outcome.address or "The next page"
    if not got.is_captured and outcome.status != 404:
        return f"{where} is not captured."
    if got.reply.status != outcome.status:
        return f"{where} answers {got.reply.status}, not {outcome.status}."
    said = " ".join(texts_and_values(got.reply)).lower()
    if MARKER.search(said):
        return f"{where} shows a word that was typed at the source."
    if lacking := [each for each in outcome.shows if each.lower() not in said]:
        return f"{where} does not show {lacking[0]!r}."
    left = [each for each in outcome.hides if each.lower() in said]
    return f"{where} still shows {left[0]!r}." if left else ""
