"""What it costs to explain a contradiction that is hidden in a running fleet."""

from bench import Bench
from inputs import generate
from tables import cost, table


def conflicts(bench: Bench) -> str:
    small, large = bench.sizes(1000, 10_000)

    def row(size: int, seed: int) -> list[str]:
        spec = generate("conflict", size, seed)
        sound = {name: role for name, role in spec["roles"].items() if name.startswith("svc")}
        plain = bench.plan(bench.written(spec | {"roles": sound}), "--first", "--format", "json")
        explained = bench.plan(bench.written(spec), "--format", "json", codes=(1,))
        result, culprits = explained.result(), ", ".join(sorted(spec["roles"].keys() - sound.keys()))
        found = [str(len(result["conflict"]["items"])), str(len(result["repairs"]))]
        return [
            f"{size:,}",
            culprits,
            *found,
            cost(explained),
            cost(plain),
            f"{explained.seconds / plain.seconds:.1f}×",
        ]

    head = ["Machines", "Roles at fault", "Lines cited", "Repairs", "Explained", "`--first` without them", "Ratio"]
    return table(head, (row(size, seed) for size, seed in [*((small, seed) for seed in range(1, 9)), (large, 1)]))
