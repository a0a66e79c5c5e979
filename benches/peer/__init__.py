"""The peer: OR-Tools CP-SAT, on a model as a specialist would write it.

Replicas are counted, not enumerated; like machines are used in order; a best-fit placement is the hint.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ortools.sat.python import cp_model

from inputs import Block
from peer.hint import best_fit
from peer.model import Model
from peer.problem import Counts, Problem

WORKERS = 2


@dataclass(frozen=True)
class Answer:
    values: list[float] | None
    """Those of the goals, if there is a placement."""
    proven: bool
    seconds: float
    """Of the solve alone, without the hint and the building of the model."""


def solve(spec: Block, seconds: float, is_valid: Callable[[Counts], bool]) -> Answer:
    """The better of CP-SAT's answer and its hint."""
    problem = Problem(spec)
    hint, machines = best_fit(problem), list(problem.machines)
    found = [hint] if hint and is_valid(hint) else []
    if found and not problem.current and len(set(map(problem.likeness, machines))) == 1:
        machines = machines[: len(hosts(found[0]))]
    model = Model(problem, machines)
    if hint:
        for role, counts in model.counts.items():
            for machine, count in counts.items():
                model.cp.add_hint(count, hint[role][machine])
        in_use = hosts(hint)
        for machine, used in model.used.items():
            model.cp.add_hint(used, machine in in_use)
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, WORKERS
    status = solver.solve(model.cp)
    if status != cp_model.UNKNOWN:
        assert status in (cp_model.OPTIMAL, cp_model.FEASIBLE), f"CP-SAT says {status}"
        found.append({r: +Counter({m: solver.value(n) for m, n in on.items()}) for r, on in model.counts.items()})
        assert is_valid(found[-1]), "the peer's placement breaks the spec"
    return Answer(min(map(problem.values, found), default=None), status == cp_model.OPTIMAL, solver.wall_time)


def hosts(counts: Counts) -> set[str]:
    return {machine for on in counts.values() for machine in on}
