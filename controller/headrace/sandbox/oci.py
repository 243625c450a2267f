"""Container images as OCI archives, put together from tar files, since the sandbox has no builder and no registry."""

import hashlib
import io
import json
import platform
import tarfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from headrace.sandbox.host import run

_TYPE = "application/vnd.oci.image"


@dataclass(frozen=True)
class Layer:
    path: Path
    digest: str

    @classmethod
    def pack(cls, rootfs: Path, path: Path) -> "Layer":
        """Pack a folder as root's, readable by any user, whatever the umask was."""
        run("tar", "--sort=name", "--owner=0", "--group=0", "--mode=go+rX", "-C", rootfs, "-cf", path, ".")
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())


@dataclass(frozen=True)
class Image:
    name: str
    """In full, as containerd spells it."""
    layers: Sequence[Layer]
    config: Mapping[str, object] = field(default_factory=dict)

    def write(self, stream: IO[bytes], present: Callable[[str], bool]) -> None:
        """Write the archive, less the layers whose digests the reader already has."""
        with tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 20) as archive:

            def add(document: object, name: str | None = None) -> dict[str, object]:
                data = json.dumps(document).encode()
                digest = hashlib.sha256(data).hexdigest()
                member = tarfile.TarInfo(name or f"blobs/sha256/{digest}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
                return {"digest": f"sha256:{digest}", "size": len(data)}

            for layer in self.layers:
                if not present(layer.digest):
                    archive.add(layer.path, f"blobs/sha256/{layer.digest}")
            layers = [
                {
                    "mediaType": f"{_TYPE}.layer.v1.tar",
                    "digest": f"sha256:{one.digest}",
                    "size": one.path.stat().st_size,
                }
                for one in self.layers
            ]
            config = {
                "architecture": {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine()),
                "os": "linux",
                "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], **self.config},
                "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
            }
            kind = {"mediaType": f"{_TYPE}.manifest.v1+json"}
            described = {"mediaType": f"{_TYPE}.config.v1+json", **add(config)}
            manifest = add({"schemaVersion": 2, **kind, "config": described, "layers": layers})
            named = {**kind, **manifest, "annotations": {"io.containerd.image.name": self.name}}
            add({"schemaVersion": 2, "manifests": [named]}, "index.json")
            add({"imageLayoutVersion": "1.0.0"}, "oci-layout")


def add_busybox(rootfs: Path, busybox: Path) -> None:
    """Give a root folder a shell, the usual commands and /tmp."""
    (rootfs / "bin").mkdir(parents=True)
    (rootfs / "tmp").mkdir()
    (rootfs / "tmp").chmod(0o1777)
    (rootfs / "bin/busybox").write_bytes(busybox.read_bytes())
    (rootfs / "bin/busybox").chmod(0o755)
    for applet in set(run(busybox, "--list").split()) - {"busybox"}:
        (rootfs / "bin" / applet).symlink_to("busybox")
