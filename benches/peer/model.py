"""The problem as CP-SAT's variables and constraints."""

import math
from collections import defaultdict

from ortools.sat.python import cp_model

from peer.problem import Problem, Rule


class Model:
    def __init__(self, problem: Problem, machines: list[str]) -> None:
        self.problem, self.machines, self.cp = problem, machines, cp_model.CpModel()
        self.used = {machine: self.cp.new_bool_var("") for machine in machines}
        self.counts = {role: self.place(role) for role in problem.replicas}
        self.peak = self.cp.new_int_var(0, 100, "")
        self.presences: dict[tuple[tuple[str, ...], str], dict[str, cp_model.IntVar]] = {}
        for resource in problem.resources:
            self.limit(resource)
        for rule in problem.rules:
            self.enforce(rule)
        self.order_like_machines()
        self.minimise()

    def place(self, role: str) -> dict[str, cp_model.IntVar]:
        problem, counts = self.problem, {}
        limits = [it.most for it in problem.rules if role in it.roles and it.kind == "limit" and not it.others]
        for machine in self.machines:
            fitting = [problem.room(machine, r) // need for r, need in problem.needs[role].items() if need]
            most = min([problem.replicas[role], *limits, *fitting])
            if most > 0 and problem.admits(role, machine):
                counts[machine] = self.cp.new_int_var(0, most, "")
                self.cp.add(counts[machine] <= most * self.used[machine])
        self.cp.add(cp_model.LinearExpr.sum(list(counts.values())) == problem.replicas[role])
        return counts

    def limit(self, resource: str) -> None:
        problem, overhead = self.problem, self.problem.overhead[resource]
        needs = {role: it[resource] for role, it in problem.needs.items() if it[resource]}
        unit = math.gcd(overhead, *needs.values(), *(it.usable[resource] for it in problem.machines.values()))
        for machine, used in self.used.items():
            here = [role for role in needs if machine in self.counts[role]]
            counts = [self.counts[role][machine] for role in here]
            load = cp_model.LinearExpr.weighted_sum(counts, [needs[role] // unit for role in here])
            self.cp.add(load <= problem.room(machine, resource) // unit * used)
            if "peak" in problem.goals:
                usable = problem.machines[machine].usable[resource]
                self.cp.add(100 * (load + overhead // unit * used) <= usable // unit * self.peak)

    def tally(self, roles: tuple[str, ...], scope: str) -> dict[str, cp_model.LinearExpr]:
        terms = defaultdict(list)
        for role in roles:
            for machine, count in self.counts[role].items():
                terms[self.problem.domain(machine, scope)].append(count)
        return {domain: cp_model.LinearExpr.sum(counts) for domain, counts in terms.items()}

    def presence(self, roles: tuple[str, ...], scope: str) -> dict[str, cp_model.IntVar]:
        if (roles, scope) not in self.presences:
            flags = self.presences[roles, scope] = {}
            for domain, count in self.tally(roles, scope).items():
                flags[domain] = self.cp.new_bool_var("")
                self.cp.add(count >= 1).only_enforce_if(flags[domain])
                self.cp.add(count == 0).only_enforce_if(~flags[domain])
        return self.presences[roles, scope]

    def enforce(self, rule: Rule) -> None:
        problem, counts = self.problem, self.tally(rule.roles, rule.scope)
        others = self.presence(rule.others, rule.scope)
        if rule.kind == "spread":
            total = sum(problem.replicas[role] for role in rule.roles)
            low, high = self.cp.new_int_var(0, total, ""), self.cp.new_int_var(0, total, "")
            admitting = (m for m in problem.machines if any(problem.admits(role, m) for role in rule.roles))
            for domain in dict.fromkeys(problem.domain(machine, rule.scope) for machine in admitting):
                self.cp.add(low <= counts.get(domain, 0))
                self.cp.add(high >= counts.get(domain, 0))
            self.cp.add(high - low <= rule.most)
            return
        for domain, count in counts.items():
            if rule.kind == "near":
                self.cp.add(count <= 0).only_enforce_if([~others[domain]] if domain in others else [])
            elif not rule.others:
                self.cp.add(count <= rule.most)
            elif domain in others:
                self.cp.add(count <= rule.most).only_enforce_if(others[domain])

    def order_like_machines(self) -> None:
        busy = {machine for on in self.problem.current.values() for machine in on}
        last: dict[object, str] = {}
        for machine in (it for it in self.machines if it not in busy):
            kind = self.problem.likeness(machine)
            if kind in last:
                self.cp.add_implication(self.used[machine], self.used[last[kind]])
            last[kind] = machine

    def minimise(self) -> None:
        """One weighted sum, in which a unit of each goal outweighs all of the goals after it."""
        moves = []
        for role, running in self.problem.current.items():
            for machine, before in running.items():
                left = self.cp.new_int_var(0, before, "")
                self.cp.add(left >= before - self.counts[role].get(machine, 0))
                moves.append((1, left, before))
        costs = [(self.problem.machines[machine].cost, used, 1) for machine, used in self.used.items()]
        terms = {"moves": moves, "penalty": [], "cost": costs, "peak": [(1, self.peak, 100)]}
        variables, weights, step = [], [], 1
        for goal in reversed(self.problem.goals):
            unit = math.gcd(*(weight for weight, _, _ in terms[goal])) or 1
            variables += [variable for _, variable, _ in terms[goal]]
            weights += [weight // unit * step for weight, _, _ in terms[goal]]
            step *= 1 + sum(weight // unit * most for weight, _, most in terms[goal])
        self.cp.minimize(cp_model.LinearExpr.weighted_sum(variables, weights))
