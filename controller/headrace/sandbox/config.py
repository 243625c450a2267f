"""The files and command lines of the cluster's components. Paths in command lines are relative to its folder."""

import base64
import json
import secrets
from pathlib import Path

import yaml

from headrace.sandbox.host import run
from headrace.sandbox.programs import Programs

NODE = "sandbox"
POD_RANGE = "10.244.0.0/16"
SERVICE_RANGE = "10.96.0.0/24"
ETCD = "http://127.0.0.1:2379"
PAUSE_IMAGE = "localhost/pause:1"

# The kubelet rewrites these host-wide settings, so it gets copies.
_SYSCTLS = (
    "vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops"
    " kernel/keys/root_maxkeys kernel/keys/root_maxbytes"
)
MOUNTS = f"""
set -e
mount --make-rshared /
mount -t tmpfs tmpfs /run
mkdir -p /var/log/containers
mount -t tmpfs tmpfs /var/log/containers
for key in {_SYSCTLS}; do
  cat /proc/sys/$key > sysctl/${{key##*/}}
  mount --bind sysctl/${{key##*/}} /proc/sys/$key
done
"""


def write(folder: Path, node_ip: str, programs: Programs) -> None:
    for name in ("log", "pki", "cni", "sysctl", "pod-logs", "volumes"):
        (folder / name).mkdir()
    token = _write_credentials(folder / "pki", node_ip, programs)
    authority = base64.b64encode((folder / "pki/tls.crt").read_bytes()).decode()
    server = {"server": f"https://{node_ip}:6443", "certificate-authority-data": authority}
    documents = {
        "kubeconfig": {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "headrace-sandbox",
            "clusters": [{"name": "headrace-sandbox", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "headrace-sandbox", "context": {"cluster": "headrace-sandbox", "user": "admin"}}],
        },
        "audit.yaml": {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["RequestReceived"],
            "rules": [
                {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
                {"level": "Metadata", "users": ["admin"]},
            ],
        },
        "kubelet.yaml": _kubelet(folder, node_ip),
    }
    for name, document in documents.items():
        (folder / name).write_text(yaml.safe_dump(document))
    (folder / "kubeconfig").chmod(0o600)
    # The components get an identity of their own, which keeps them out of the audit log.
    system_token = secrets.token_hex(16)
    (folder / "pki/kubeconfig").write_text((folder / "kubeconfig").read_text().replace(token, system_token))
    (folder / "pki/tokens.csv").write_text(
        f"{token},admin,admin,system:masters\n{system_token},components,components,system:masters\n"
    )
    ipam = {"type": "host-local", "dataDir": f"{folder}/ipam", "subnet": POD_RANGE, "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": ipam}
    (folder / "cni/10-pods.conflist").write_text(
        json.dumps({"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]})
    )
    (folder / "containerd.toml").write_text(f"""\
version = 2
root = "{folder}/containerd"
state = "/run/containerd"
grpc.address = "{folder}/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "{folder}/containerd/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
# The machine may lack CAP_SYS_RESOURCE.
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = {json.dumps(str(programs.cni))}, conf_dir = "{folder}/cni" }}
""")


def _write_credentials(pki: Path, node_ip: str, programs: Programs) -> str:
    def openssl(arguments: str) -> None:
        run("openssl", *arguments.split(), env=programs.env, cwd=pki)

    pki.chmod(0o700)
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365"
    openssl(
        f"{certificate} -subj /CN=sandbox -keyout tls.key -out tls.crt"
        " -addext keyUsage=critical,digitalSignature,keyCertSign"
        f" -addext subjectAltName=IP:{node_ip},IP:10.96.0.1,DNS:kubernetes.default.svc"
    )
    openssl(f"{certificate} -subj /CN=kubelet-client -keyout kubelet-client.key -out kubelet-client.crt")
    openssl("genrsa -out sa.key 2048")
    return secrets.token_hex(16)


def _kubelet(folder: Path, node_ip: str) -> dict[str, object]:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock",
        "address": node_ip,
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": False},
            "x509": {"clientCAFile": f"{folder}/pki/kubelet-client.crt"},
        },
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "cpuCFSQuota": False,
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "maxPods": 250,
        "podLogsDir": f"{folder}/pod-logs",
        "volumePluginDir": f"{folder}/volume-plugins",
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "100Mi"},
        "featureGates": {"KubeletInUserNamespace": True},
    }


def commands(folder: Path, node_ip: str, kubelet: bool) -> dict[str, list[str]]:
    """Each component's arguments, by the name of its program."""
    client = "--kubeconfig=pki/kubeconfig"
    lines = {
        # Without progress notifications, etcd 3.4 makes a watch with no resourceVersion time out.
        "etcd": f"""--data-dir=etcd --listen-client-urls={ETCD} --advertise-client-urls={ETCD}
            --listen-peer-urls=http://127.0.0.1:2380 --experimental-watch-progress-notify-interval=1s""",
        "kube-apiserver": f"""--etcd-servers={ETCD} --bind-address={node_ip} --advertise-address={node_ip}
            --tls-cert-file=pki/tls.crt --tls-private-key-file=pki/tls.key --token-auth-file=pki/tokens.csv
            --authorization-mode=RBAC --service-cluster-ip-range={SERVICE_RANGE}
            --enable-admission-plugins=OwnerReferencesPermissionEnforcement
            --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=pki/sa.key
            --service-account-signing-key-file=pki/sa.key --kubelet-preferred-address-types=InternalIP
            --kubelet-client-certificate=pki/kubelet-client.crt --kubelet-client-key=pki/kubelet-client.key
            --audit-policy-file=audit.yaml --audit-log-path=log/audit.jsonl
            --audit-log-maxsize=1000 --audit-log-maxbackup=1""",
        # A claim's first binding often loses a race, and is tried again only at the next pass, by default in 15 s.
        "kube-controller-manager": f"""{client} --leader-elect=false --secure-port=0
            --controllers={"*" if kubelet else "*,-nodelifecycle"} --kube-api-qps=200 --kube-api-burst=400
            --root-ca-file=pki/tls.crt --service-account-private-key-file=pki/sa.key
            --pvclaimbinder-sync-period=1s --flex-volume-plugin-dir={folder}/volume-plugins""",
        "kube-scheduler": f"{client} --leader-elect=false --secure-port=0",
        "containerd": "--config=containerd.toml",
        "kubelet": f"""{client} --config=kubelet.yaml --root-dir={folder}/kubelet --cert-dir={folder}/pki/kubelet
            --hostname-override={NODE} --node-ip={node_ip}""",
        "kube-proxy": f"""{client} --hostname-override={NODE} --proxy-mode=iptables --cluster-cidr={POD_RANGE}
            --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
            --oom-score-adj=0""",
    }
    return {name: line.split() for name, line in lines.items()}
