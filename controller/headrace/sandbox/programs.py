"""Fetches the cluster's programs into the cache: from conda-forge what it has, the rest from unpacked .deb files."""

import asyncio
import hashlib
import logging
import os
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from headrace.sandbox.host import SandboxError, cache_dir, cached, run

log = logging.getLogger(__name__)

_CONDA = (
    "kubernetes-server 1.34.*",
    "kubernetes-node 1.34.*",
    "kubernetes-client 1.34.*",
    "kubernetes-helm 4.*",
    "kustomize",
    "flux",
    "openssl",
)
_DEBIAN = (
    "busybox-static",
    "containerd",
    "containernetworking-plugins",
    "etcd-client",
    "etcd-server",
    "iproute2",
    "iptables",
    "runc",
)
_CLIENTS = ("kubectl", "helm", "kustomize", "flux")


def fingerprint(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def conda(*specs: str) -> Path:
    """The `bin` folder of an environment that holds these conda-forge packages."""

    def fill(prefix: Path) -> None:
        log.info("Fetching %s from conda-forge (once)", ", ".join(spec.split()[0] for spec in specs))
        try:
            asyncio.run(_install(specs, prefix))
        except Exception as error:  # rattler's errors share no base class
            raise SandboxError(f"Could not fetch {', '.join(specs)} from conda-forge: {error}") from error

    return cached(cache_dir() / "conda" / fingerprint(*specs), fill) / "bin"


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    import rattler  # installed on Linux only

    gateway = rattler.Gateway(cache_dir=prefix.parent / "repodata")
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=virtual)
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)


def debian(*packages: str) -> Path:
    """A folder with these packages unpacked in it, and whichever of their dependencies the system lacks."""

    def fill(root: Path) -> None:
        log.info("Fetching %s with apt, without installing them (once)", ", ".join(packages))
        apt = root / ".apt"
        for folder in ("lists", "archives"):
            (apt / folder / "partial").mkdir(parents=True)
        options = (
            f"Dir::State::Lists={apt}/lists",
            f"Dir::Cache={apt}",
            "Debug::NoLocking=1",
            "APT::Sandbox::User=root",
        )
        apt_get = ("apt-get", "-qq", *(f"-o{option}" for option in options))
        run(*apt_get, "update")
        run(*apt_get, "install", "--download-only", "--reinstall", "--no-install-recommends", *packages)
        for archive in sorted(apt.glob("archives/*.deb")):
            run("dpkg-deb", "--extract", archive, root)
        shutil.rmtree(apt)

    return cached(cache_dir() / "debian" / fingerprint(*packages), fill)


def debian_env(root: Path) -> dict[str, str]:
    """The environment in which programs from `debian()` find each other and their libraries."""
    triplet = sysconfig.get_config_var("MULTIARCH")
    return {
        "PATH": os.pathsep.join(f"{top}/{sub}" for top in (root, "") for sub in ("usr/sbin", "usr/bin", "sbin", "bin")),
        "LD_LIBRARY_PATH": f"{root}/usr/lib/{triplet}:{root}/lib/{triplet}",
        "XTABLES_LIBDIR": f"{root}/usr/lib/{triplet}/xtables",
    }


@dataclass(frozen=True)
class Programs:
    clients: Path
    """Holds kubectl, helm, kustomize and flux and nothing else, so it can go on a user's PATH."""
    cni: Path
    busybox: Path
    env: dict[str, str]
    """For the cluster's own processes."""


def fetch() -> Programs:
    conda_bin, root = conda(*_CONDA), debian(*_DEBIAN)

    def link(folder: Path) -> None:
        for name in ("bin", "sbin"):
            (folder / name).mkdir()
        for name in _CLIENTS:
            (folder / "bin" / name).symlink_to(conda_bin / name)
        # The package leaves these names to its install script.
        for name in ("iptables", "ip6tables"):
            for suffix in ("", "-save", "-restore"):
                (folder / "sbin" / f"{name}{suffix}").symlink_to(root / "usr/sbin/xtables-nft-multi")

    links = cached(cache_dir() / "links" / fingerprint(*_CONDA, *_DEBIAN), link)
    env = debian_env(root)
    env["PATH"] = os.pathsep.join((str(links / "sbin"), str(conda_bin), env["PATH"]))
    return Programs(links / "bin", root / "usr/lib/cni", next(root.glob("**/bin/busybox")), env)
