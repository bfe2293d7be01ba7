"""Staying signed in: which controls end a session, what a page looks like without one, and what is secret."""

import re
from urllib.parse import quote, unquote

from foreclick.browser.login import Login
from foreclick.core.passwords import PASSWORD_LABEL
from foreclick.core.tree import Tree

_SIGN_OUT = re.compile(
    r"(?<![a-z])(?:log|sign)[\W_]?(?:me[\W_])?(?:out|off)(?![a-z])"
    r"|(?:end|close|destroy|terminate)[\W_]session|sessions?[\W_](?:end|destroy|delete)\b|switch[\W_]user"
    r"|abmeld|auslogg|d[eé]connex|d[eé]connect|cerrar[\W_](?:la[\W_])?sesi[oó]n|desconect|disconnett"
    r"|(?:terminar|encerrar)[\W_]sess[aã]o|(?:^|/)(?:salir|sair|esci|exit|quit)/?$|uitlog|afmeld|wyloguj"
    r"|logga?[\W_]u[td]\b|log[\W_]ud\b|kirjaudu[\W_]ulos|odhl[aá]s|kijelentkez|deconect|çıkış|oturumu[\W_]kapat"  # noqa: RUF001
    r"|đăng xuất|\bkeluar\b|выйти|выход|вийти|αποσύνδεση|退出|登出|注销|ログアウト|サインアウト|로그아웃"
    r"|تسجيل الخروج|התנתק|लॉग आउट|ออกจากระบบ",
    re.IGNORECASE,
)
_SIGN_IN = re.compile(
    r"\W*(?:(?:log|sign)[\W_]?(?:in|on)(?:\W+(?:or|with|to|again|register)\b.*)?|anmelden|einloggen"
    r"|(?:se )?connecter|connexion|iniciar sesi[oó]n|entrar|accedi|inloggen|zaloguj(?: się)?|logga? inn?"
    r"|войти|вход|登录|登入|ログイン|로그인)\W*",
    re.IGNORECASE,
)
_CONTROLS = frozenset({"link", "button", "menuitem"})
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TOKEN = re.compile(r"(?=[\w.+/-]*\d)[\w.+/-]{16,}")
_WORD = re.compile(r"[A-Za-z][a-z]{0,11}")
_SHORTEST_SECRET = 8


def signs_out(*names_and_addresses: str) -> bool:
    return any(_SIGN_OUT.search(_CAMEL_HUMP.sub(" ", unquote(text))) for text in names_and_addresses)


def offers_sign_out(tree: Tree) -> bool:
    return any(signs_out(node.name, node.url) for node in tree.nodes if node.role in _CONTROLS)


def looks_signed_out(tree: Tree) -> bool:
    names = (node.name for node in tree.nodes if node.role in _CONTROLS)
    return any(map(_SIGN_IN.fullmatch, names)) and not offers_sign_out(tree)


def asks_for_password(tree: Tree) -> bool:
    return any(node.role == "textbox" and PASSWORD_LABEL.search(node.name) for node in tree.nodes)


def may_have_signed_out(before: Tree, after: Tree) -> bool:
    lost_the_way_out = offers_sign_out(before) and not offers_sign_out(after)
    return lost_the_way_out or (looks_signed_out(after) and not looks_signed_out(before))


def lost_session(start: Tree, start_now: Tree) -> bool:
    """A start page that has lost all of its controls is a refusal, in whatever language."""
    was, now = ({node.name for node in tree.nodes if node.role in _CONTROLS} for tree in (start, start_now))
    return may_have_signed_out(start, start_now) or bool(was and not was & now)


def secrets_of(login: Login) -> set[str]:
    """A short value, such as a language, also occurs by chance."""
    values = {unquote(cookie.value.strip('"')) for cookie in login.cookies}
    values |= {cookie.value for cookie in login.cookies}
    values |= {item.value for origin in login.origins for item in origin.localStorage}
    values |= {token for value in values for token in _TOKEN.findall(value)}
    long = {value for value in values if len(value) >= _SHORTEST_SECRET and not _is_plain(value)}
    return long | {quote(value, safe="", errors="replace") for value in long}


def _is_plain(value: str) -> bool:
    """A remembered address or word, such as "expanded", is no secret, and masking it would hide the site."""
    return value.startswith(("/", "http://", "https://")) or bool(_WORD.fullmatch(value))
