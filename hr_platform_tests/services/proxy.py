"""A company's web proxy. Whatever host is asked for, it tunnels to that port of 127.0.0.1."""

import base64
import select
import socket
from contextlib import contextmanager
from dataclasses import dataclass, field

from hr_platform_tests.services.loopback import Handler, serving

PASSWORD = "proxy-password"


@dataclass
class Proxy:
    url: str = ""
    tunnels: set[str] = field(default_factory=set)


class ProxyHandler(Handler):
    def do_CONNECT(self):
        expected = "Basic " + base64.b64encode(f"loader:{PASSWORD}".encode()).decode()
        if self.headers.get("Proxy-Authorization") != expected:
            self.answer(407)
            return
        self.service.tunnels.add(self.path)
        self.close_connection = True
        port = int(self.path.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            self.send_response(200)
            self.end_headers()
            other_end = {self.connection: upstream, upstream: self.connection}
            while True:
                for end in select.select(list(other_end), [], [])[0]:
                    if not (data := end.recv(65536)):
                        return
                    other_end[end].sendall(data)


@contextmanager
def web_proxy():
    proxy = Proxy()
    with serving(ProxyHandler, proxy) as port:
        proxy.url = f"http://loader:{PASSWORD}@127.0.0.1:{port}"
        yield proxy
