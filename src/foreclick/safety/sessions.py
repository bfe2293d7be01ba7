"""Staying signed in: which controls end a session, and what a page looks like without one."""

import re
from urllib.parse import unquote

from foreclick.core.text import split_camel_case
from foreclick.core.tree import Tree
from foreclick.safety.secret_labels import PASSWORD_LABEL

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


def signs_out(*names_and_addresses: str) -> bool:
    return any(_SIGN_OUT.search(split_camel_case(unquote(text))) for text in names_and_addresses)


def _offers_sign_out(tree: Tree) -> bool:
    return any(signs_out(node.name, node.url) for node in tree.nodes if node.role in _CONTROLS)


def looks_signed_out(tree: Tree) -> bool:
    names = (node.name for node in tree.nodes if node.role in _CONTROLS)
    return any(map(_SIGN_IN.fullmatch, names)) and not _offers_sign_out(tree)


def asks_for_password(tree: Tree) -> bool:
    return any(node.role == "textbox" and PASSWORD_LABEL.search(node.name) for node in tree.nodes)


def may_have_signed_out(before: Tree, after: Tree) -> bool:
    lost_the_way_out = _offers_sign_out(before) and not _offers_sign_out(after)
    return lost_the_way_out or (looks_signed_out(after) and not looks_signed_out(before))


def lost_session(start: Tree, start_now: Tree) -> bool:
    """Whether the start page now looks signed out, or has lost all its controls, as a refusal does."""
    was, now = ({node.name for node in tree.nodes if node.role in _CONTROLS} for tree in (start, start_now))
    return may_have_signed_out(start, start_now) or bool(was and not was & now)
