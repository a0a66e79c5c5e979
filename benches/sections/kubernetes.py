"""Importing a cluster's dump, and public manifests."""

import subprocess
from pathlib import Path

from bench import Bench
from sections.commands import measured
from tables import at_two_sizes, duration, number, table

COMMANDS = """
    import kubernetes JSON -o CLUSTER
    import kubernetes YAML -o CLUSTER
    CLUSTER
    export CLUSTER --drain node-00001 --first --as kubernetes
"""
MANIFESTS = {"microservices-demo": "online-boutique.yaml", "kube-prometheus": "kube-prometheus"}


def cluster(bench: Bench) -> str:
    sizes = bench.sizes(500, 5000)

    def file(word: str, nodes: int) -> Path:
        def dump(path: Path) -> None:
            with path.open("w") as out:
                subprocess.run(
                    [bench.binaries / "examples/kubernetes_dump", str(nodes), word.lower()], stdout=out, check=True
                )

        return (
            bench.scratch / f"cluster-{nodes}.yaml"
            if word == "CLUSTER"
            else bench.cached(f"dump-{nodes}.{word.lower()}", dump)
        )

    heads = (f"{nodes:,} nodes, {file('JSON', nodes).stat().st_size / 1e6:,.0f} MB of JSON" for nodes in sizes)
    return at_two_sizes("Command", heads, measured(bench, COMMANDS, sizes, file))


def manifests(bench: Bench) -> str:
    def row(name: str) -> list[str]:
        files = (bench.data / "kubernetes" / MANIFESTS[name], "--catalogue", bench.data / "inventory/aws_us-east-1.csv")
        imported = bench.plan("import", "kubernetes", *files, "-o", "spec.yaml")
        planned = bench.plan("spec.yaml", "--format", "json")
        result, (_, price, bound) = planned.result(), planned.first_goal()
        counts = sum(map(len, result["placement"].values())), len(result["machines"]), price, bound
        return [name, *map(number, counts), duration(imported.seconds + planned.seconds)]

    return table(["Manifests", "Pods", "Machines", "Dollars an hour", "Bound", "Import and plan"], map(row, MANIFESTS))
