"""What an operator sets so that sandboxed runs have this machine's toolchains and reach the package registries."""

import json
import os
import sys
from pathlib import Path

REGISTRIES = ("pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "index.crates.io", "static.crates.io")
CA_VARIABLES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
)


def run_settings(folder: Path) -> dict[str, str]:
    """Writes the environments file in `folder`. A registry may be a mirror, with a private address and CA."""
    authorities = {name: os.environ[name] for name in CA_VARIABLES if os.environ.get(name)}
    lines = ['["*".env]', *(f"{name} = {json.dumps(path)}" for name, path in authorities.items())]
    environments = folder / "environments.toml"
    folder.mkdir(parents=True, exist_ok=True)
    environments.write_text("".join(f"{line}\n" for line in lines))

    settings = {
        # A version manager's shim would not find its home from the clean environment.
        "PATH": f"{sys.base_prefix}/bin:{os.environ['PATH']}",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "PLANLOOP_SANDBOX": "required",
        "PLANLOOP_ENVIRONMENTS": str(environments),
        "PLANLOOP_RUN_NETWORK": ",".join(REGISTRIES),
        "PLANLOOP_RUN_PRIVATE_HOSTS": ",".join(f"{host}:443" for host in REGISTRIES),
    }
    if authorities:
        settings["PLANLOOP_SANDBOX_PATHS"] = ",".join(sorted(set(authorities.values())))
    return settings
