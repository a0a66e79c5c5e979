"""A best-fit placement, for CP-SAT to start from."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from peer.problem import Counts, Problem, Rule


def best_fit(problem: Problem) -> Counts | None:
    """Largest role first, onto the fullest machine that the rules allow. What runs stays where it may."""
    names = list(problem.machines)
    index = {name: i for i, name in enumerate(names)}
    room = np.array([[problem.room(m, r) for r in problem.resources] for m in names], dtype=float)
    scale = np.maximum(room.mean(axis=0), 1)
    needs = {role: np.array([it[r] for r in problem.resources], dtype=float) for role, it in problem.needs.items()}
    cost = np.array([problem.machines[m].cost for m in names], dtype=float)
    scopes = {rule.scope for rule in problem.rules}
    domain = {s: np.unique([problem.domain(m, s) for m in names], return_inverse=True)[1] for s in scopes}
    watching: dict[str, list[Rule]] = defaultdict(list)
    for rule in problem.rules:
        for role in rule.roles + rule.others:
            watching[role].append(rule)
    where: dict[str, list[int]] = defaultdict(list)
    used = np.zeros(len(names), dtype=bool)

    def tally(roles: tuple[str, ...], scope: str) -> NDArray[np.intp]:
        """For each machine, the replicas of `roles` in its domain."""
        at = domain[scope]
        return np.bincount(at[[m for role in roles for m in where[role]]], minlength=at.max() + 1)[at]

    def allowed(role: str, admitted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        fits: NDArray[np.bool_] = admitted & (room >= needs[role]).all(axis=1)
        for rule in watching[role]:
            own, beside = tally(rule.roles, rule.scope), tally(rule.others, rule.scope) > 0 if rule.others else True
            if role not in rule.roles:
                fits &= own <= rule.most if rule.kind == "limit" else True
            elif rule.kind == "limit":
                fits &= ~((own >= rule.most) & beside)
            elif rule.kind == "near":
                fits &= beside
            else:
                fits &= own < own[admitted].min() + rule.most
        return fits

    def put(role: str, machine: int) -> None:
        room[machine] -= needs[role]
        used[machine] = True
        where[role].append(machine)

    for role, running in problem.current.items():
        for machine in running.elements():
            if problem.admits(role, machine):
                put(role, index[machine])
    followers = {role for rule in problem.rules if rule.kind == "near" for role in rule.roles}
    for role in sorted(needs, key=lambda role: (role in followers, -(needs[role] / scale).sum())):
        admitted = np.array([problem.admits(role, m) for m in names])
        for _ in range(problem.replicas[role] - len(where[role])):
            fits = allowed(role, admitted)
            if not fits.any():
                return None
            if (fits & used).any():
                score = np.where(fits & used, (room / scale).sum(axis=1), np.inf)
            else:
                score = np.where(fits, cost * (needs[role] / np.maximum(room, 1)).max(axis=1), np.inf)
            put(role, int(np.argmin(score)))
    return {role: Counter(names[m] for m in where[role]) for role in needs}
