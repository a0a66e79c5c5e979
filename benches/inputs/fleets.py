"""Planning tasks on generated fleets. `size` is about the number of machines in use."""

import random
from collections import Counter, defaultdict

from inputs.writing import Block

ZONES = ["a", "b", "c"]
SHAPES = [(100, 128), (250, 256), (250, 1024), (500, 512), (500, 2048), (1000, 1024), (1000, 4096), (1500, 6144),
          (2000, 4096), (2000, 8192), (3000, 3072), (4000, 8192), (4000, 24576), (6000, 12288)]  # fmt: skip


def workload(rng: random.Random) -> tuple[int, int, int]:
    """Millicores, MiB and replicas: many small services, a few wide or heavy ones."""
    cpu, memory = rng.choice(SHAPES)

    def jitter(value: int, step: int) -> int:
        return max(step, round(value * rng.uniform(0.7, 1.3) / step) * step)

    return jitter(cpu, 50), jitter(memory, 64), rng.choice([1, 1, 2, 2, 3, 3, 3, 4, 6, 6, 9, 12, 24, 48])


def needs(cpu: int, memory: int) -> Block:
    return {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}


def buy(size: int, rng: random.Random) -> Block:
    """The cheapest machines from a catalogue for a set of services."""
    machines: Block = {}
    roles: Block = {}
    cores = 0.0
    for family, per_core, price in (("compute", 2, 42), ("general", 4, 48), ("memory", 8, 63)):
        for cpu in (8, 16, 32):
            machines[f"{family}{cpu}"] = {
                "count": 3 * max(2, size * 4 // (cpu if cpu > 8 else 16)),
                "resources": {"cpu": cpu, "memory": f"{cpu * per_core}Gi"},
                "reserved": {"cpu": "100m", "memory": "1Gi"},
                "labels": {"zone": ZONES, "family": family},
                "cost": round(price * cpu * rng.uniform(0.96, 1.04)),
            }
    while cores < size * 20:
        cpu, memory, replicas = workload(rng)
        replicas = min(replicas, max(3, size // 2))
        role: Block = {"replicas": replicas, "needs": needs(cpu, memory)}
        if replicas > 1 and rng.random() < 0.6:
            role["spread"] = "zone"
        if replicas > 1 and rng.random() < 0.5:
            role["max_per"] = {"machine": 1 if replicas <= 6 else 2}
        if rng.random() < 0.08:
            role["where"] = {"family": rng.sample(["compute", "general", "memory"], 2)}
        if roles and rng.random() < 0.15:
            role["apart"] = {"machine": rng.sample(sorted(roles), min(len(roles), 2))}
        if roles and rng.random() < 0.3:
            role["after"] = [rng.choice(sorted(roles))]
        roles[f"svc{len(roles)}"] = role
        cores += replicas * cpu / 1000
    roles["agent"] = {"replicas": "each", "needs": needs(200, 512)}
    return {"machines": machines, "roles": roles}


def pack(size: int, rng: random.Random) -> Block:
    """Like machines, unlike single VMs with three resources, and groups that keep off each other's machine."""
    roles, rules = {}, {}
    for i in range(size * 6):
        amounts = {"cpu": rng.randint(2, 18), "memory": f"{rng.randint(8, 74)}Gi", "disk": f"{rng.randint(40, 600)}G"}
        roles[f"vm{i}"] = {"needs": amounts}
    for i in range(size):
        rules[f"group{i}"] = {"roles": [f"vm{j}" for j in rng.sample(range(len(roles)), 4)], "max_per": {"machine": 1}}
    host = {"count": size * 2, "resources": {"cpu": 64, "memory": "256Gi", "disk": "2T"}}
    return {"machines": {"host": host}, "roles": roles, "rules": rules}


def fleet(size: int, rng: random.Random, fill: float) -> tuple[Block, dict[str, list[int]]]:
    """A valid running fleet with about `fill` of its processors taken, and the room left on each machine."""
    machines, room, rack_of = {}, {}, {}
    by_zone: dict[str, list[str]] = defaultdict(list)
    racks = max(6, size // 20 // 3 * 3)
    for rack in range(racks):
        cpu, memory = [(32, 96), (48, 128), (64, 256)][rack // 3 % 3]
        count, zone = max(1, size // racks), ZONES[rack % 3]
        labels = {"zone": zone, "rack": f"r{rack}"}
        machines[f"r{rack}"] = {
            "count": count,
            "resources": {"cpu": cpu, "memory": f"{memory}Gi"},
            "labels": labels,
            "cost": cpu + memory // 8,
        }
        for i in range(count):
            room[f"r{rack}-{i + 1}"], rack_of[f"r{rack}-{i + 1}"] = [cpu * 1000, memory * 1024], rack
            by_zone[zone].append(f"r{rack}-{i + 1}")
    roles: Block = {}
    current: dict[str, list[str]] = {}
    wanted, failures = fill * sum(cpu for cpu, _ in room.values()), 0
    while wanted > 0 and failures < 200:
        cpu, memory, replicas = workload(rng)
        replicas, first = min(replicas, max(3, size // 2)), rng.randrange(3)
        where: list[str] = []
        for i in range(replicas):
            options = (rng.choice(by_zone[ZONES[(first + i) % 3]]) for _ in range(30))
            where += [m for m in options if m not in where and room[m][0] >= cpu and room[m][1] >= memory][:1]
        if len(where) < replicas:
            failures += 1
            continue
        failures, wanted = 0, wanted - cpu * replicas
        for m in where:
            room[m] = [room[m][0] - cpu, room[m][1] - memory]
        role: Block = {
            "replicas": replicas,
            "needs": needs(cpu, memory),
            "move": rng.choice(["replace"] * 3 + ["live", "restart"]),
        }
        if replicas > 1 and rng.random() < 0.6:
            role["spread"] = "zone"
        if replicas > 1 and rng.random() < 0.6:
            role["max_per"] = {"machine": 1, "rack": max(Counter(map(rack_of.get, where)).values()) + (replicas > 3)}
        other = f"svc{rng.randrange(len(roles))}" if roles else None
        if other and rng.random() < 0.3 and not set(where) & set(current[other]):
            role["apart"] = {"machine": [other]}
        if other and rng.random() < 0.1 and len(current[other]) >= 3 and "spread" in roles[other]:
            role["near"] = {"zone": [other]}
        current[f"svc{len(roles)}"] = where
        roles[f"svc{len(roles)}"] = role
    return {"machines": machines, "roles": roles, "current": current}, room


def drain(size: int, rng: random.Random) -> Block:
    """A full fleet loses one machine in twelve to maintenance, with as few moves as possible."""
    spec, room = fleet(size, rng, 0.8)
    return spec | {"drain": list(room)[5::12]}


def consolidate(size: int, rng: random.Random) -> Block:
    """A half-empty fleet gives machines back."""
    return fleet(size, rng, 0.55)[0] | {"minimize": ["cost", "moves"]}


def balance(size: int, rng: random.Random) -> Block:
    """The hottest machine is cooled as far as it can be."""
    return fleet(size, rng, 0.6)[0] | {"minimize": ["peak", "moves"]}


def tight(size: int, rng: random.Random) -> Block:
    """A placement exists, with about 2% of processors and memory to spare."""
    spec, room = fleet(size, rng, 0.75)
    for i, (cpu, memory) in enumerate(room.values()):
        spec["roles"][f"batch{i}"] = {
            "needs": needs(max(50, cpu - 900) * (cpu > 50), max(64, memory - 3072) * (memory > 64))
        }
    del spec["current"]
    return spec


def conflict(size: int, rng: random.Random) -> Block:
    """A running fleet with one contradiction hidden in it."""
    spec = fleet(size, rng, 0.6)[0]
    roles, n = spec["roles"], rng.randint(9, 14)
    resources = {"cpu": 32, "memory": "128Gi", "gpu": 4}
    spec["machines"]["accel"] = {
        "count": n,
        "resources": resources,
        "labels": {"zone": ZONES[:2], "rack": "g", "accel": "true"},
        "cost": 200,
    }
    small, here = needs(500, 512), {"accel": "true"}
    kind = rng.choice(["zones", "clique", "fragments", "chain"])
    if kind == "zones":
        roles["quorum"] = {"replicas": 3, "needs": small, "where": here, "max_per": {"zone": 1}}
    elif kind == "clique":
        roles["left"] = {
            "replicas": n // 2 + 1,
            "needs": small,
            "where": here,
            "max_per": {"machine": 1},
            "apart": {"machine": ["right"]},
        }
        roles["right"] = {"replicas": n - n // 2, "needs": small, "where": here, "max_per": {"machine": 1}}
    elif kind == "fragments":
        roles["train"] = {"replicas": n, "needs": small | {"gpu": 3}}
        roles["tune"] = {"replicas": 2, "needs": small | {"gpu": 2}}
    else:
        roles["front"] = {"replicas": 3, "needs": small, "across": {"zone": 3}, "near": {"zone": ["cache"]}}
        roles["cache"] = {"replicas": 3, "needs": small, "near": {"zone": ["model"]}}
        roles["model"] = {"replicas": 3, "needs": small, "where": here}
    spec["roles"] = dict(rng.sample(sorted(roles.items()), len(roles)))
    return spec
