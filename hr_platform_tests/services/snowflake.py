"""fakesnow on loopback for the real connector, behind a front that adds what fakesnow lacks.

The front checks the key pair, makes a second writer wait, and refuses DDL in a transaction,
which Snowflake would commit and fakesnow would not.
"""

import gzip
import http.client
import json
import re
import threading
import uuid
from contextlib import closing, contextmanager
from unittest import mock

import fakesnow
import fakesnow.arrow
import jwt
import pyarrow as pa
from cryptography.hazmat.primitives.asymmetric import rsa

from hr_platform_tests.services.loopback import Handler, serving, write_private_key

PASSPHRASE = "key-passphrase"


def new_key():
    return rsa.generate_private_key(65537, 2048)


_key = new_key()


class RefusedError(Exception):
    """Raised by a test's hook to answer with one of Snowflake's error numbers."""

    def __init__(self, number, message="Refused"):
        self.number, self.message = number, message


class Snowflake:
    def __init__(self, fakesnow_port):
        self.fakesnow_port = fakesnow_port
        self.environment = {}
        self.logins = []
        self.statements = []
        self.uploads = []
        # Called with each statement's text: `before` may return another to run in its place.
        self.before = self.after = lambda sql: None
        self.in_transaction = set()
        self.writer = None
        self.writer_left = threading.Condition()

    def enter(self, session, sql):
        if sql.upper().startswith("BEGIN"):
            self.in_transaction.add(session)
        elif session in self.in_transaction:
            if re.match(r"(?i)\s*(CREATE|DROP|ALTER)\b", sql):
                raise RefusedError(1003, "This DDL would have committed the open transaction")
            if sql.startswith("UPDATE"):
                with self.writer_left:
                    if not self.writer_left.wait_for(lambda: self.writer in (None, session), 30):
                        raise RefusedError(625)
                    self.writer = session

    def leave(self, session):
        self.in_transaction.discard(session)
        with self.writer_left:
            if self.writer == session:
                self.writer = None
                self.writer_left.notify_all()


class FrontHandler(Handler):
    def do_PUT(self):
        self.service.uploads.append(body := self.read_body())
        self.answer(*self.forward(self.path, body))

    def do_POST(self):
        body = self.read_body()
        is_packed = self.headers.get("Content-Encoding") == "gzip"
        request = json.loads((gzip.decompress(body) if is_packed else body) or "{}")
        try:
            answer = self.handle_call(request, self.headers.get("Authorization"))
        except RefusedError as refusal:
            failure = {"code": f"{refusal.number:06}", "message": refusal.message}
            answer = 200, {}, failure | {"success": False, "data": {}}
        self.answer(*answer)

    def handle_call(self, request, session):
        snowflake = self.service
        if "login-request" in self.path:
            self.check_key(request["data"])
        elif "delete=true" in self.path and session in snowflake.in_transaction:
            self.forward("/queries/v1/query-request", b'{"sqlText": "ROLLBACK"}')
            snowflake.leave(session)
        if not (sql := request.get("sqlText")):
            return self.forward(self.path, json.dumps(request))
        snowflake.statements.append(sql)
        request["sqlText"] = snowflake.before(sql) or sql
        if sql.startswith("DROP STAGE"):
            # fakesnow cannot parse it.
            request["sqlText"] = "SELECT 1"
        for binding in request.get("bindings", {}).values():
            # fakesnow takes every bound number for a whole one.
            if binding["type"] == "FIXED" and "." in binding["value"]:
                binding["type"] = "TEXT"
        snowflake.enter(session, sql)
        answer = self.forward(self.path, json.dumps(request))
        if sql.upper() in ("COMMIT", "ROLLBACK"):
            snowflake.leave(session)
        snowflake.after(sql)
        return answer

    def check_key(self, login):
        try:
            jwt.decode(login.get("TOKEN", ""), _key.public_key(), ["RS256"])
        except jwt.InvalidTokenError:
            raise RefusedError(390144, "JWT token is invalid.") from None
        self.service.logins.append(login)

    def forward(self, path, body):
        headers = {name: self.headers.get(name, "") for name in ("Authorization", "Host")}
        with closing(http.client.HTTPConnection("127.0.0.1", self.service.fakesnow_port)) as fake:
            fake.request(self.command, path, body, headers)
            response = fake.getresponse()
            content = response.read()
        if response.status == 500:
            # The connector would repeat what fakesnow cannot do for ever.
            raise RefusedError(1003, content.decode())
        return response.status, {"Content-Type": "application/json"}, content


@contextmanager
def fakesnow_server():
    """Yields the port. Left alone, fakesnow sends a NULL timestamp as 1970."""
    encode = fakesnow.arrow.timestamp_to_sf_struct

    def with_nulls(times):
        parts, nulls = encode(times), pa.array(times.is_null())
        return pa.StructArray.from_arrays(parts.flatten(), fields=list(parts.type), mask=nulls)

    with (
        mock.patch.object(fakesnow.arrow, "timestamp_to_sf_struct", with_nulls),
        fakesnow.server() as connection,
    ):
        yield connection["port"]


@contextmanager
def snowflake_server(fakesnow_port, folder):
    snowflake = Snowflake(fakesnow_port)
    key_file = write_private_key(_key, folder / "snowflake.p8", PASSPHRASE)
    with serving(FrontHandler, snowflake) as port:
        snowflake.environment = {
            "HR_WAREHOUSE": "snowflake",
            "HR_SNOWFLAKE_URL": f"http://127.0.0.1:{port}",
            "HR_SNOWFLAKE_ACCOUNT": "invented",
            "HR_SNOWFLAKE_USER": "hr_loader",
            "HR_SNOWFLAKE_PRIVATE_KEY_FILE": str(key_file),
            "HR_SNOWFLAKE_PRIVATE_KEY_PASSPHRASE": PASSPHRASE,
            "HR_SNOWFLAKE_DATABASE": f"db_{uuid.uuid4().hex}",
        }
        yield snowflake
