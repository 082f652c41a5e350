"""The chart and the compose file, whose own commands and variables play a match."""

import faulthandler
import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx2
import pytest
import yaml

from support.containers import Containers, build_image
from support.deployment import ROOT, eventually
from support.http import KEY_LIST, bearer, ok, result
from support.servers import hosts, installed, java, kafka_jars, s3_variables, seaweed

pytestmark = pytest.mark.long
CHART = ROOT / "deploy/chart"
SECRET = {"LADDERLOG_SECRET": "only for tests", "LADDERLOG_KEYS": KEY_LIST}
# What other makers' images add to a service's command.
FLAGS = {
    "redis": ["--protected-mode", "no", "--dir", "/data"],
    "prometheus": [
        "--config.file=/etc/prometheus/prometheus.yml",
        "--storage.tsdb.path=/prometheus",
    ],
}
POD = "it-ladderlog-flows-{}.it-ladderlog-flows.default.svc"


def call(*command, **options):
    ran = subprocess.run(command, capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def helm(*words):
    return call(installed("deploy", "helm"), *words)


@pytest.mark.parametrize("values", sorted(CHART.glob("ci/*")), ids=lambda one: one.name)
def test_the_chart_is_valid(values, tmp_path):
    helm("lint", "--strict", CHART, "--values", values)
    (tmp_path / "all.yaml").write_text(text := helm("template", CHART, "--values", values))
    checked = call(Path(sys.executable).with_name("kubernetes-validate"), "--strict", "all.yaml")
    assert checked.count("passed") == len(list(filter(None, yaml.safe_load_all(text)))) > 12


@pytest.mark.parametrize(
    "mistake",
    ["image.tag=20270102", "flows.replica=5", "redis=redis://:word@cache", "rules.applyFrom=nwo"],
)
def test_a_mistake_in_the_values_is_refused(mistake):
    with pytest.raises(AssertionError, match="specifications of the schema"):
        helm("template", CHART, "--values", CHART / "ci/plain-values.yaml", "--set", mistake)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    faulthandler.cancel_dump_traceback_later()  # a busy machine compiles for longer than it allows
    return build_image(tmp_path_factory.mktemp("image") / "venv")


class Stack:
    """Has a host for Kafka, one for Redis, one for the API and two for the flows."""

    def __init__(self, folder, image, five):
        self.hosts = dict(
            zip(("kafka", "redis", "api", POD.format(0), POD.format(1)), five, strict=True)
        )
        self.hosts |= {"flows": five[3], "prometheus": five[4]}  # as compose calls them
        addresses = {name: one.address for name, one in self.hosts.items()}
        self.containers = Containers(folder, image, addresses)
        self.api = httpx2.Client(
            base_url=f"http://{five[2].address}:8000", timeout=90, trust_env=False
        )
        rules = {
            "ladderlog.toml": '[games.arena]\nmodes.duel.teams = 2\nboards.skill.by = "rating"'
        }
        env = os.environ | SECRET | {"LADDERLOG_FOLDER": str(self.containers.volume("own", rules))}
        words = installed("deploy", "docker-compose"), "config", "--format=json"
        self.services = json.loads(call(*words, cwd=ROOT, env=env))["services"]

    def up(self, name):
        """Kafka's image makes its variables into settings, and formats its storage."""
        service, volume = self.services[name], self.containers.volume
        mounts = [(volume(f"tmp-{name}"), "/tmp", False)]
        for one in service["volumes"]:
            outer = one["source"] if one["type"] == "bind" else volume(one["source"])
            mounts.append((outer, one["target"], one.get("read_only", False)))
        env, host = service.get("environment", {}), self.hosts[name]
        if name in FLAGS:
            words = [*(service.get("command") or [name]), *FLAGS[name]]
            return self.containers.start(host, [], {}, mounts, words)
        if name != "kafka":
            return self.containers.start(host, service["command"], env, mounts)
        lines = (
            f"{key[6:].lower().replace('_', '.')}={one}"
            for key, one in env.items()
            if key.startswith("KAFKA_")
        )
        (mounts[0][0] / "settings").write_text("\n".join(lines))
        formatting = java(
            "kafka.tools.StorageTool", "format", "-c", "/tmp/settings", "-t", env["CLUSTER_ID"]
        )
        mounts.append((jars := Path(kafka_jars()).parent, jars, True))
        assert self.containers.start(host, [], {}, mounts, formatting).wait() == 0, (
            self.containers.messages
        )
        return self.containers.start(host, [], {}, mounts, java("kafka.Kafka", "/tmp/settings"))

    def answers(self, host, port, path):
        with suppress(httpx2.HTTPError):
            url = f"http://{self.hosts[host].address}:{port}{path}"
            return httpx2.get(url, trust_env=False).is_success

    def play(self, winner, loser):
        """Returns the winner's new rating."""
        api, server = self.api, {"headers": bearer("server")}
        eventually(lambda: self.answers("api", 8000, "/healthz"))
        eventually(lambda: api.get("/v1/queues?game=arena", headers=bearer("operator")).is_success)
        eventually(lambda: self.answers(POD.format(0), 9100, "/readyz"))
        region = {"region": "eu"} if self.has_zones else {}
        lease = {"game": "arena", "server_id": winner, "capacity": 2, "seconds": 100, **region}
        ok(api.post("/v1/servers", json=lease, **server))
        for who in (winner, loser):
            ticket = {"game": "arena", "members": [who], **region}
            ok(api.post("/v1/matchmaking/queue", json=ticket, headers=bearer("gateway")))
        (made,) = ok(api.get(f"/v1/servers/{winner}/matches?game=arena&wait=60", **server))[
            "matches"
        ]
        body = result((winner, 1), (loser, 0), game="arena", match_token=made["match_token"])
        ok(api.post(f"/v1/matches/{made['match_id']}/result?wait=true", json=body, **server))
        ok(api.post("/v1/servers", json=lease | {"seconds": 0}, **server))
        history = api.get(f"/v1/players/{winner}/history?game=arena", headers=bearer("reader"))
        return ok(history)["ratings"][0]["rating"]

    def close(self):
        self.api.close()
        self.containers.close()


@pytest.fixture
def stack(tmp_path, image):
    with hosts(5) as (bridge, five), closing(Stack(tmp_path, image, five)) as made:
        made.bridge, made.has_zones = bridge, False
        for name in ("kafka", "redis"):
            made.up(name)
        probe = f"exec 3<>/dev/tcp/{five[0].address}/29092"
        eventually(
            lambda: subprocess.run(["bash", "-c", probe], capture_output=True).returncode == 0
        )
        yield made
        print(made.containers.messages[-5000:])
        assert "is compiled at each start" not in made.containers.messages


def test_the_compose_file_plays_a_match_and_all_of_it_outlasts_a_reboot(stack):
    began = time.monotonic()
    for name in ("flows", "api", "prometheus"):
        stack.up(name)
    assert stack.play("ann", "bob") > 0
    print(f"a match was played {time.monotonic() - began:.0f} s after the start")
    assert {one["restart"] for one in stack.services.values()} == {"unless-stopped"}

    def query(expression):
        url = f"http://{stack.hosts['prometheus'].address}:9090/api/v1/query"
        return ok(httpx2.get(url, params={"query": expression}, trust_env=False))["data"]["result"]

    eventually(lambda: len(query("up == 1")) == 2)
    panels = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]

    def shown(panel):
        return [query(one["expr"]) for one in panel["targets"]]

    # The first scrape may have come before the flows had begun.
    eventually(lambda: all(shown(panels[0]) + shown(panels[1])))
    for panel in panels[2:]:
        shown(panel)  # which fails if Prometheus refuses a query


class Release:
    """The pods of one revision of the chart."""

    def __init__(self, stack, secret, *flags):
        text = helm("template", "it", CHART, "--values", CHART / "ci/plain-values.yaml", *flags)
        self._stack, self._secret, self.all = (
            stack,
            secret,
            list(filter(None, yaml.safe_load_all(text))),
        )
        stack.containers.volume("rules", self.of_kind("ConfigMap")[0]["data"])

    def of_kind(self, kind):
        return [one for one in self.all if one["kind"] == kind]

    def start(self, resource, host, index=""):
        """Waits until its probes pass, if it has any."""
        pod = resource["spec"].get("jobTemplate", resource)["spec"]["template"]["spec"]
        (container,), containers = pod["containers"], self._stack.containers
        assert pod["securityContext"]["runAsUser"] == 10001
        assert container["securityContext"]["readOnlyRootFilesystem"]
        env = self._secret | {one["name"]: one.get("value", index) for one in container["env"]}
        own = f"{resource['metadata']['name']}-{index}"
        mounts = [
            (
                containers.volume(one["name"] + ("" if one.get("readOnly") else own)),
                one["mountPath"],
                one.get("readOnly"),
            )
            for one in container["volumeMounts"]
        ]
        words = [
            re.sub(r"\$\((\w+)\)", lambda name: str(env[name[1]]), one) for one in container["args"]
        ]
        process = containers.start(self._stack.hosts[host], words, env, mounts)
        ports = {one["name"]: one["containerPort"] for one in container.get("ports", ())}
        for probe in (container[name]["httpGet"] for name in container if name.endswith("Probe")):
            eventually(
                lambda it=probe: (
                    process.poll() is not None
                    or self._stack.answers(host, ports[it["port"]], it["path"])
                )
            )
            assert process.poll() is None, containers.messages[-3000:]
        return process

    def start_flows(self, index):
        return self.start(*self.of_kind("StatefulSet"), POD.format(index), index)

    def run_jobs(self, kind, hook=""):
        for job in (one for one in self.of_kind(kind) if hook in str(one["metadata"])):
            assert self.start(job, "api").wait() == 0, self._stack.containers.messages[-3000:]


def test_the_chart_plays_a_match_and_rolls_out_new_rules(stack, tmp_path):
    (folder := tmp_path / "s3").mkdir()
    with seaweed(folder, stack.bridge) as (url, _):
        stack.has_zones, secret = True, SECRET | s3_variables(url)
        first = Release(stack, secret)
        pods = [first.start_flows(index) for index in range(2)]
        first.start(*first.of_kind("Deployment"), "api")
        assert stack.play("ann", "bob") == 1510

        rules = first.of_kind("ConfigMap")[0]["data"]["ladderlog.toml"]
        (tmp_path / "new.toml").write_text(rules.replace("k = 20", "k = 40"))
        second = Release(stack, secret, "--set-file=rules.toml=new.toml")
        second.run_jobs("Job", "pre-upgrade")
        for index in (1, 0):
            pods[index].kill()
            pods[index].wait()
            pods[index] = second.start_flows(index)
        second.run_jobs("Job", "post-upgrade")
        assert stack.play("cy", "di") == 1520
        second.run_jobs("CronJob")
        assert [one.poll() for one in pods] == [None, None]
