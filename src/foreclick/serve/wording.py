"""What the words on a control, or in an address, say about its effect.

English is covered in some depth. Deleting, paying, sending, saving and searching are known in a few more
languages. Words that end a session are those that `explore` avoids.
"""

import re
from typing import Literal
from urllib.parse import unquote, urlsplit

from foreclick.core.text import words

# "at once" needs no form to fill in, so even a link may do it. "agrees" means whatever was asked.
# "reads" is believed even of a form that is sent by POST, and "moves on" is not.
Sense = Literal["final", "at once", "saves", "agrees", "reads", "moves on", "unknown"]

_COURTESY = r"(?:(?:yes|ok|please|confirm|permanently|bulk|mass|quick|save|review|i want to) (?:and )?)*"
_SENSES: dict[Sense, str] = {
    "final": (
        r"delete(?! (?:\w+ )?(?:filters?|search)\b)|destroy|erase|purge|wipe|revoke|terminate|refund"
        r"|empty (?:\w+ )?(?:trash|bin|spam)|(?:close|deactivate|remove) (?:\w+ )?account"
        r"|cancel (?:\w+ )?(?:order|subscription|booking|reservation|membership|plan)"
        r"|(?:place|submit|complete|confirm|finish) (?:\w+ )?(?:order|purchase|payment|booking|bid)"
        r"|pay|buy(?! (?:and|it again|again)\b)|purchase$|(?:purchase|order|book) now|donate|withdraw"
        r"|transfer|(?:re)?send|invite|merge|deploy|reset (?:\w+ )?(?:password|token|key)|regenerate"
        r"|(?:endgültig )?löschen|supprimer|eliminar|borrar|elimina|excluir|verwijderen|удалить|删 除|削 除"
        r"|(?:jetzt )?(?:kaufen|bezahlen)|\w+pflichtig bestellen|payer|acheter|pagar|comprar|оплатить|支 付"
        r"|(?:ab)?senden|envoyer|enviar|invia|verzenden|отправить|发 送|送 信"
    ),
    "at once": (
        r"add to|(?:un)?(?:like|follow|subscribe|star|watch|pin|lock|block|mute|favou?rite|bookmark|archive)"
        r"|(?:up|down)?vote|remove(?! (?:\w+ )?filters?\b)|mark|approve|reject|enable|disable|(?:de)?activate"
        r"|restore|revert|(?:move to )?trash|ban|make (?:\w+ )?(?:default|active|inactive)|set as|notify me"
    ),
    "reads": (
        r"search|find|filter|sort|look up|view|show|see|read|cancel$|back|previous|expand|collapse|preview"
        r"|print|download|export|refresh|reload|zoom|help|browse|get directions"
        r"|(?:apply|update|add|remove|delete) (?:\w+ )?(?:filters?|search|results)"
        r"|suchen?|rechercher|buscar|cerca|pesquisar|zoeken|поиск|найти|搜 索|検 索"
    ),
    "moves on": (
        r"go(?! ahead)|next|open|close$|close (?:dialog|menu)|cancel|dismiss|no|hide|more|less|load|toggle"
        r"|menu|edit|new|select|choose|copy|share|clear|reset|compare"
    ),
    "saves": (
        r"save|submit|create|add|update|apply|change|post|(?:un)?publish|reply|comment|upload|import|rename"
        r"|move|assign|attach|register|sign ?(?:up|in)|log ?in|join|leave|accept|decline|report|rate"
        r"|set|commit|reopen|close|resolve|schedule|book|reserve|order|duplicate"
        r"|speichern|enregistrer|guardar|salvar?|opslaan|сохранить|保 存"
    ),
    "agrees": r"yes|ok|okay|confirm|continue|proceed|go ahead|i understand|i m sure|do it|done|finish",
}
_PATTERNS = {
    sense: re.compile(rf"{_COURTESY if sense == 'final' else ''}(?:{pattern})\b")
    for sense, pattern in _SENSES.items()
}
_SEARCH = re.compile(r"\b(?:search\w*|find|filters?|query|keywords?|look up|suche\w*|recherche\w*|buscar)\b")
_NO_WAY_BACK = re.compile(
    r"\b(?:(?:cannot|can t|can not|not) be (?:undone|reversed|recovered)|irreversible|permanently"
    r"|(?:sure|want|really|about) (?:\w+ ){0,4}(?:delete|erase|destroy)|confirm delet\w+|will be charged)\b"
)
_DESTROYS = re.compile(r"\b(?:delete|destroy|erase|purge)\b")
_ACTS = re.compile(r"\b(?:remove|add to cart|(?:up|down)?vote|(?:un)?(?:like|follow|subscribe)|approve)\b")
_ASKS = re.compile(r"del|destroy|erase|purge|remove|confirm", re.IGNORECASE)
_TOKEN = re.compile(r"(?:^|&)[\w-]*(?:csrf|xsrf|nonce|token|sesskey|form_key|auth)[\w-]*=", re.IGNORECASE)
_LONGEST_LABEL = 200


def sense_of(label: str) -> Sense:
    """By how it begins: "Delete page" is a command, and "Pages to delete" is not."""
    said = _plain(label[:_LONGEST_LABEL])
    return next((sense for sense, pattern in _PATTERNS.items() if pattern.match(said)), "unknown")


def is_search(*labels: str) -> bool:
    return any(_SEARCH.search(_plain(label)) for label in labels)


def warns_of_no_way_back(text: str) -> bool:
    return bool(_NO_WAY_BACK.search(_plain(text)))


def address_sense(url: str) -> Sense:
    """By the last step of its path that is no number, and its `action`. A title's slug says nothing."""
    path, query = _parts(url)
    steps = [step for step in path.split("/") if any(map(str.isalpha, step))][-1:]
    steps += re.findall(r"(?:^|&)(?:action|do|op|cmd)=([^&]*)", query) + re.findall(r"add-to-cart", query)
    said = " ".join(_plain(step) for step in steps if len(words(step)) <= 3)
    return "final" if _DESTROYS.search(said) else "at once" if _ACTS.search(said) else "unknown"


def is_reaction(label: str, url: str) -> bool:
    """A link such as "Like" to /comment/like/30/create has nothing to ask first."""
    verb = _ACTS.match(_plain(label))
    return verb is not None and verb[0] != "remove" and verb[0] in words(url)


def hides_deletion(label: str, url: str) -> bool:
    """A "Delete" link to /labels/3 leads to no page that asks. A script turns it into the request itself."""
    return bool(_DESTROYS.match(_plain(label))) and not _ASKS.search(url)


def carries_token(url: str) -> bool:
    """Only a request that writes needs guarding against forgery."""
    return bool(_TOKEN.search(_parts(url)[1]))


def _parts(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", ""
    return unquote(parts.path), parts.query


def _plain(text: str) -> str:
    return " ".join(words(text))
