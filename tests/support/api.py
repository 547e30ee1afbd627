"""What the fixtures of HTTP services share."""

import json
import ssl
import subprocess
import urllib.request


def call(method, url, body=None, headers=None, context=None):
    """The answer's JSON. A refusal raises HTTPError, which `wait_until` takes for "not yet". Bytes go as they are."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(url, method=method, data=data, headers=headers or {})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    with opener.open(request, timeout=60) as answer:
        return json.loads(answer.read() or "null")


class Certificates:
    """A new CA in `folder`, with a server certificate for `names` and a client certificate."""

    def __init__(self, folder, names="IP:127.0.0.1,DNS:server.test"):
        def make(name, *options):
            key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
            command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
            command += ["-subj", f"/CN={name}", "-days", "2", "-keyout", key, "-out", certificate, *options]
            subprocess.run(command, check=True, capture_output=True)
            return certificate, key

        self.ca, ca_key = make("ca", "-addext", "keyUsage=keyCertSign")
        signed = ["-CA", self.ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
        self.server, self.server_key = make("server", *signed, "-addext", f"subjectAltName={names}")
        self.client, self.client_key = make("client", *signed, "-addext", "extendedKeyUsage=clientAuth")

    def server_context(self):
        """Trusts the CA, and shows no certificate."""
        return ssl.create_default_context(cafile=self.ca)

    def client_context(self):
        context = self.server_context()
        context.load_cert_chain(self.client, self.client_key)
        return context
