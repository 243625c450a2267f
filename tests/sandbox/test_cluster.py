"""The sandbox is a real cluster: pods run, reach the host and write to claims."""

import socket

import pytest

from headrace.sandbox.host import SandboxError
from tests.support import ROOT


def pod(script, **spec):
    mounts = [{"name": volume["name"], "mountPath": f"/{volume['name']}"} for volume in spec.get("volumes", [])]
    container = {"name": "main", "image": "busybox:1.36", "command": ["sh", "-c", script], "volumeMounts": mounts}
    spec = {"restartPolicy": "Never", "containers": [container], **spec}
    return {"kind": "Pod", "metadata": {"name": "probe"}, "spec": spec}


def test_a_pod_of_any_user_writes_to_a_claim(bare_project):
    folder = bare_project.claim("lake")
    volumes = [{"name": "lake", "persistentVolumeClaim": {"claimName": "lake"}}]
    bare_project.apply(pod("id -u | tee /lake/who", volumes=volumes, securityContext={"runAsUser": 4321}))
    bare_project.wait_phase("Pod", "probe", "Succeeded")
    assert (folder / "who").read_text() == bare_project.logs("probe") == "4321\n"


def test_a_manifests_own_claim_applies_over_it_quietly(bare_project):
    bare_project.claim("lake")
    assert bare_project.kubectl("apply", "-f", ROOT / "examples/shop/warehouse.yaml").stderr == ""
    assert bare_project.get("PersistentVolumeClaim", "lake")["status"]["phase"] == "Bound"


def test_a_pod_reaches_a_server_on_the_host(bare_project, cluster):
    with socket.create_server((cluster.host_ip, 0)) as server:
        server.settimeout(120)
        bare_project.apply(pod(f"echo hello | nc {cluster.host_ip} {server.getsockname()[1]}"))
        with server.accept()[0] as connection:
            assert connection.recv(100) == b"hello\n"


def test_a_claim_that_cannot_be_made_leaves_nothing(bare_project, cluster):
    folder = bare_project.claim("lake")
    with pytest.raises(SandboxError, match="already exists"):
        bare_project.claim("lake")
    with pytest.raises(SandboxError, match="kubectl create namespace absent"):
        cluster.claim("absent", "lake")
    with pytest.raises(SandboxError, match="not a name"):
        bare_project.claim("../My Lake")
    assert list(folder.parent.glob(f"{bare_project.namespace}.*")) == [folder]


def test_requests_reach_the_audit_log(bare_project, cluster):
    bare_project.create("{kind: ConfigMap, metadata: {name: audited}}")
    path = f"/namespaces/{bare_project.namespace}/configmaps"
    assert bare_project.until(lambda: path in cluster.audit_log.read_text())


def test_a_file_that_is_no_image_is_refused(cluster, tmp_path):
    (tmp_path / "notes.txt").write_text("not an archive\n" * 100_000)
    with pytest.raises(SandboxError, match="refused the image"):
        cluster.load_archive(tmp_path / "notes.txt")
