"""A Data Lake endpoint on loopback for the real Azure client. Azurite has no such endpoint.

with dfs_server() as lake:
    subprocess.run(["hr-platform", "load"], env=os.environ | lake.environment)
"""

import base64
import hmac
import itertools
import threading
from collections import defaultdict
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote

from hr_platform_tests.services.dfs_files import Container, RefusedError
from hr_platform_tests.services.entra import token_for
from hr_platform_tests.services.loopback import Handler, serving

ACCOUNT = "hrtest"
CONTAINER = "people"
ROOT = "HR.Lakehouse/Files"
KEY = base64.b64encode(b"a key that opens nothing real").decode()
SIGNATURE = "sas-signature"
SAS_TOKEN = f"sv=2025-01-05&sp=racwdlm&sig={SIGNATURE}"

FAULTS = ("busy", "lose answer", "throttle", "drop")
SIGNED_HEADERS = (
    *("Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type"),
    *("Date", "If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"),
)


class Lake:
    def __init__(self, fault_every):
        self.container = Container(ROOT)
        self.environment = {}
        self.port = 0
        # The operation and the host of each request so far.
        self.requests = []
        # For each operation, what befalls its next requests: one of FAULTS, "cut short",
        # a RefusedError, None for nothing, or a function to call first that returns one of those.
        self.planned = defaultdict(list)
        self.lock = threading.RLock()
        self._fault_every = fault_every
        self._routine = itertools.cycle(FAULTS)

    def files(self):
        """Every file's content, by its path in the lake."""
        with self.lock:
            nodes = self.container.nodes.items()
            return {p.removeprefix(f"{ROOT}/"): n.content for p, n in nodes if not n.is_folder}

    def put(self, path, content):
        with self.lock:
            self.container.put(f"{ROOT}/{path}", content)

    def next_fault(self, operation):
        if self.planned[operation]:
            fault = self.planned[operation].pop(0)
            return fault() if callable(fault) else fault
        if self._fault_every and len(self.requests) % self._fault_every == 0:
            return next(self._routine)
        return None


class DfsHandler(Handler):
    def respond(self):
        location, _, query_text = self.path.partition("?")
        query, body = dict(parse_qsl(query_text)), self.read_body()
        operation = self.operation(query)
        with self.service.lock:
            self.service.requests.append((operation, self.headers["Host"].partition(":")[0]))
            fault = self.service.next_fault(operation)
            try:
                if fault == "drop":
                    self.close_connection = True
                    return
                if fault in ("busy", "throttle"):
                    raise RefusedError(503 if fault == "busy" else 429, "ServerBusy")
                if isinstance(fault, RefusedError):
                    raise fault
                self.authenticate(location, query)
                path = self.in_container(location.removeprefix(f"/{ACCOUNT}"))
                if operation == "rename":
                    query["source"] = self.rename_source(query)
                act = getattr(self.service.container, operation)
                answer = act(path, query, self.headers, body)
            except RefusedError as refusal:
                headers = {"x-ms-error-code": refusal.code, "Retry-After": 0}
                error = {"code": refusal.code, "message": f"Refused: {self.path}"}
                answer = refusal.status, headers, {"error": error}
        if fault == "lose answer":
            self.close_connection = True
        else:
            self.answer(*answer, cut_short=fault == "cut short")

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = respond

    def operation(self, query):
        return {
            "GET": "list" if query.get("resource") == "filesystem" else "read",
            "HEAD": "stat",
            "PUT": "rename" if "x-ms-rename-source" in self.headers else "create",
            "PATCH": query.get("action"),
            "DELETE": "delete",
        }[self.command]

    def in_container(self, location):
        container, _, path = unquote(location).lstrip("/").partition("/")
        if container != CONTAINER:
            raise RefusedError(404, "FilesystemNotFound")
        return path

    def rename_source(self, query):
        location, _, source_query = self.headers["x-ms-rename-source"].partition("?")
        if dict(parse_qsl(source_query)).get("sig") != query.get("sig"):
            raise RefusedError(403, "AuthorizationFailure")
        return self.in_container(location)

    def authenticate(self, location, query):
        accepted = (
            f"SharedKey {ACCOUNT}:{self.key_signature(location, query)}",
            f"Bearer {token_for('https://storage.azure.com/.default')}",
        )
        if self.headers.get("Authorization") not in accepted and query.get("sig") != SIGNATURE:
            raise RefusedError(403, "AuthenticationFailed")

    def key_signature(self, location, query):
        given = {name.lower(): value for name, value in self.headers.items()}
        if given.get("content-length") == "0":
            del given["content-length"]
        lines = [
            self.command,
            *(given.get(name.lower(), "") for name in SIGNED_HEADERS),
            *(f"{name}:{given[name]}" for name in sorted(given) if name.startswith("x-ms-")),
            f"/{ACCOUNT}{location}",
            *(f"{name.lower()}:{query[name]}" for name in sorted(query)),
        ]
        digest = hmac.digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256")
        return base64.b64encode(digest).decode()


@contextmanager
def dfs_server(*, fault_every=0, certificate=None):
    """With `fault_every=n`, each nth request is throttled, dropped or loses its answer."""
    lake = Lake(fault_every)
    with serving(DfsHandler, lake, certificate) as lake.port:
        scheme = "https" if certificate else "http"
        lake.environment = {
            "HR_LAKE": "azure",
            "HR_LAKE_URL": f"{scheme}://127.0.0.1:{lake.port}/{ACCOUNT}/{CONTAINER}/{ROOT}",
            "HR_LAKE_AUTH": "account-key",
            "HR_LAKE_ACCOUNT_KEY": KEY,
        }
        yield lake
