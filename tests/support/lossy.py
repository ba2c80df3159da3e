"""A loopback proxy that loses chosen requests to a test's own service, or their answers."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

LOSE_REQUEST, LOSE_ANSWER = "lose the request", "lose the answer"


@contextmanager
def lossy_proxy(service):
    """Its `fault(method, path)` returns a loss, a status to put in the answer's place, or None."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = server.fault(self.command, self.path)
            if fault == LOSE_REQUEST:
                return
            try:
                answer = client.request(
                    self.command, self.path, content=body, headers=self.headers.items()
                )
            except httpx.TransportError:
                return
            if fault == LOSE_ANSWER:
                return
            self.send_response(fault or answer.status_code)
            if not fault and answer.content:
                self.send_header("content-type", answer.headers["content-type"])
            self.end_headers()
            self.wfile.write(b"" if fault else answer.content)

        do_GET = do_PUT = do_DELETE = relay

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=service.url, trust_env=False, timeout=30) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.fault = lambda method, path: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
