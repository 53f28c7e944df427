"""The tasks of `benches/peers`, and their table."""
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import delay
from measure import Cost, Env, Screen, in_turn, run

HERE = Path(__file__).parent
HOME, LAB = Path(os.environ["BENCH_HOME"]), Path(os.environ["LAB_DIR"])
SYNCHOLD, ROUNDS = os.environ["SYNCHOLD"], int(os.environ.get("ROUNDS", 5))
SEED = os.environ.get("SEED", str(random.randrange(1 << 30)))
NEAR: Env = {name: os.environ[name] for name in ("PATH", "KUBECONFIG", "ARGOCD_CONFIG_DIR", "LAB_DIR", "LAB_GIT")} | {"HOME": str(HOME), "SYNCHOLD_NO_WARDEN": "true"}
SHAPES = 8
CURL = f"curl -sf --cacert {LAB}/certs/apiserver.crt -H 'Authorization: Bearer admin-token'"
LIMITS = (f"{size}Mi" for size in itertools.count(300))


def far() -> Env:
    """The same lab, 80 ms away."""
    ports = {port: str(delay.start(int(port), 0.08)) for url in ("LAB_KUBE", "LAB_API", "LAB_GIT") for port in [os.environ[url].rsplit(":", 1)[1]]}
    def moved(text: str) -> str:
        return re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: ports.get(port[0], port[0]), text)
    for name, source in (("far/kubeconfig", os.environ["KUBECONFIG"]), ("far/config", LAB / "argocd/config")):
        (HOME / name).parent.mkdir(exist_ok=True)
        (HOME / name).write_text(moved(Path(source).read_text()))
        (HOME / name).chmod(0o600)
    git = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{moved(os.environ['LAB_GIT'])}.insteadOf", "GIT_CONFIG_VALUE_0": os.environ["LAB_GIT"]}
    return NEAR | git | {"KUBECONFIG": str(HOME / "far/kubeconfig"), "ARGOCD_CONFIG_DIR": str(HOME / "far")}


def show(task: str, unit: str, ours: float, peer: str = "", theirs: float = 0) -> None:
    against = f"{peer} | {theirs:.4g} {unit} | {theirs / max(ours, 1e-9):.1f}x" if peer else "| |"
    print(f"| {task} | {ours:.4g} {unit} | {against} |", flush=True)


def heading(text: str) -> None:
    print(f"\n### {text}\n\n| task | synchold | peer | its cost | ratio |\n| --- | --- | --- | --- | --- |", flush=True)


def alone(task: str, line: str, env: Env = NEAR, rounds: int = ROUNDS, codes: tuple[int, ...] = (0,)) -> None:
    work = partial(run, f"exec {SYNCHOLD} {line}", env, codes)
    cost = in_turn([work], rounds)[0] if rounds > 1 else work()
    show(f"{task} ({cost.mebibytes:.0f} MiB)", "s", cost.seconds)


def one_application(env: Env) -> None:
    tasks = [partial(run, f"exec {line}", env) for line in (f"{SYNCHOLD} status solo", "argocd app get solo", f"{SYNCHOLD} diff solo", "argocd app diff solo")]
    status, get, diff, theirs, cloned = in_turn(tasks + [partial(run, f"exec {SYNCHOLD} diff solo", env | {"ARGOCD_CONFIG_DIR": "/nonexistent"})], ROUNDS * 2)
    show("`status`", "s", status.seconds, "`argocd app get`", get.seconds)
    show("`diff`, with a login", "s", diff.seconds, "`argocd app diff`", theirs.seconds)
    show("`diff`, with a warm clone", "s", cloned.seconds, "`argocd app diff`", theirs.seconds)
    alone("`hold --dry-run`", "hold deep-a --for 5m --reason bench --dry-run", env)
    screen = Screen([SYNCHOLD, "solo"], env)
    show("`synchold APP`, until its diff", "s", screen.until("No +differences"))
    screen.close()


def incident(env: Env) -> None:
    def ours(mode: str) -> Cost:
        fix = f"kubectl -n deep-a set resources deployment/web --limits memory={next(LIMITS)}"
        return run(f"{SYNCHOLD} hold deep-a --mode {mode} --for 5m --reason bench --yes; {fix}; {SYNCHOLD} finish deep-a --yes", env)
    # The script pauses as `sync` does. After a sync by hand and with no lock, the default is `reconcile`.
    for mode in ("sync", "reconcile"):
        mine, theirs = in_turn([partial(ours, mode), lambda: run(f"exec {HERE}/by-hand {next(LIMITS)}", env)], ROUNDS)
        show(f"hold in mode {mode}, fix, finish", "s", mine.seconds, "the same steps by hand", theirs.seconds)


def ticket(env: Env) -> None:
    apps = ("deep-a", "deep-b", "kid-a")
    def ours() -> Cost:
        fixes = "; ".join(f"kubectl -n {app} set resources deployment/web --limits memory={next(LIMITS)}" for app in apps)
        return run(f"{SYNCHOLD} hold {' '.join(apps)} --mode sync --ticket INC-7 --for 5m --reason bench --yes; {fixes}; {SYNCHOLD} finish --ticket INC-7 --yes", env)
    mine, theirs = in_turn([ours, lambda: run("; ".join(f"{HERE}/by-hand {next(LIMITS)}" for _ in apps), env)], 3)
    show("hold, fix and finish three", "s", mine.seconds, "the same steps by hand, three times", theirs.seconds)


def against_list() -> None:
    """What should not follow the size of the fleet, as a multiple of a list. The round that is not counted makes the index."""
    quick = ["find solo", "find argocd", "edit solo --set limits.memory=1Gi --dry-run"]
    slow = ["find deployment/web", "find solo/web-5d8f7c9b4-x2k9p", "find registry.example/web:1.4.0", "gate"]
    for yardstick, lines, rounds in (("list", quick, ROUNDS), ("list -o wide", slow, 1)):
        base, *costs = in_turn([partial(run, f"exec {SYNCHOLD} {line}", NEAR, (0, 1)) for line in [yardstick, *lines]], rounds)
        for line, cost in zip(lines, costs):
            print(f"| `{line}` ({cost.mebibytes:.0f} MiB) | {cost.seconds:.4g} s | its own `{yardstick}` | {base.seconds:.4g} s | {cost.seconds / base.seconds:.1f}x the cost |", flush=True)


def listing(env: Env) -> None:
    ours, theirs = in_turn([partial(run, f"exec {line}", env) for line in (f"{SYNCHOLD} list", "argocd app list")], ROUNDS)
    show("`list`", "s", ours.seconds, "`argocd app list`, warm", theirs.seconds)
    kubectl = run("exec kubectl get applications -A", env)
    show("`list`", "s", ours.seconds, "kubectl", kubectl.seconds)
    show("`list`, peak memory", "MiB", ours.mebibytes, "kubectl", kubectl.mebibytes)


def floors(env: Env) -> None:
    """What the API server takes to send each kind of list to a client that does nothing with it."""
    server = re.findall(r"https://[\d.:]+", Path(env["KUBECONFIG"]).read_text())[0]
    table = "application/json;as=Table;g=meta.k8s.io;v=v1"
    lists = {"bare rows": (table, "&includeObject=None"), "rows with metadata": (table, ""), "whole objects": ("application/json", "")}
    for name, (accept, query) in lists.items():
        line = f"exec {CURL} -H 'Accept: {accept}' -H 'Accept-Encoding: gzip' '{server}/apis/argoproj.io/v1alpha1/applications?resourceVersion=0{query}'"
        show(f"floor: curl of {name}", "s", in_turn([partial(run, line, env)], 3)[0].seconds)


def other_commands() -> None:
    for line in ("report", "gate solo", "doctor solo", "sync solo --dry-run"):
        alone(f"`{line}`", line)
    alone("`verify solo`", "--read-only verify solo", codes=(0, 1))
    alone("`warden --once --notify-only`", "warden --once --notify-only", rounds=1)


def screens(env: Env, idles: bool) -> None:
    def costs(args: list[str]) -> tuple[float, float, float, float]:
        screen = Screen(args, env)
        first, full = screen.until("Synced|OutOfSync"), screen.until_live() if args == [SYNCHOLD] else 0
        return first, full, screen.idle_percent() if idles else 0, screen.close()
    ours, k9s = costs([SYNCHOLD]), costs(["k9s", "--splashless", "-c", "applications"])
    show("TUI, first rows", "s", ours[0], "k9s", k9s[0])
    show("TUI, every column filled", "s", ours[1], "k9s, first rows", k9s[0])
    show("TUI, peak memory", "MiB", ours[3], "k9s", k9s[3])
    if idles:
        show("TUI, CPU when idle", "%", ours[2], "k9s", k9s[2])


def edit_to_screen() -> None:
    run(f"{SYNCHOLD} hold solo --for 5m --reason bench --yes", NEAR)
    screen, lags = Screen([SYNCHOLD, "solo"], NEAR), []
    screen.until("No +differences")
    for letter in "ABCDEFG":
        screen.wait(0.7)
        screen.send("")
        patch = json.dumps({"metadata": {"annotations": {"bench": letter * 9}}})
        sent = time.perf_counter()
        run(f"exec {CURL} -X PATCH -H 'Content-Type: application/merge-patch+json' "
            f"-d '{patch}' {os.environ['LAB_KUBE']}/apis/apps/v1/namespaces/solo/deployments/web", NEAR)
        lags.append(screen.until(letter * 9, sent))
    screen.close()
    show("a hand edit, from starting curl to the open diff", "s", statistics.median(lags))
    run(f"{SYNCHOLD} release solo --discard --yes", NEAR)


def large_applications() -> None:
    clone = LAB / "shapes"
    def config_map(name: str, data: dict[str, str]) -> str:
        return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
    apps = {f"many-{count}": "\n---\n".join(config_map(f"c{n}", {"key": "value"}) for n in range(count)) for count in (200, 2000)}
    apps |= {f"big-{size}kb": config_map("c0", {"key": "value"} | {f"k{n}": "x" * 990 for n in range(size)}) for size in (100, 1000)}
    run(f"git -C {clone} pull -q --ff-only", NEAR)
    for name, text in apps.items():
        (clone / name).mkdir()
        (clone / name / "all.yaml").write_text(text)
    run(f"cd {clone}; git add -A; git commit -qm Grow; git push -q", NEAR)
    for name in apps:
        run(f"argocd app create {name} --repo {os.environ['LAB_GIT']}/shapes.git --path {name} --dest-namespace {name} --dest-name in-cluster "
            f"--sync-option CreateNamespace=true --sync-option ServerSideApply=true; argocd app sync {name}; argocd app wait {name} --sync", NEAR)
        ours, theirs = in_turn([partial(run, f"exec {line} {name}", NEAR) for line in (f"{SYNCHOLD} diff", "argocd app diff")], 3)
        show(f"`diff` of {name} ({ours.mebibytes:.0f} MiB)", "s", ours.seconds, "`argocd app diff`", theirs.seconds)
        run(f"kubectl -n {name} patch configmap c0 -p '{{\"data\": {{\"key\": \"other\"}}}}'", NEAR)
        alone(f"`capture --dry-run` of {name}", f"capture {name} --dry-run", rounds=3)
        run(f"kubectl delete application {name}", NEAR)


def bulk_holds() -> None:
    for count in (20, 200):
        spec = {"project": "default", "source": {"repoURL": f"{os.environ['LAB_GIT']}/shapes.git", "path": "empty", "targetRevision": "main"},
                "destination": {"name": "in-cluster", "namespace": "default"}, "syncPolicy": {"automated": {"selfHeal": True}}}
        generator = {"list": {"elements": [{"n": str(n)} for n in range(count)]}}
        made = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "bulk"},
                "spec": {"generators": [generator], "template": {"metadata": {"name": "bulk-{{n}}", "labels": {"bulk": "yes"}}, "spec": spec}}}
        run(f"cd {LAB}/shapes; git pull -q --ff-only; mkdir -p empty; echo {count} >empty/README; git add -A; git commit -qm Empty; git push -q", NEAR)
        subprocess.run(["kubectl", "apply", "-f", "-"], input=json.dumps(made).encode(), env=NEAR, check=True, stdout=subprocess.DEVNULL)
        run(f"until [ $({SYNCHOLD} list -l bulk | grep -c ' Synced') = {count} ]; do sleep 1; done", NEAR)
        alone(f"`hold` of {count}", "hold --appset bulk --for 9m --reason bench --yes", rounds=1)
        alone(f"`release` of {count}", "release --appset bulk --yes", rounds=1)
    run("kubectl delete applicationset bulk; kubectl delete applications -l bulk --ignore-not-found --wait=false", NEAR)


def main() -> None:
    away, made = far(), SHAPES
    print(f"{os.cpu_count()} cores, fleet seed {SEED}")
    for size in [int(size) for size in sys.argv[1:]] or [SHAPES, 500, 5000, 10000]:
        if size > made:
            run(f"{HERE}/../../tests/lab/fleet {size - SHAPES} {SEED} {made - SHAPES}", NEAR)
            made = size
        heading(f"{size} Applications")
        one_application(NEAR)
        listing(NEAR)
        against_list()
        if size == SHAPES:
            incident(NEAR)
            ticket(NEAR)
        if os.environ.get("QUICK"):
            continue
        floors(NEAR)
        screens(NEAR, size >= 5000)
        other_commands()
        if size == SHAPES:
            edit_to_screen()
        if size in (SHAPES, 5000):
            heading(f"{size} Applications, 80 ms away")
            one_application(away)
            listing(away)
            floors(away)
            screens(away, False)
        if size == SHAPES:
            incident(away)
            heading("Large Applications, and many holds")
            large_applications()
            bulk_holds()


main()
