"""Specs that are large in one unusual direction."""

import random

from inputs.fleets import ZONES, buy, drain, needs
from inputs.writing import Block


def soft(size: int, rng: random.Random) -> Block:
    """A drain of `size` machines, where every role has three soft rules and the penalty comes first."""
    spec = drain(size, rng)
    names = list(spec["roles"])
    for name, role in spec["roles"].items():
        rival = rng.choice([other for other in rng.sample(names, 2) if other != name])
        wishes: list[Block] = [
            {"max_per": {"rack": 1}},
            {"where": {"zone": rng.sample(ZONES, 2)}},
            {"apart": {"rack": [rival]}},
        ]
        role["prefer"] = [wish | {"weight": rng.randint(1, 9)} for wish in wishes]
    return spec | {"minimize": ["penalty", "moves"]}


def chain(size: int, rng: random.Random) -> Block:
    """Five roles for each of `size` machines. Each starts after the one before it."""
    roles: Block = {}
    for i in range(size * 5):
        role = {"replicas": 2, "needs": needs(rng.randint(1, 20) * 100, 1024), "duration": f"{rng.randint(1, 60)}s"}
        roles[f"stage{i}"] = role | ({"after": [f"stage{i - 1}"]} if i else {})
    return {"machines": {"host": {"count": size, "resources": {"cpu": 16, "memory": "64Gi"}}}, "roles": roles}


def wide(size: int, rng: random.Random) -> Block:
    """One role with ten running replicas on each of `size` machines, and one machine in 13 to drain."""
    hosts = [f"host-{i + 1}" for i in range(size)]
    pool = {"count": len(hosts), "resources": {"cpu": 16, "memory": "64Gi"}, "labels": {"zone": ZONES}}
    web = {"replicas": size * 10, "needs": needs(1000, 2048), "spread": {"zone": 10}, "max_per": {"machine": 12}}
    current = {"web": rng.sample(hosts * 10, size * 10)}
    return {"machines": {"host": pool}, "roles": {"web": web}, "current": current, "drain": hosts[5::13]}


def resources(size: int, rng: random.Random) -> Block:
    """About `size` machines' worth of roles that each need some of 50 resources."""
    names = [f"r{i}" for i in range(50)]
    roles = {
        f"job{i}": {"replicas": rng.randint(1, 5), "needs": {name: rng.randint(1, 150) for name in names}}
        for i in range(size * 3)
    }
    return {"machines": {"host": {"count": size * 2, "resources": dict.fromkeys(names, 1000)}}, "roles": roles}


def power(size: int, rng: random.Random) -> Block:
    """A drain of `size` machines under a power budget for each rack, written as an expression."""
    spec = drain(size, rng)
    draw = "sum(100 + 5 * m.load.cpu for m in machines if m.labels.rack == rack)"
    budget = 380 * max(pool["count"] for pool in spec["machines"].values())
    racks = "set(m.labels.rack for m in machines)"
    return spec | {"constraints": {"power": f"all({draw} <= {budget} for rack in {racks})"}}


def catalogue(size: int, rng: random.Random) -> Block:
    """`buy`, with no end to the supply of any machine."""
    spec = buy(size, rng)
    for machine in spec["machines"].values():
        machine["count"] = "any"
    return spec
