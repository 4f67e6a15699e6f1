"""Describes the machine and the peers that a run used."""

import os
import platform
from importlib import metadata

PEER_PACKAGES = ("cupy", "torch", "jax", "numba", "numpy")


def describe_machine() -> str:
    versions = {
        f"{package.name} {package.version}"
        for package in metadata.distributions()
        if (package.name or "").split("-cuda")[0] in PEER_PACKAGES
    }
    return f"{os.cpu_count()} {platform.machine()} cores; {', '.join(sorted(versions))}"
