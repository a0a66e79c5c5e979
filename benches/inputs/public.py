"""Public benchmark files as specs. Each reader takes a file's text."""

import ast
import csv
import json

from inputs.writing import Block


def vectorpack(text: str) -> Block:
    numbers = iter(map(int, text.split()))
    names = [f"d{i}" for i in range(next(numbers))]
    capacity = {name: next(numbers) for name in names}
    roles: Block = {
        f"item{i}": {"needs": {n: next(numbers) for n in names}, "replicas": next(numbers)}
        for i in range(next(numbers))
    }
    return {
        "machines": {"bin": {"count": sum(r["replicas"] for r in roles.values()), "resources": capacity}},
        "roles": roles,
    }


def alibaba(text: str) -> Block:
    """9,338 applications of a production cluster, with the interference limits between them."""
    roles, rules = {}, {}
    for row in csv.DictReader(text.splitlines(), delimiter="\t"):
        app = f"app{row['app_id']}"
        roles[app] = {
            "replicas": int(row["nb_instances"]),
            "needs": {"cpu": int(row["core"]), "memory": f"{row['memory']}Gi"},
        }
        for other, most in ast.literal_eval(row["inter_aff"]):
            rule: Block = {"roles": f"app{other}", "max_per": {"machine": most}}
            rules[f"{app}-app{other}"] = rule if f"app{other}" == app else rule | {"beside": app}
    return {
        "machines": {"node": {"count": 7000, "resources": {"cpu": 64, "memory": "128Gi"}}},
        "roles": roles,
        "rules": rules,
    }


def wordpress(text: str, instances: int) -> Block:
    """CSPLib problem 087: the solver picks the kind of load balancer, the replica counts and the VM offers."""
    most = {3: 8, 4: 10, 5: 12, 6: 13, 7: 15, 8: 19, 9: 20, 10: 23, 11: 25, 12: 26}[instances]
    machines = {
        f"offer{i}": {
            "count": most,
            "resources": {k: offer[k] for k in ("cpu", "memory", "storage")},
            "cost": offer["price"],
        }
        for i, offer in enumerate(json.loads(text).values())
    }

    def role(
        least: int, cpu: int, memory: int, storage: int, apart: list[str] | None = None, most: int = most
    ) -> Block:
        needs = {"cpu": cpu, "memory": memory, "storage": storage}
        own: Block = {"replicas": {"min": least, "max": most}, "needs": needs, "max_per": {"machine": 1}}
        return own | ({"apart": {"machine": apart}} if apart else {})

    roles = {
        "wordpress": role(instances, 2, 512, 1000),
        "mysql": role(2, 2, 512, 2000),
        "dns": role(0, 4, 2048, 500, ["wordpress", "mysql", "varnish"], most=1),
        "http": role(0, 4, 2048, 500, ["wordpress", "mysql", "varnish"]),
        "varnish": role(2, 4, 4000, 500, ["mysql"]),
    }
    constraints = {
        "one-kind-of-balancer": "(roles.dns.replicas > 0) != (roles.http.replicas > 0)",
        "enough-balancers": "roles.wordpress.replicas <= 7 * roles.dns.replicas + 3 * roles.http.replicas",
        "enough-databases": "2 * roles.wordpress.replicas <= 3 * roles.mysql.replicas",
        "fleet-size": f"machine_count <= {most}",
    }
    return {"machines": machines, "roles": roles, "constraints": constraints}


def roadef(model: str, assignment: str) -> Block:
    """Google's machine reassignment problem (ROADEF/EURO 2012). The first goal is the challenge's cost."""
    numbers = iter(map(int, model.split()))

    def take(n: int) -> list[int]:
        return [next(numbers) for _ in range(n)]

    resources = [take(2) for _ in range(next(numbers))]
    names, machines, count = [f"r{i}" for i in range(len(resources))], {}, next(numbers)

    def amounts() -> dict[str, int]:
        return {name: next(numbers) for name in names}

    for m in range(count):
        labels = dict(zip(("neighborhood", "location"), take(2), strict=True))
        capacity, safe = amounts(), amounts()
        distance = {f"m{to}": cost for to, cost in enumerate(take(count))}
        machines[f"m{m}"] = {"resources": capacity, "labels": labels, "config": {"safe": safe, "distance": distance}}
    rules: Block = {}
    for s in range(next(numbers)):
        rules[f"s{s}"] = {"roles": {"service": s}, "max_per": {"machine": 1}, "across": {"location": next(numbers)}}
        if needed := take(next(numbers)):
            rules[f"s{s}"]["near"] = {"neighborhood": [{"service": other} for other in needed]}
    roles = {}
    for p in range(next(numbers)):
        labels, needs = {"service": next(numbers)}, amounts()
        roles[f"p{p}"] = {"needs": needs, "labels": labels, "move_cost": next(numbers), "min_available": 0}
    terms = [
        f"{w} * sum(max(0, m.load.{r} - m.config.safe.{r}) for m in machines)"
        for r, (_, w) in zip(names, resources, strict=True)
        if w
    ]
    for a, b, target, weight in [take(4) for _ in range(next(numbers))]:
        free = [f"(m.resources.r{r} - m.load.r{r})" for r in (a, b)]
        terms.append(f"{weight} * sum(max(0, {target} * {free[0]} - {free[1]}) for m in machines)")
    process, service, machine = take(3)
    services = "set(r.labels.service for r in roles)"
    terms += [
        f"{process} * moves",
        f"{service} * max(sum(i.moved for i in instances if i.role.labels.service == s) for s in {services})",
        f"{machine} * sum(i.previous.config.distance[i.machine.name] for i in instances)",
    ]
    left = "sum(i.role.needs.{0} for i in instances if i.previous == m and i.moved)"
    constraints = {
        f"transient-{r}": f"all(m.load.{r} + {left.format(r)} <= m.resources.{r} for m in machines)"
        for r, (transient, _) in zip(names, resources, strict=True)
        if transient
    }
    current = {f"p{p}": [f"m{m}"] for p, m in enumerate(assignment.split())}
    spec: Block = {
        "machines": machines,
        "roles": roles,
        "rules": rules,
        "current": current,
        "minimize": [" + ".join(terms)],
    }
    return spec | ({"constraints": constraints} if constraints else {})
