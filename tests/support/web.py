"""A web server on loopback whose replies the test decides."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WebServer:
    """`routes` maps the start of a path to a function of the request, which returns (status, body[, headers])."""

    def __init__(self):
        self.routes, self.requests = {}, []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                outer.requests.append(self)
                route = next(
                    (reply for start, reply in outer.routes.items() if self.path.startswith(start)), None
                )
                status, body, *headers = route(self) if route else (404, "")
                self.send_response(status)
                for name, value in dict(*headers).items():
                    self.send_header(name, value)
                is_stream = isinstance(body, str) and body.startswith(("event:", "data:"))
                self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
                self.end_headers()
                with suppress(ConnectionError):
                    for chunk in [body] if isinstance(body, str) else body:
                        self.wfile.write(chunk.encode())

            do_GET = do_POST = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def serve(self, path, body, status=200):
        self.routes[path] = lambda _: (status, body)
        return self.url + path

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def weather_reply(code=113, celsius=15, wind=5):
    now = {"weatherCode": str(code), "temp_C": str(celsius), "windspeedKmph": str(wind)}
    return json.dumps({"current_condition": [now], "nearest_area": [{"areaName": [{"value": "Bergen"}]}]})


def feed_reply(*titles, published=""):
    stamp = f"<pubDate>{published}</pubDate>" if published else ""
    items = "".join(f"<item><title>{title}</title>{stamp}</item>" for title in titles)
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{items}</channel></rss>'
