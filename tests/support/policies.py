"""A1 policies for tests."""

import json
import queue
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.cells import PLMN_JSON, cell_json, slice_json
from support.services import A1


def _scope(sst, cells):
    return {"sliceId": slice_json(sst)} | (
        {"cellIdList": [*map(cell_json, cells)]} if cells else {}
    )


def sla_target(sst=1, cells=(), areas=(), **objectives):
    scope = _scope(sst, cells)
    if areas:
        scope["taIList"] = [{"plmnId": PLMN_JSON, "tac": f"{area:06x}"} for area in areas]
    policy = {"scope": {"sliceId": scope.pop("sliceId")}, "sliceSlaObjectives": objectives}
    return policy | ({"sliceSlaResources": scope} if scope else {})


def tail_sla(sst=1, cells=(), **sla):
    return {"scope": _scope(sst, cells), "sla": sla}


def allocation(sst=1, cells=(), **ratios):
    return {"scope": _scope(sst, cells), "allocation": ratios}


def signal(levels, node_id="test", **more):
    return {"scope": {"nodeId": node_id}, "levels": levels, **more}


def path(type_id, policy_id="p"):
    return f"{A1}/{type_id}/policies/{policy_id}"


def put(xapp, type_id, policy, policy_id="p", **query):
    response = xapp.http.put(path(type_id, policy_id), json=policy, params=query)
    assert response.is_success, response.text


def status(xapp, type_id, policy_id="p"):
    """Return the reason that a policy is not enforced, or "ENFORCED"; None if there is none."""
    found = xapp.json(path(type_id, policy_id) + "/status")
    return found and found.get("enforceReason", found["enforceStatus"])


def delete_all(xapp):
    for type_id in xapp.json(A1):
        for policy_id in xapp.json(f"{A1}/{type_id}/policies"):
            xapp.http.delete(path(type_id, policy_id))


@contextmanager
def receiver(*answers, before_answer=lambda: None):
    """A loopback server that gives these (status, headers) in turn, and then 204.

    Its `posts` is a queue of (headers, JSON), and `paths` lists where they were sent.
    """
    answers = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            code, headers = answers.pop(0) if answers else (204, {})
            server.paths.append(self.path)
            server.posts.put((self.headers, body))
            before_answer()
            self.send_response(code)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        server.posts, server.url = queue.Queue(), f"http://127.0.0.1:{server.server_port}/status"
        server.next_status = lambda: server.posts.get(timeout=30)[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
