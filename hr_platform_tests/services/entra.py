"""Entra's token endpoint, for one invented tenant with one app, and a machine's own."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from hr_platform_tests.services.loopback import Handler, serving

TENANT = "11111111-1111-1111-1111-111111111111"
CLIENT = "22222222-2222-2222-2222-222222222222"
SECRET = "right~secret"
FEDERATED_TOKEN = "token-from-the-cluster"
IDENTITY_HEADER = "known-to-this-machine"


def token_for(scope):
    return f"token-for-{scope}"


@dataclass
class Entra:
    environment: dict[str, str] = field(default_factory=dict)
    scopes: list[str] = field(default_factory=list)


class EntraHandler(Handler):
    def do_GET(self):
        base = f"https://{self.headers['Host']}/{TENANT}"
        if self.path != f"/{TENANT}/v2.0/.well-known/openid-configuration":
            return self.refuse(400, "invalid_tenant", "AADSTS90002: Tenant not found.")
        endpoints = {
            "issuer": f"{base}/v2.0",
            "authorization_endpoint": f"{base}/oauth2/v2.0/authorize",
            "token_endpoint": f"{base}/oauth2/v2.0/token",
        }
        return self.answer(200, body=endpoints)

    def do_POST(self):
        form = dict(parse_qsl(self.read_body().decode()))
        if form["client_id"] != CLIENT:
            return self.refuse(400, "unauthorized_client", "AADSTS700016: No such application.")
        if form.get("client_secret") != SECRET and form.get("client_assertion") != FEDERATED_TOKEN:
            # The real text holds no secret. This one does, to show that none of it is passed on.
            return self.refuse(401, "invalid_client", f"AADSTS7000215: Invalid secret.\r\n{form}")
        self.service.scopes.append(form["scope"])
        token = {"access_token": token_for(form["scope"]), "token_type": "Bearer"}
        return self.answer(200, body=token | {"expires_in": 3599})

    def refuse(self, status, error, description):
        self.answer(status, body={"error": error, "error_description": description})


@contextmanager
def entra_server(certificate):
    entra = Entra()
    with serving(EntraHandler, entra, certificate) as port:
        entra.environment = {
            "AZURE_AUTHORITY_HOST": f"https://127.0.0.1:{port}",
            "AZURE_TENANT_ID": TENANT,
            "AZURE_CLIENT_ID": CLIENT,
            "AZURE_CLIENT_SECRET": SECRET,
            "HR_CA_BUNDLE": str(certificate),
        }
        yield entra


class ManagedIdentityHandler(Handler):
    def do_GET(self):
        if self.headers["X-IDENTITY-HEADER"] != IDENTITY_HEADER:
            return self.answer(401)
        query = dict(parse_qsl(urlsplit(self.path).query))
        token = token_for(f"{query['resource']} as {query.get('client_id', 'the machine')}")
        return self.answer(200, body={"access_token": token, "expires_on": "4102444800"})


@contextmanager
def managed_identity_server():
    """Yields App Service's variables. With them, azure-identity asks no metadata address."""
    with serving(ManagedIdentityHandler, None) as port:
        yield {
            "IDENTITY_ENDPOINT": f"http://127.0.0.1:{port}/token",
            "IDENTITY_HEADER": IDENTITY_HEADER,
        }
