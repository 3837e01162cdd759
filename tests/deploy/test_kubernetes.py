"""The manifests, against a real API server; and the services, started as the manifests say."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from judder_services.bus.topics import Topic
from judder_services.processes import JUDDER, await_ready, child, free_port
from tests.support import ROOT, eventually, program
from tests.support.kafka import VERSION
from tests.support.servers import QUIET

OVERLAYS = sorted(path.name for path in (ROOT / "k8s/overlays").iterdir())
make_secrets = runpy.run_path(ROOT / "deploy/make_secrets.py")


def built(overlay):
    text = subprocess.run(
        [program("kubectl"), "kustomize", ROOT / "k8s/overlays" / overlay], check=True, capture_output=True
    )
    return list(yaml.safe_load_all(text.stdout))


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    (port, client, peer) = (free_port() for _ in range(3))
    subprocess.run([program("openssl"), "genrsa", "-out", folder / "key"], check=True, capture_output=True)
    (folder / "tokens").write_text("secret,test,1,system:masters\n")
    etcd = [f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://127.0.0.1:{peer}"]
    etcd += [f"--{name}-client-urls=http://127.0.0.1:{client}" for name in ("listen", "advertise")]
    server = [f"--etcd-servers=http://127.0.0.1:{client}", f"--secure-port={port}", f"--cert-dir={folder}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--token-auth-file={folder}/tokens"]
    server += [f"--service-account-{name}-file={folder}/key" for name in ("key", "signing-key")]
    server += [
        "--service-account-issuer=test",
        "--endpoint-reconciler-type=none",
        "--disable-admission-plugins=ServiceAccount",
    ]
    server += ["--service-cluster-ip-range=10.0.0.0/24"]

    def run(*arguments, documents=None):
        access = [
            f"--server=https://127.0.0.1:{port}",
            "--token=secret",
            f"--certificate-authority={folder}/apiserver.crt",
        ]
        command = [program("kubectl"), *access, f"--cache-dir={folder}/cache", "--kubeconfig=/dev/null", *arguments]
        return subprocess.run(command, input=yaml.safe_dump_all(documents or []), capture_output=True, text=True)

    with ExitStack() as stack:
        for name, options in ("etcd", etcd), ("kube-apiserver", server):
            stack.callback(stack.enter_context(child([program(name), *options], **QUIET)).kill)
        eventually(lambda: run("get", "--raw=/readyz").returncode == 0)
        assert run("apply", "-f", ROOT / "k8s/base/namespace.yaml").returncode == 0
        run.port = port
        run.folder = folder
        yield run


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_each_overlay_passes_a_server_side_dry_run_under_restricted_pod_security(kubectl, overlay):
    documents = [d for d in built(overlay) if d["kind"] not in ("ScaledObject", "ServiceMonitor", "PrometheusRule")]
    apply = "apply", "--dry-run=server", "--warnings-as-errors", "-f", "-"
    done = kubectl(*apply, documents=documents)
    assert done.returncode == 0, done.stderr
    workload = next(document for document in documents if document["kind"] == "Deployment")
    del workload["spec"]["template"]["spec"]["containers"][0]["securityContext"]
    assert "PodSecurity" in kubectl(*apply, documents=[workload]).stderr


def test_the_trial_makes_its_passwords_once(kubectl, tmp_path):
    shutil.copy(kubectl.folder / "apiserver.crt", tmp_path / "ca.crt")
    (tmp_path / "token").write_text("secret")
    (tmp_path / "namespace").write_text("judder")
    seen = []
    for _ in range(2):
        make_secrets["into_cluster"](f"https://127.0.0.1:{kubectl.port}", tmp_path)
        seen.append(
            json.loads(kubectl("get", "secret", "judder", "--namespace=judder", "--output=json").stdout)["data"]
        )
    assert seen[0] == seen[1]
    assert len(set(seen[0].values())) == 4


def test_keda_gets_the_brokers():
    (scaled,) = (document for document in built("scaled") if document["kind"] == "ScaledObject")
    assert scaled["spec"]["triggers"][0]["metadata"]["bootstrapServers"] == "kafka.example.org:9092"


def test_a_default_kube_prometheus_stack_takes_the_monitor_and_the_rules():
    documents = (document for document in built("scaled") if document["apiVersion"].startswith("monitoring."))
    assert [document["metadata"]["labels"] for document in documents] == [{"release": "kube-prometheus-stack"}] * 2


def composed():
    command = [program("docker-compose"), "--file", ROOT / "deploy/compose.yaml", "config", "--format=json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["services"]


def test_the_trials_run_the_kafka_that_is_tested():
    (kafka,) = (d for d in built("trial") if (d["kind"], d["metadata"]["name"]) == ("StatefulSet", "kafka"))
    (container,) = kafka["spec"]["template"]["spec"]["containers"]
    assert container["image"] == composed()["kafka"]["image"] == f"apache/kafka:{VERSION}"


def test_the_health_check_of_compose_follows_its_service(cluster):
    services = [service for service in composed().values() if (service.get("command") or [""])[0] == "serve"]
    (check,) = {service["healthcheck"]["test"][-1] for service in services}
    process = cluster.serve("gateway")
    command = [sys.executable, "-c", check.replace("8080", str(process.port))]
    assert subprocess.run(command).returncode == 0
    process.kill()
    process.wait()
    assert subprocess.run(command, capture_output=True).returncode == 1


def test_compose_is_valid_and_publishes_only_on_loopback():
    services = composed()
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    binds = [
        volume["source"] for service in services.values() for volume in service["volumes"] if volume["type"] == "bind"
    ]
    assert all(Path(source).exists() for source in binds)


def test_each_service_starts_as_its_manifest_says_without_root_or_a_home(cluster, influx):
    """Only addresses and mount points are replaced."""
    documents = built("trial")
    root = Path(cluster.enter_context(tempfile.TemporaryDirectory()))
    (config,) = (
        d["data"] for d in documents if d["kind"] == "ConfigMap" and d["metadata"]["name"].startswith("judder-")
    )
    image = dict(re.findall(r"(\w+)=(/tmp\S+)", (ROOT / "deploy/Dockerfile").read_text()))
    for name in "", "tmp", "data", "secrets":
        (root / name).mkdir(exist_ok=True)
        (root / name).chmod(0o777 if name in ("tmp", "data") else 0o755)
    make_secrets["into_folder"](root / "secrets")
    # The interpreter may live in root's home, so the user keeps the right to read, and no other.
    reading = ["--inh-caps=-all,+dac_read_search", "--ambient-caps=+dac_read_search"]
    user = ["setpriv", "--reuid=65532", "--regid=65532", "--clear-groups", *reading] if os.geteuid() == 0 else []
    addresses = cluster.options | influx.options | {"host": "127.0.0.1"}

    def launch(pod, port=None):
        (container,) = pod["spec"]["containers"]
        given = {item["name"]: item.get("value", container["resources"]["limits"]["cpu"]) for item in container["env"]}
        env = {
            name: f"{root}{value}" if value.startswith("/") else value
            for name, value in (image | config | given).items()
        }
        env |= {f"JUDDER_{name.upper()}": str(value) for name, value in addresses.items()}
        env |= {"HOME": "/nonexistent", "PATH": os.environ["PATH"], "TMPDIR": f"{root}/tmp"}
        arguments = [argument.replace("8080", str(port)) for argument in container["args"]]
        return cluster.enter_context(child([*user, *JUDDER, *arguments], env=env, cwd="/")), container

    pods = [document["spec"]["template"] for document in documents if document["kind"] == "Deployment"]
    running = [(*launch(pod, port := free_port()), port) for pod in pods]
    for process, container, port in running:
        for probe in "startupProbe", "livenessProbe", "readinessProbe":
            if container["args"][0] == "serve":
                await_ready(process, port, container[probe]["httpGet"]["path"])
    eventually(lambda: any(result["model"] for result in cluster.read(Topic.SCORES)), 240)
    (job,) = (document["spec"]["jobTemplate"]["spec"] for document in documents if document["kind"] == "CronJob")
    assert launch(job["template"])[0].wait(200) == 0
    assert [process.poll() for process, *_ in running] == [None] * 6
