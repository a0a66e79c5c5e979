"""The commands that run other commands, with `true` for each of those."""

from collections.abc import Iterator
from pathlib import Path

from bench import Bench, Run
from inputs import Block
from tables import at_two_sizes

PARALLEL = 64
NOTHING = ["/bin/true"]


def site(steps: int) -> Block:
    """One step in 20 prepares a machine. There is an operator for every ten steps, each after the one before it."""
    operators = {
        f"op{i}": {"check": NOTHING, "ensures": {f"fact{i}": "held"}, "requires": {f"fact{i - 1}": "held"} if i else {}}
        for i in range(steps // 10)
    }
    return {
        "machines": {"node": {"count": steps // 20, "resources": {"slots": 19}}},
        "roles": {"web": {"replicas": steps // 20 * 19, "needs": {"slots": 1}}},
        "deploy": {
            "max_parallel": PARALLEL,
            "actions": dict.fromkeys(("prepare", "start", "stop", "release"), NOTHING),
        },
    } | {"operators": operators}


def applying(bench: Bench) -> str:
    sizes = bench.sizes(1000, 10_000)

    def each_size(command: str, *flags: str) -> list[Run]:
        return [bench.plan_once(command, *spec(command, size), *flags, "--state", f"state-{size}") for size in sizes]

    def spec(command: str, size: int) -> list[Path]:
        blocks = site(size)
        if command == "apply":
            del blocks["operators"]
        return [] if command == "rollback" else [bench.written(blocks)]

    def xargs(size: int) -> Run:
        (bench.scratch / "numbers").write_text("1\n" * size)
        return bench.once("xargs", "-a", "numbers", "-P", PARALLEL, "-n", 1, *NOTHING)

    def rows() -> Iterator[tuple[str, list[Run]]]:
        yield f"`xargs -P {PARALLEL}`, for as many commands", list(map(xargs, sizes))
        yield "`plan apply`", each_size("apply", "--yes")
        yield "`plan apply`, to stop it all", each_size("apply", "--yes", "--set", "roles.web.replicas=0")
        yield "`plan history`", each_size("history")
        yield "`plan rollback`, to start it again", each_size("rollback", "--yes")
        yield "`plan operators`", each_size("operators")
        yield "`plan converge`", each_size("converge", "--machine", "node-1")

    return at_two_sizes("Command", (f"{size:,} steps" for size in sizes), rows())
