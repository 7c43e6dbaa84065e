"""Fabric's SQL endpoint as far as the sign-in: it reads each login over TLS, and refuses it."""

import socketserver
import ssl
import struct
from contextlib import contextmanager
from dataclasses import dataclass, field

from hr_platform_tests.services.loopback import serving

REPLY, PRELOGIN = 0x04, 0x12
HEADER = struct.Struct(">BBH4x")
# By option number: a version, encryption on, the instance is right, no MARS, and a token is needed.
OPTIONS = {0: bytes([16, 0, 0, 0, 0, 0]), 1: b"\x01", 2: b"\x00", 4: b"\x00", 6: b"\x01"}
REFUSAL = "Could not login because the authentication failed."


@dataclass
class SqlEndpoint:
    tls: ssl.SSLContext
    environment: dict[str, str] = field(default_factory=dict)
    logins: list[bytes] = field(default_factory=list)


def packet(kind, body):
    return HEADER.pack(kind, 1, HEADER.size + len(body)) + body


def prelogin_reply():
    offset, index = 5 * len(OPTIONS) + 1, b""
    for number, value in OPTIONS.items():
        index += struct.pack(">BHH", number, offset, len(value))
        offset += len(value)
    return packet(REPLY, index + b"\xff" + b"".join(OPTIONS.values()))


def login_failed():
    error = struct.pack("<IBBH", 18456, 1, 14, len(REFUSAL)) + REFUSAL.encode("utf-16-le")
    # No server's name, no procedure's name, and line 1.
    error += struct.pack("<BBI", 0, 0, 1)
    done = struct.pack("<BHHQ", 0xFD, 2, 0, 0)
    return packet(REPLY, struct.pack("<BH", 0xAA, len(error)) + error + done)


class LoginHandler(socketserver.StreamRequestHandler):
    def handle(self):
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = self.server.service.tls.wrap_bio(incoming, outgoing, server_side=True)
        self.read_packet()
        self.wfile.write(prelogin_reply())
        # The TLS handshake travels inside packets, and after it the packets travel inside TLS.
        while not tls.version():
            incoming.write(self.read_packet())
            try:
                tls.do_handshake()
            except ssl.SSLWantReadError:
                if not outgoing.pending:
                    continue
            self.wfile.write(packet(PRELOGIN, outgoing.read()))
        record = self.rfile.read(5)
        incoming.write(record + self.rfile.read(int.from_bytes(record[3:])))
        self.server.service.logins.append(tls.read(65536))
        tls.write(login_failed())
        self.wfile.write(outgoing.read())

    def read_packet(self):
        _, _, length = HEADER.unpack(self.rfile.read(HEADER.size))
        return self.rfile.read(length - HEADER.size)


@contextmanager
def sql_endpoint(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    endpoint = SqlEndpoint(tls)
    with serving(LoginHandler, endpoint) as port:
        endpoint.environment = {
            "HR_FABRIC_SERVER": f"127.0.0.1,{port}",
            # Microsoft's driver trusts what OpenSSL does.
            "SSL_CERT_FILE": str(certificate),
        }
        yield endpoint
