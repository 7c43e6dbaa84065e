"""Exasol's WebSocket protocol and import stream on loopback, for the real pyexasol.

Exasol has no engine that runs here. `exasol_engine` runs the statements on DuckDB instead.
"""

import base64
import hashlib
import http.client
import itertools
import json
import socket
import socketserver
import ssl
import struct
import threading
from contextlib import contextmanager

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from sqlglot import exp
from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.server import ServerProtocol

from hr_platform_tests.services.exasol_engine import Database, Session, translate
from hr_platform_tests.services.exasol_import import SqlError
from hr_platform_tests.services.loopback import make_certificate, serving

USER = "hr_loader"
PASSWORD = "exasol-password"
TLS_RECORD = b"\x16"
TEXT_PARAMETER = {"name": "", "dataType": {"type": "VARCHAR", "size": 2_000_000}}

_login_key = rsa.generate_private_key(65537, 2048)


class HangUpError(Exception):
    """Raised by a test's hook to drop the connection."""


class Exasol:
    def __init__(self, certificate):
        self.database = Database(self.read_stream)
        self.environment = {}
        self.logins = []
        self.statements = []
        # Called with each statement's text, before it runs and after.
        self.before = self.after = lambda sql: None
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
        der = ssl.PEM_cert_to_DER_cert(certificate.read_text(encoding="ascii"))
        self.fingerprint = hashlib.sha256(der).hexdigest()
        self.tunnels = {}
        self.tunnel_numbers = itertools.count(1)

    def read_stream(self, number):
        """The client opens the tunnel, and then answers on it as an HTTPS server."""
        tunnel, done = self.tunnels.pop(number)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # pyexasol makes up a certificate for each stream.
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        try:
            with context.wrap_socket(tunnel.dup()) as stream:
                stream.sendall(b"GET /000.csv HTTP/1.1\r\n\r\n")
                response = http.client.HTTPResponse(stream)
                response.begin()
                return response.read()
        finally:
            done.set()


class ExasolHandler(socketserver.BaseRequestHandler):
    def handle(self):
        self.exasol = self.server.service
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.request.recv(1, socket.MSG_PEEK) != TLS_RECORD:
            self.offer_tunnel()
            return
        self.session = Session(self.exasol.database)
        self.prepared = []
        try:
            with self.exasol.tls.wrap_socket(self.request.dup(), server_side=True) as stream:
                self.converse(stream)
        except HangUpError:
            pass
        finally:
            self.session.close()

    def offer_tunnel(self):
        self.request.recv(12)
        number, done = next(self.exasol.tunnel_numbers), threading.Event()
        self.exasol.tunnels[number] = self.request, done
        self.request.sendall(struct.pack("ii16s", 0, number, b"127.0.0.1"))
        done.wait(60)

    def converse(self, stream):
        protocol = ServerProtocol(max_size=None)
        while data := stream.recv(65536):
            protocol.receive_data(data)
            for event in protocol.events_received():
                if isinstance(event, Request):
                    protocol.send_response(protocol.accept(event))
                elif isinstance(event, Frame) and event.opcode is Opcode.TEXT:
                    answer = self.answer(json.loads(bytes(event.data)))
                    protocol.send_text(json.dumps(answer, default=str).encode())
            stream.sendall(b"".join(protocol.data_to_send()))

    def answer(self, request):
        try:
            data = getattr(self, f"on_{request.get('command', 'credentials')}")(request)
        except SqlError as error:
            return {"status": "error", "exception": {"sqlCode": error.code, "text": error.text}}
        attributes = {"autocommit": self.session.autocommit, "currentSchema": ""}
        return {"status": "ok", "responseData": data, "attributes": attributes}

    def on_login(self, request):
        pem = _login_key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.PKCS1
        )
        return {"publicKeyPem": pem.decode()}

    def on_credentials(self, request):
        password = _login_key.decrypt(base64.b64decode(request["password"]), padding.PKCS1v15())
        if (request["username"], password.decode()) != (USER, PASSWORD):
            raise SqlError("08004", "Connection exception - authentication failed.")
        self.exasol.logins.append(request["attributes"])
        self.on_setAttributes(request)
        return {"sessionId": len(self.exasol.logins), "releaseVersion": "8.34.0"}

    def on_setAttributes(self, request):
        self.session.autocommit = request["attributes"].get("autocommit", self.session.autocommit)

    def on_createPreparedStatement(self, request):
        self.prepared.append(request["sqlText"])
        count = len(list(translate(request["sqlText"]).find_all(exp.Placeholder)))
        return {
            "statementHandle": len(self.prepared),
            "parameterData": {"numColumns": count, "columns": [TEXT_PARAMETER] * count},
            "results": [{"resultType": "rowCount", "rowCount": 0}],
        }

    def on_executePreparedStatement(self, request):
        rows = list(zip(*request["data"], strict=True))
        return self.run(self.prepared[request["statementHandle"] - 1], rows)

    def on_execute(self, request):
        return self.run(request["sqlText"], [()])

    def run(self, sql, rows):
        self.exasol.statements.append(sql)
        self.exasol.before(sql)
        result = self.session.execute(sql, rows)
        self.exasol.after(sql)
        return {"numResults": 1, "results": [result]}

    def on_getAttributes(self, request):
        return None

    on_disconnect = on_closePreparedStatement = on_getAttributes


@contextmanager
def exasol_server(folder):
    certificate = make_certificate(folder)
    exasol = Exasol(certificate)
    with serving(ExasolHandler, exasol) as port:
        exasol.environment = {
            "HR_WAREHOUSE": "exasol",
            "HR_EXASOL_DSN": f"127.0.0.1:{port}",
            "HR_EXASOL_USER": USER,
            "HR_EXASOL_PASSWORD": PASSWORD,
            "HR_EXASOL_CA_FILE": str(certificate),
        }
        yield exasol
