"""`plan` beside CP-SAT, with a small part of its time."""

from collections import Counter
from collections.abc import Iterator

import peer
from bench import Bench, Run
from inputs import TASKS, generate
from peer.problem import Counts, Problem
from tables import duration, number, table

PEER_SECONDS, RATIOS = 30, (20, 100)
SHORTEST_LIMIT = 0.05
SIZES_AND_SEEDS = ((12, 2), (60, 1), (300, 1))


def race(bench: Bench) -> str:
    fleets = [(task, *fleet) for task in TASKS for fleet in SIZES_AND_SEEDS[: 1 if bench.trial else None]]
    wins = Counter[int]()

    def rows() -> Iterator[list[str]]:
        for fleet in fleets:
            yield contest(bench, *fleet, wins)
        yield ["Matched or beaten", "", "", *(f"{wins[ratio]} of {len(fleets)}" for ratio in RATIOS)]

    return table(
        ["Task (goals)", "Machines", "CP-SAT", *(f"`plan`, 1/{ratio} of the time" for ratio in RATIOS)], rows()
    )


def contest(bench: Bench, task: str, size: int, seed: int, wins: Counter[int]) -> list[str]:
    spec, seconds = generate(task, size, seed), bench.seconds(PEER_SECONDS)

    def is_valid(counts: Counts) -> bool:
        placed = spec | {"current": {role: list(on.elements()) for role, on in counts.items()}}
        return bench.plan_once("check", bench.written(placed), codes=(0, 1)).code == 0

    theirs = peer.solve(spec, seconds, is_valid)
    limits = {ratio: max(SHORTEST_LIMIT, theirs.seconds / 2 if theirs.proven else seconds / ratio) for ratio in RATIOS}
    runs = {limit: bench.within(limit, bench.generated(task, size, seed)) for limit in set(limits.values())}
    answers = [values for values in (theirs.values, *(run.values() for run in runs.values())) if values]
    goals = {at: goal for at, goal in enumerate(Problem(spec).goals) if any(values[at] for values in answers)}

    def cell(values: list[float] | None, proven: bool, seconds: float) -> str:
        found = "; ".join(number(values[at]) for at in goals) if values else "none"
        return f"{found}{'†' * proven} in {duration(seconds)}"

    row = [f"{task} ({', '.join(goals.values())})", str(size), cell(theirs.values, theirs.proven, theirs.seconds)]
    for ratio, limit in limits.items():
        run = runs[limit]
        won = matches(run, limit, theirs)
        wins[ratio] += won
        row.append(cell(run.values(), run.result()["status"] == "optimal", run.seconds) + ("" if won else ", **lost**"))
    return row


def matches(run: Run, limit: float, theirs: peer.Answer) -> bool:
    ours = run.values()
    if ours and theirs.values:
        assert (run.result()["objective"][0]["bound"] or 0) <= theirs.values[0], "the peer's placement beats the bound"
        assert not theirs.proven or ours >= theirs.values, "the plan beats the peer's optimum"
    return ours is not None and run.keeps_to(limit) and (theirs.values is None or ours <= theirs.values)
