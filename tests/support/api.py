"""A small client for the API server, so that waiting costs a watch and not a kubectl per poll."""

import base64
import json
import ssl
import time
from urllib.parse import urlencode

import urllib3
import yaml

GROUP_VERSION = "headrace.dev/v1alpha1"
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


class _Loader(yaml.SafeLoader):
    """Leaves dates as text, as kubectl does."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)


def documents(*sources):
    """Flatten YAML text, dicts and lists of either into dicts."""
    for source in sources:
        if isinstance(source, str):
            yield from filter(None, yaml.load_all(source, _Loader))
        elif isinstance(source, dict):
            yield source
        else:
            yield from documents(*source)


def selector(labels):
    return ",".join(f"{key}={value}" for key, value in labels.items()) if isinstance(labels, dict) else labels


class Api:
    def __init__(self, kubeconfig, user=None):
        config = yaml.safe_load(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._pool = urllib3.connection_from_url(cluster["server"], ssl_context=context, maxsize=8, retries=False)
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        if user:
            self._headers["Impersonate-User"] = user
        self._kinds = {}

    def send(self, method, path, body=None, headers=None, stream=False, **query):
        query = urlencode({key: value for key, value in query.items() if value is not None})
        response = self._pool.urlopen(
            method,
            f"{path}?{query}" if query else path,
            body=None if body is None else json.dumps(body),
            headers={"Content-Type": "application/json", **self._headers, **(headers or {})},
            preload_content=not stream,
            timeout=90,
        )
        if response.status >= 400:
            is_json = "json" in response.headers.get("Content-Type", "")
            raise ApiError(response.status, response.json()["message"] if is_json else response.data.decode())
        return response

    def request(self, method, path, body=None, headers=None, **query):
        return self.send(method, path, body, headers, **query).json()

    def resolve(self, kind):
        """(apiVersion, kind, plural, namespaced). `Job` is Headrace's and `batch/Job` is Kubernetes'."""
        if kind not in self._kinds:
            groups = [
                group
                for root in ("/api", "/apis")
                for group in self.request("GET", root, headers={"Accept": _DISCOVERY})["items"]
            ]
            kinds = {}
            for group in sorted(groups, key=lambda group: group["metadata"].get("name") != "headrace.dev"):
                name, version = group["metadata"].get("name", ""), group["versions"][0]
                for resource in version.get("resources", []):
                    bare = resource["responseKind"]["kind"]
                    api_version = f"{name}/{version['version']}".lstrip("/")
                    found = (api_version, bare, resource["resource"], resource["scope"] == "Namespaced")
                    kinds[f"{name}/{bare}"] = found
                    if (name, bare) != ("batch", "Job"):
                        kinds.setdefault(bare, found)
            self._kinds = kinds
        if kind not in self._kinds:
            raise ApiError(404, f"the cluster has no kind {kind}")
        return self._kinds[kind]

    def path(self, kind, namespace=None, *rest):
        api_version, _, plural, namespaced = self.resolve(kind)
        parts = ["apis" if "/" in api_version else "api", api_version]
        if namespaced and namespace:
            parts += ["namespaces", namespace]
        return "/" + "/".join(filter(None, [*parts, plural, *rest]))

    def follow(self, kind, namespace, timeout, **query):
        """Yield the matching objects now and after each change, for `timeout` seconds. Outlasts a restart."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                yield from self._follow_once(kind, namespace, deadline, query)
            except urllib3.exceptions.HTTPError:
                time.sleep(0.3)
            except ApiError as error:
                if error.status not in (410, 429, 500, 503, 504):
                    raise
                time.sleep(0.3)
            if time.monotonic() >= deadline:
                return

    def list(self, kind, namespace, **query):
        api_version, bare, _, _ = self.resolve(kind)
        listing = self.request("GET", self.path(kind, namespace), **query)
        listing["items"] = [{"apiVersion": api_version, "kind": bare, **item} for item in listing["items"]]
        return listing

    def _follow_once(self, kind, namespace, deadline, query):
        listing = self.list(kind, namespace, **query)
        objects = {item["metadata"]["uid"]: item for item in listing["items"]}
        yield list(objects.values())
        response = self.send(
            "GET",
            self.path(kind, namespace),
            stream=True,
            watch="true",
            resourceVersion=listing["metadata"]["resourceVersion"],
            timeoutSeconds=min(60, max(1, round(deadline - time.monotonic()))),
            **query,
        )
        try:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                objects[event["object"]["metadata"]["uid"]] = event["object"]
                if event["type"] == "DELETED":
                    del objects[event["object"]["metadata"]["uid"]]
                yield list(objects.values())
        finally:
            response.close()
            response.release_conn()
