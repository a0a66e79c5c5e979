"""How good the plans for large fleets are, and how the first one's cost grows with the spec."""

from bench import Bench, Run
from inputs import TASKS
from tables import at_two_sizes, cost, number, table

EXTREMES = {
    "soft": "`drain`, with three soft rules in every role",
    "power": "`drain`, with a power budget for each rack as an expression",
    "catalogue": "`buy`, with `count: any`",
    "chain": "one `after` chain, with five roles for each machine",
    "wide": "one role with ten replicas on each machine, and a drain",
    "resources": "50 resources",
}


def gaps(bench: Bench) -> str:
    size, _ = bench.sizes(1000, 0)

    def row(task: str) -> list[str]:
        run = bench.plan(bench.generated(task, size), "--format", "json")
        goal, value, bound = run.first_goal()
        return [task, goal, *against_bound(value, bound), cost(run)]

    return table(["Task", "Goal", "Value", "Bound", "Gap", "Time, memory"], map(row, TASKS))


def sizing(bench: Bench) -> str:
    size, _ = bench.sizes(300, 0)

    def row(seed: int) -> list[str]:
        flags = ("--lose", "zone", "--time-limit", "10s", "--format", "json")
        run = bench.plan_once("size", bench.generated("buy", size, seed), *flags)
        _, value, bound = run.first_goal()
        return [str(seed), *against_bound(value, bound), cost(run)]

    return table(["Seed", "Cost", "Bound", "Gap", "Time, memory"], map(row, (1, 2)))


def against_bound(value: float, bound: float) -> list[str]:
    return [number(value), number(bound), f"{1 - bound / value:.2%}"]


def growth(bench: Bench) -> str:
    return first_plans(bench, "Task", {task: task for task in TASKS})


def extremes(bench: Bench) -> str:
    return first_plans(bench, "Spec", EXTREMES)


def first_plans(bench: Bench, subject: str, labels: dict[str, str]) -> str:
    sizes = bench.sizes(1000, 10_000)

    def runs(family: str) -> list[Run]:
        return [bench.plan(bench.generated(family, size), "--first", "--format", "json") for size in sizes]

    rows = ((label, runs(family)) for family, label in labels.items())
    return at_two_sizes(subject, (f"{size:,} machines" for size in sizes), rows)
