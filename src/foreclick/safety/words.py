"""The one table of what words say about a control's effect.

English is covered in some depth. Deleting, paying, sending, saving and searching are known in a few more
languages. Words that end a session are in `sessions`.
"""

import re
from functools import lru_cache
from typing import Literal

from foreclick.core.cache import LINES, cached
from foreclick.core.text import split_camel_case, words

Sense = Literal[
    "destroys",  # Data is gone for good.
    "commits",  # It pays or orders, or cancels what was ordered.
    "sends",  # It reaches other people for good. As a link's name it is often a noun: "Merge requests".
    "at once",  # It needs no form to fill in, so even a link may do it.
    "reads",  # This is believed even of a form that is sent by POST.
    "moves on",  # This is not.
    "marks",  # As "at once", but as often a noun or a name: "Archive", "Star Wars".
    "saves",
    "begins",  # It ends in a change, and may only open the form for it.
    "agrees",  # It means whatever was asked.
    "unknown",
]

_COURTESY = r"(?:(?:yes|ok|please|confirm|permanently|bulk|mass|quick|save|review|i want to) (?:and )?)*"
_OF_A_SEARCH = r"(?! (?:\w+ )?(?:filters?|search|selection|sorting)\b)"
_SENSES: dict[Sense, str] = {
    "destroys": (
        rf"{_COURTESY}(?:(?:delete|destroy|erase|purge|wipe){_OF_A_SEARCH}|del$|revoke|terminate|uninstall"
        r"|(?:empty|clear) (?:\w+ )?(?:trash|bin|spam|history|logs?|data|inbox|messages)"
        r"|(?:close|deactivate|remove) (?:\w+ )?account|(?:drop|truncate) (?:table|database)"
        r"|(?:\w+ ){0,2}löschen|loeschen|supprimer|effacer|eliminar|borrar|elimina|excluir|apagar"
        r"|verwijder(?:en)?|usuń|radera|удалить|删 除|刪 除|削 除|삭제)"
    ),
    "commits": (
        rf"{_COURTESY}(?:cancel (?!(?:and|edit\w*|changes?|reply|search|filters?|selection|upload)\b)\w+"
        r"|(?:place|submit|complete|confirm|finish) (?:\w+ )?(?:order|purchase|payment|booking|bid)"
        r"|pay(?! (?:pal|and)\b)|buy(?! (?:and|it again|again)\b)|purchase$|(?:purchase|order|book) now"
        r"|reset (?:\w+ )?(?:token|key)|regenerate|resend"
        r"|(?:jetzt )?(?:kaufen|bezahlen)|\w+pflichtig bestellen|(?:\w+ )?(?:stornieren|kündigen)"
        r"|payer|acheter|annuler (?:\w+ )?commande|pagar|comprar|cancelar (?:\w+ )?pedido|acquista"
        r"|оплатить|купить|支 付|购 买|購 入)"
    ),
    "sends": (
        rf"{_COURTESY}(?:send|invite|merge|deploy|refund|donate|withdraw|transfer|reset (?:\w+ )?password"
        r"|(?:ab)?senden|envoyer|enviar|invia|verzenden|отправить|发 送|送 信)"
    ),
    "at once": (
        rf"remove{_OF_A_SEARCH}|discard|add to|mark (?:\w+ )?(?:as|read|unread|done|complete\w*|spam)"
        r"|un(?:subscribe|like|follow|star|watch|pin|lock|block|mute|favou?rite|bookmark|archive|publish"
        r"|ban|friend|link|assign|delete|approve)|opt out|(?:up|down)vote|approve|reject|enable|disable"
        r"|(?:de)?activate|restore|revert|roll ?back|move to (?:trash|bin|spam)|set as|notify me"
        r"|make (?:\w+ )?(?:default|active|inactive|admin|public|private)"
        r"|move to (?:\w+ ){0,6}(?:(?:wish)?list|folder|cart|basket)"
        r"|(?:empty|clear) (?:\w+ )?(?:cart|basket|bag|cache)"
        r"|(?:\w+ )?(?:entfernen|abbestellen)|retirer|(?:se )?désabonner|quitar|darse de baja|rimuovi"
    ),
    "reads": (
        r"search|find|filter|sort|look ?up|view|show|see|read|cancel$|back|previous|prev|expand|collapse"
        r"|preview|print|download|export|refresh|reload|zoom|help|browse|get directions|details|track"
        r"|calculate|convert|refine|(?:apply|update|add|remove|delete|clear|reset) (?:\w+ )?"
        r"(?:filters?|search|results|selection|sorting)"
        r"|suchen?|filtern|rechercher|filtrer|buscar|filtrar|cerca|pesquisar|zoeken|поиск|найти|搜 索|検 索"
    ),
    "moves on": (
        r"go(?! ahead)|next|open|close$|close (?:dialog|menu|window)|cancel|dismiss|no|hide|more|less|load"
        r"|toggle (?:\w+ )?(?:menu|navigation|nav|sidebar|theme|dropdown|mode|search|filters?|details)"
        r"|menu|edit|new|select|choose|copy|share|clear$|reset$|compare|page \d+|\d+$"
    ),
    "marks": (
        r"like|follow|subscribe|star|watch|pin|lock|block|mute|favou?rite|bookmark|archive|vote|mark|trash"
        r"|ban|flag|toggle|drop|del|rm|retire|kill|suspend|restart|reboot|clear|reset|publish|accept|decline"
        r"|deny|close|reopen|resolve|complete|leave|duplicate|promote|demote"
        r"|take$|claim$|hold$|unhold"
    ),
    "saves": r"save|commit changes|speichern|enregistrer|guardar|salvar?|opslaan|сохранить|保 存",
    "begins": (
        r"submit|create|add|update|apply|change|post|reply|comment|upload|import|rename|move|assign|attach"
        r"|register|sign ?(?:up|in)|log ?in|join|report|rate|set|schedule|book|reserve|order"
    ),
    "agrees": r"yes|ok|okay|confirm|continue|proceed|go ahead|i understand|i m sure|do it|done|finish",
}
_PATTERNS = {sense: re.compile(rf"(?:{pattern})\b") for sense, pattern in _SENSES.items()}
_SIGNS = dict.fromkeys("🗑✖✕✗❌", " remove ")
_SEARCH = re.compile(
    r"\b(?:search\w*|find|filters?|sort\w*|query|keywords?|look ?up|suche\w*|recherche\w*|buscar)\b"
)
_SEARCHING = re.compile(
    r"(?:search|find|filter|sort|look ?up|preview|(?:apply|update|show) (?:\w+ )?(?:filters?|results)"
    r"|suchen?|filtern|rechercher|filtrer|buscar|filtrar|cerca|pesquisar|zoeken|поиск|найти|搜 索|検 索)\b"
)
_TOPIC = re.compile(r"\b(?:polic(?:y|ies)|guides?|help|faqs?|terms|how|why|tips|tutorials?|instructions)\b")
_OBJECT = re.compile(
    r"\w+ (?:this|that|these|my|all|selected)\b|permanently |unsubscribe "
    r"|remove .* from (?:\w+ )?(?:cart|basket|bag|\w*list)$"
)
_DESTINATION = re.compile(r"(?:set|mark) as\b|(?:add|move) to .*(?:list|folder|cart|basket|favou?rites)$")
_QUOTED_OBJECT = re.compile(r"\s*\w+:? ?[\"“„«'‘]")  # noqa: RUF001
_NO_WAY_BACK = re.compile(
    r"\b(?:(?:cannot|can t|can not|not) be (?:undone|reversed|recovered)|irreversible|permanently|for good"
    r"|(?:sure|want|really|about) (?:\w+ ){0,4}(?:delete|erase|destroy)|confirm delet\w+|will be charged"
    r"|will be (?:deleted|erased|lost)|(?:will|to) (?:delete|erase|destroy) (?:all|every\w*))\b"
)
_ADDS = re.compile(
    r"(?:\w+ and )?(?:add(?! to (?:trash|bin|spam|archive))|create|new|write|send|ask|compose|subscribe|buy"
    r"|sign ?up|reserve|re ?order|check ?out|(?:submit|save|leave|start|open|file|place|post) (?:a )?"
    r"(?:new|comment|reply|review|answer|message|order|topic|issue)"
    r"|(?:\w+ )?(?:hinzufügen|erstellen)|neu|ajouter|créer|nouveau|añadir|agregar|crear|nuevo|adicionar)\b"
)
_ADDS_OR_NAMES = re.compile(r"(?:post|reply|comment|review|order|book|invite|register)\b")
_ALTERS = re.compile(
    r"\b(?:edit|update|change[sd]?|modify|rename|move|(?:re)?assign|replace|overwrite|put|patch|settings?"
    r"|preferences|profile|my account|bearbeiten|ändern|modifier|editar)\b|^(?:set|account|me)$|^set\b"
)
_REMOVES = re.compile(r"\b(?:remove|discard|trash|retire|drop|del|rm|entfernen|retirer|quitar|rimuovi)\b")
_VAGUE = re.compile(r"(?:(?:click|tap|press|go|use|follow|this|the) )*(?:here|link|this|now)?[\d ]*")
_WORDS_OF_A_COMMAND = 4
_LONGEST_LABEL = 200


@cached(LINES)
def plain(text: str) -> str:
    """Lower-case words with one space between them. "deleteNote" is two."""
    return " ".join(words(split_camel_case(text).translate(str.maketrans(_SIGNS))))


def sense_of(label: str) -> Sense:
    """Classify a label by how it begins: "Delete page" is a command, and "Pages to delete" is not."""
    return _match(label[:_LONGEST_LABEL])[0]


def verb_of(label: str) -> str:
    """The words that give the label its sense."""
    return _match(label[:_LONGEST_LABEL])[1]


def is_title(label: str) -> bool:
    """Whether it names a page about a thing, as "Refund policy" or "Delete key does nothing here" does."""
    said = plain(label[:_LONGEST_LABEL])
    if _OBJECT.match(said) or _DESTINATION.match(said) or _QUOTED_OBJECT.match(label):
        return False
    return len(said.split()) > _WORDS_OF_A_COMMAND or bool(_TOPIC.search(said))


def is_search(*labels: str) -> bool:
    return any(_SEARCH.search(plain(label)) for label in labels)


def only_searches(label: str) -> bool:
    """Whether it names a search, a filter or a preview and nothing else, which is believed even of a POST."""
    return bool(_SEARCHING.match(said := plain(label[:_LONGEST_LABEL]))) and " and " not in said


def is_adding(label: str, *, is_verb: bool = True) -> bool:
    """Whether it names a change that makes a new record. "Order" does so only where it `is_verb`."""
    said = plain(label[:_LONGEST_LABEL])
    return bool(_ADDS.match(said) or (is_verb and _ADDS_OR_NAMES.match(said)))


def is_altering(label: str) -> bool:
    """Whether it names a change to a record that exists."""
    return bool(_ALTERS.search(plain(label[:_LONGEST_LABEL])))


def is_removing(label: str) -> bool:
    """Whether it takes a record away, for good or not."""
    return sense_of(label) == "destroys" or bool(_REMOVES.search(plain(label[:_LONGEST_LABEL])))


def may_discard(label: str) -> bool:
    """Whether any of its words removes, archives or cancels something, wherever that word stands."""
    return any(word in ("archive", "cancel") or is_removing(word) for word in plain(label).split())


def is_vague(label: str) -> bool:
    """Whether it says nothing of what it leads to, as "Click here" and an icon do."""
    return sense_of(label) == "agrees" or bool(_VAGUE.fullmatch(plain(label[:_LONGEST_LABEL])))


def warns_of_no_way_back(text: str) -> bool:
    return bool(_NO_WAY_BACK.search(plain(text)))


@lru_cache(maxsize=4096)  # A site's pages have the same labels and steps again and again.
def _match(label: str) -> tuple[Sense, str]:
    said = plain(label)
    matches = ((sense, pattern.match(said)) for sense, pattern in _PATTERNS.items())
    return next(((sense, found[0]) for sense, found in matches if found), ("unknown", ""))
