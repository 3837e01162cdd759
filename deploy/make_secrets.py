"""Makes the trial's passwords, once: into the folder given, or else into the Kubernetes Secret `judder`.

Passwords that exist are kept. This file is mounted by itself, so it uses only the standard library.
"""

import json
import os
import secrets
import ssl
import sys
from http import HTTPStatus
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SECRET_NAMES = ("judder_token", "judder_console_token", "judder_influx_token", "admin_password")
SECRET_BYTES = 24  # 192 random bits, which cannot be guessed

# Where Kubernetes gives every pod its API server, and the files with which to call it.
API_SERVER = "https://kubernetes.default.svc"
SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def new_secrets() -> dict[str, str]:
    """Return a random hexadecimal value for each name."""
    return {name: secrets.token_hex(SECRET_BYTES) for name in SECRET_NAMES}


def into_folder(folder: Path) -> None:
    """Write a file for each secret that has none."""
    for name, value in new_secrets().items():
        path = folder / name
        if not path.exists():
            path.write_text(value)


def into_cluster(server: str, account: Path) -> None:
    """Create the Secret unless it exists. `account` is a folder with the files namespace, token and ca.crt."""
    namespace = (account / "namespace").read_text()
    token = (account / "token").read_text()
    secret = {"metadata": {"name": "judder"}, "stringData": new_secrets()}
    request = Request(
        f"{server}/api/v1/namespaces/{namespace}/secrets",
        data=json.dumps(secret).encode(),
        headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
    )
    tls = ssl.create_default_context(cafile=account / "ca.crt")
    try:
        urlopen(request, context=tls).close()
    except HTTPError as error:
        if error.code != HTTPStatus.CONFLICT:  # which means that the Secret exists
            raise


if __name__ == "__main__":
    os.umask(0o022)  # InfluxDB and Grafana run as other users, and must be able to read the files
    if len(sys.argv) > 1:
        into_folder(Path(sys.argv[1]))
    else:
        into_cluster(API_SERVER, SERVICE_ACCOUNT)
