"""A private certificate authority, and a server's certificate from it."""

import ssl
import subprocess


class Certificate:
    version = ssl.TLSVersion.MAXIMUM_SUPPORTED  # the newest that its server speaks

    def __init__(self, folder, issuer="Example Corp Inspection CA", host="localhost", kind="rsa:2048"):
        folder.mkdir(exist_ok=True)
        self.issuer, self.authority = issuer, folder / "authority.pem"
        self.path, self.key = folder / "server.pem", folder / "server.key"
        request = f"openssl req -x509 -newkey {kind} -nodes -days 2"
        for subject, arguments in {
            issuer: "-keyout authority.key -out authority.pem",
            host: "-keyout server.key -out server.pem -CA authority.pem -CAkey authority.key"
            f" -addext subjectAltName=DNS:{host} -addext basicConstraints=CA:FALSE",
        }.items():
            command = [*f"{request} {arguments}".split(), "-subj", f"/CN={subject}"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

    def context(self, clients=None):
        """With a Certificate as `clients`, each must show one from its authority."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.path, self.key)
        context.maximum_version = self.version
        if clients:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(clients.authority)
        return context
