"""The English in which claims are found. A form reads the same with a hedge, such as "may", or without."""

import re

from foreclick.core.page_facts import STATES


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b", re.IGNORECASE)


HEDGE = _words("may|might|perhaps|probably|likely")
CONDITION = _words(r"if|unless|whether|either|or|could|possibly|such as|like|e\.g|example")
# What may stand before a verb or after "is", and changes nothing in what is claimed.
WILL = r"(?: (?:will|may|might|perhaps|probably|(?:(?:is|are) )?(?:most |very )?likely(?: to)?)\b){0,3}+"
BRACKETED = r"\((?:[^()\n]|\([^()\n]{0,200}+\)){0,1000}+\)"

# A page's text may have quotation marks of its own, and may have been cut short between them.
_QUOTED = (
    r'(?<!\w)"(?:[^"\n]|(?<=[ (])"\w[^"\n]{0,200}+(?:(?<=…)|(?<!…)")){0,400}?"(?!\w)'
    r"|“(?:[^“”\n]|“[^“”\n]{0,200}+”){0,400}+”"
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}+'(?!\w)"
)
_STATE = rf"(?:{'|'.join(STATES)})\b"
_NOUN = r"(?: (?:check ?box|radio(?: button)?|button|box|field|input|option|menu|tab|dropdown|switch))?"
_IS = rf"{WILL}(?: (?:is|are|be|becomes?|gets?|stays?|remains?))?{WILL}(?: (?:now|still))?"
_HOLDS = r"(?:shows?|reads?|contains?|holds?|ha(?:s|ve)(?: the value)?|changes? to|is|becomes?|=)"
_DATA = r"the site['\u2019]s data"
# The parts that may hold any text. Names of tables and files are not quoted, so their sentence is one item.
ITEM = re.compile(
    rf"(?:(?P<quoted>{_QUOTED})|\ba (?P<role>\w+)(?= set to [\"“]| {_STATE}(?:[,.]|$| {_STATE})))"
    rf"(?:{_NOUN}(?:{_IS} (?P<set>set to)|{WILL}(?: now| still)? {_HOLDS}(?: now)?) (?P<value>{_QUOTED})"
    rf"|{_NOUN}{_IS}(?P<states>(?: {_STATE})++))?"
    r"|(?<![^\s(])(?P<address>(?:https?://|/(?=\S)|(?<=at )/)(?:\S*(?:\.\.\.|\([^\s()]*+\)|[^\s.,;)]))?)"
    rf"|\b[Ii]n {_DATA},? it(?P<data>(?:{BRACKETED}|[^.\n\"“]|\.(?=\S))++)"
)
ANY_TEXT = re.compile(f"{_QUOTED}|{BRACKETED}")

# The rest read an outline, in which each item has become one mark.
MARK = "\0"
SENTENCE = re.compile(r"(?:e\.g\.|\.(?=\d)|[^.!?\n])+")
STATEMENT = re.compile(r"[^;]+")
LIST = re.compile(r"\0(?:(?:,? and |, ?| )\0)*+")
CLAUSE_END = re.compile(r",|\b(?:and|but|while|so|then)\b")
NEGATED = _words(
    r"no|not|never|nothing|none|neither|nor|without|cannot|\w+n['\u2019]t|fails?|stops?|ceases?|unlikely"
)
DOUBTFUL = _words(
    r"(?:disappear|vanish|remov|delet|hid|clos|dismiss|clear|replac|drop(?!-?down)|fad|los|leav|miss)\w*"
    r"|gone|away|absent|empty|instead|rather|except|from|was|were|had|before|previous\w*|former\w*|old"
    rf"|(?:click|press|typ|hover|choos)\w*|enabled|(?:un|de)selected|focused|active|highlighted|{_STATE}"
)
SHOWS = _words(
    r"(?<!that )(?<!which )(?:shows?|displays?|lists?|contains?|includes?|reads?|says?|has|have|opens?|loads?"
    r"|reveals?|sees?|appears?|(?:go|goes|leads?|navigates?|redirects?|changes?|updates?|taken) to)"
    rf"|there{WILL} (?:is|are|be)|(?:is|are|be|becomes?){WILL}(?: now| still| at)?(?= \0)"
    r"|(?:stays?|remains?) on"
)
IS_SHOWN = re.compile(
    rf"(?: \w+){{0,2}}?{WILL} (?:(?P<new>appears?|(?:is|are|be){WILL} added)|opens?|loads?|remains?|stays?"
    rf"|(?:is|are|be|becomes?){WILL}(?: now| still)? (?:shown|displayed|visible|listed))\b"
)
LACKS = re.compile(
    r"(?:no longer|not|n['\u2019]t) (?:shows?|displays?|lists?|contains?|has|have|says?)(?: the)?(?: \w+)? $"
)
IS_GONE = re.compile(
    rf"(?: (?!not|never|no|cannot|unlikely)\w+){{0,2}}?{WILL} "
    rf"(?:disappears?|vanish(?:es)?|go(?:es)? away|(?:is|are|be){WILL} (?:removed|gone|hidden)"
    rf"|(?:(?:is|are){WILL} (?:no longer|not)|(?:no longer|not) be) (?:shown|displayed|visible|there))"
    r"(?: from the page)?\s*$"
)
FIELD = _words("field|input|textbox|searchbox")

_START = r"\s*+(?:(?:perhaps|probably|(?:most )?likely|may|might|will),? ){0,2}+"
_IT = rf"(?:(?:it|this|the (?:page|click|action)){WILL} )?"
_PLACE = r"(?:\0(?: at \0)?|(?:this|another|the|a new|the same) page)"
EFFECT = re.compile(
    rf"{_START}(?:{_IT}(?:(?P<opens>opens?)|(?P<stays>stays?) on)(?: (?P<place>{_PLACE}))?"
    r"(?:, (?P<changes>which changes))?"
    rf"|(?P<same>nothing{WILL} (?:changes?|happens?))(?: on {_PLACE})?"
    rf"|(?:it|the page){WILL} (?:(?P<it_changes>changes?)"
    r"|(?P<it_is_same>(?:does )?not change|(?:stays?|remains?) (?:the same|unchanged)))"
    rf"|the (?:next |new )?page{WILL} (?:is|be){WILL}(?: at)? \0(?: at \0)?)\s*",
    re.IGNORECASE,
)
_DIALOG = r"an? (?:\w+ )?dialog(?: box)?"
EVENT = re.compile(
    rf"{_START}(?:(?P<dialog>{_DIALOG}{WILL} (?:opens?|appears?)|{_IT}opens? {_DIALOG})"
    rf"|(?P<refusal>the form{WILL} (?:is|be){WILL} (?:refused|rejected))"
    rf"|(?P<success>a message{WILL} (?:says?|confirms?) [a-z ]*success\w*)"
    rf"|{_IT}(?P<no_write>leaves? {_DATA} (?:as it is|unchanged)))\b",
    re.IGNORECASE,
)
