import socketserver
import threading
from contextlib import suppress

import pytest

from storage.errors import IntrusiveError
from tests.support.projects import write_files
from world import prefect_server
from world.channels import SendError, send
from world.web import SourceError, download


@pytest.fixture
def socks():
    """A SOCKS5 proxy on loopback that answers every request itself, and connects to nothing."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            # Closing the server waits for this, and a client that was refused may leave its end open.
            self.request.settimeout(2)
            for answer in self.server.answers:
                self.request.recv(65536)
                self.request.sendall(answer)
            with suppress(OSError):
                self.request.recv(65536)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        page = b'HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\n{"ok": true}'
        server.answers = [b"\5\0", b"\5\0\0\1" + bytes(6), page]
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def tell(live, home, web):
    settings = live(notify__telegram_chat_id=1, notify__telegram_url=web.url).config.notify
    write_files(home.root, {"secrets/telegram-token": "1:made-up"})
    return lambda: send("telegram", "hello", settings, home)


def test_feeds_and_channels_go_through_a_socks_proxy_and_survive_a_broken_one(socks, web, tell, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{socks.server_address[1]}")
    tell()
    assert download(web.url) == b'{"ok": true}' and not web.requests
    socks.answers = [b"not SOCKS"]
    with pytest.raises(SourceError):
        download(web.url)
    with pytest.raises(SendError):
        tell()


def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(home, web, tell, monkeypatch):
    monkeypatch.setenv("all_proxy", web.url.replace("http://", "socks4://me:hidden@"))
    for attempt in (tell, lambda: download(web.url), lambda: prefect_server.environment(home, 1)):
        with pytest.raises(IntrusiveError, match="all_proxy must be") as caught:
            attempt()
        assert "hidden" not in str(caught.value)
