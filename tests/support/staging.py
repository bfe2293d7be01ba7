"""What stands before a staging site: Basic and Digest passwords, a proxy, and a certificate of its own."""

import base64
import hashlib
import select
import socket
import ssl
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit
from urllib.request import parse_http_list, parse_keqv_list

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.threaded import ThreadedServer
from support.web import Reply, Web

PASSWORD, PROXY_PASSWORD = "t@ll wren/42", "shy#otter:7"
ACCOUNT = {"username": "mira", "password": PASSWORD}
PROXY_ACCOUNT = {"username": "porter", "password": PROXY_PASSWORD}


def basic(account):
    return "Basic " + base64.b64encode("{username}:{password}".format(**account).encode()).decode()


def locked(answer, realm="staging"):
    """`answer` for a request with the password, and a Basic challenge for any other."""

    def route(request):
        if request.headers.get("authorization") != basic(ACCOUNT):
            return Reply("Who are you?", 401, {"WWW-Authenticate": f'Basic realm="{realm}"'})
        return answer(request) if callable(answer) else answer

    return route


def locked_by_digest(answer):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def route(request):
        scheme, _, rest = request.headers.get("authorization", "").partition(" ")
        if scheme == "Digest":
            got = parse_keqv_list(parse_http_list(rest))
            account, target = md5("mira", "vault", PASSWORD), md5(request.method, got["uri"])
            if got["response"] == md5(account, "n0nce", got["nc"], got["cnonce"], "auth", target):
                return answer
        return Reply("", 401, {"WWW-Authenticate": 'Digest realm="vault", nonce="n0nce", qop="auth"'})

    return route


@contextmanager
def self_signed(folder):
    """A `Web` whose `url` has a certificate that nobody has vouched for."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=staging"), timedelta(days=1)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "pem").write_bytes(private + signed.sign(key, hashes.SHA256()).public_bytes(pem))
    tls, web = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Web()
    tls.load_cert_chain(folder / "pem")
    server = web._server
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.handle_error = lambda *_: None  # Clients hang up on the certificate.
    web.url, web.other_url = (each.replace("http", "https") for each in (web.url, web.other_url))
    with web:
        yield web


class Proxy(ThreadedServer):
    """Wants a password, and leads only to the ports of `sites` on this machine. It logs what it lets pass."""

    def __init__(self, *sites):
        super().__init__(_ProxyHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"server": self.url, **PROXY_ACCOUNT}
        self.ports = {urlsplit(url).port for site in sites for url in (site.url, site.outside_url)}
        self.passed, self.offered = [], []
        self.start()

    def __exit__(self, *_):
        self.stop()


class _ProxyHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, is_tunnel = self.server, self.command == "CONNECT"
        address = urlsplit(f"//{self.path}" if is_tunnel else self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.offered.append(offered := self.headers.get("Proxy-Authorization"))
        if offered != basic(PROXY_ACCOUNT) or address.port not in proxy.ports:
            self.send_response(403 if offered == basic(PROXY_ACCOUNT) else 407)
            self.send_header("Proxy-Authenticate", 'Basic realm="gate"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        proxy.passed.append(f"{self.command} {address.path}".strip())
        with suppress(OSError), socket.create_connection(("127.0.0.1", address.port)) as site:
            if is_tunnel:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                kept = [f"{k}: {v}" for k, v in self.headers.items() if not k.lower().startswith("proxy-")]
                lines = [f"{self.command} {self.path} HTTP/1.0", *(e for e in kept if "keep-alive" not in e)]
                site.sendall("\r\n".join([*lines, "", ""]).encode() + body)
            self._relay(site)

    do_POST = do_CONNECT = do_GET

    def _relay(self, site):
        other = {site: self.connection, self.connection: site}
        while data := (source := select.select(other, [], [])[0][0]).recv(65536):
            if source is site and self.command != "CONNECT":
                data = data.replace(b"HTTP/1.1", b"HTTP/1.0", 1)  # So that the client hangs up too.
            other[source].sendall(data)

    def log_message(self, *_):
        pass
