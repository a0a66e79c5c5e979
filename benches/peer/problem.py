"""A spec as the peer sees it. Only the keys that the generated tasks use are read."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from inputs import Block

THOUSANDTHS = {"m": 1, "": 1000, "G": 10**12, "T": 10**15, "Mi": 1000 << 20, "Gi": 1000 << 30}

Counts = dict[str, Counter[str]]
"""For each role, its replicas on each machine that has any."""


def amounts(block: Block) -> Counter[str]:
    parts = {name: re.findall(r"(\d+)(\w*)", str(text))[0] for name, text in block.items()}
    return Counter({name: int(digits) * THOUSANDTHS[unit] for name, (digits, unit) in parts.items()})


@dataclass(frozen=True)
class Machine:
    usable: Counter[str]
    labels: dict[str, str]
    cost: int


@dataclass(frozen=True)
class Rule:
    """`apart` is a limit of 0 in the domains that hold one of the `others`."""

    kind: Literal["limit", "spread", "near"]
    roles: tuple[str, ...]
    scope: str
    most: int = 0
    others: tuple[str, ...] = ()


class Problem:
    def __init__(self, spec: Block) -> None:
        self.machines: dict[str, Machine] = {}
        for pool, block in spec["machines"].items():
            usable = amounts(block["resources"]) - amounts(block.get("reserved", {}))
            for i in range(block["count"]):
                labels = {
                    key: v[i % len(v)] if isinstance(v, list) else v for key, v in block.get("labels", {}).items()
                }
                name = f"{pool}-{i + 1}"
                self.machines[name] = Machine(usable, labels | {"pool": pool, "machine": name}, block.get("cost", 1))
        self.resources = sorted({name for machine in self.machines.values() for name in machine.usable})
        roles = {name: role for name, role in spec["roles"].items() if role.get("replicas") != "each"}
        everywhere = (amounts(role["needs"]) for name, role in spec["roles"].items() if name not in roles)
        self.overhead = sum(everywhere, Counter[str]())
        self.replicas: dict[str, int] = {name: role.get("replicas", 1) for name, role in roles.items()}
        self.needs = {name: amounts(role["needs"]) for name, role in roles.items()}
        self.wheres: dict[str, Block] = {name: role.get("where", {}) for name, role in roles.items()}
        self.drained = set[str](spec.get("drain", []))
        self.current: Counts = {name: Counter(on) for name, on in spec.get("current", {}).items()}
        self.rules = [rule for name, role in roles.items() for rule in rules((name,), role)]
        self.rules += [rule for block in spec.get("rules", {}).values() for rule in rules(block["roles"], block)]
        named: list[str] = spec.get("minimize", [])
        self.goals = named + [goal for goal in ("moves", "penalty", "cost") if goal not in named]

    def room(self, machine: str, resource: str) -> int:
        return self.machines[machine].usable[resource] - self.overhead[resource]

    def admits(self, role: str, machine: str) -> bool:
        labels = self.machines[machine].labels
        return machine not in self.drained and all(labels[key] in values for key, values in self.wheres[role].items())

    def domain(self, machine: str, scope: str) -> str:
        return self.machines[machine].labels[scope]

    def likeness(self, machine: str) -> tuple[object, ...]:
        """Empty machines with equal likeness are interchangeable."""
        labels = self.machines[machine].labels
        return machine in self.drained, *(value for key, value in labels.items() if key != "machine")

    def values(self, counts: Counts) -> list[float]:
        loads: dict[str, Counter[str]] = {}
        for role, on in counts.items():
            for machine in on.elements():
                loads.setdefault(machine, self.overhead.copy()).update(self.needs[role])
        percents = (-(-100 * n // self.machines[m].usable[r]) for m, load in loads.items() for r, n in load.items())
        values = {
            "moves": sum((before - counts[role]).total() for role, before in self.current.items()),
            "penalty": 0,
            "cost": sum(self.machines[machine].cost for machine in loads),
            "peak": max(percents),
        }
        return [values[goal] for goal in self.goals]


def rules(subjects: tuple[str, ...], block: Block) -> list[Rule]:
    roles = tuple(sorted(subjects))
    found = [Rule("limit", roles, scope, most) for scope, most in block.get("max_per", {}).items()]
    found += [Rule("spread", roles, block["spread"], 1)] if "spread" in block else []
    found += [Rule("limit", roles, scope, 0, tuple(sorted(others))) for scope, others in block.get("apart", {}).items()]
    return found + [
        Rule("near", roles, scope, 0, (it,)) for scope, others in block.get("near", {}).items() for it in others
    ]
