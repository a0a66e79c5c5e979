"""Public problems, beside their published records."""

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from bench import Bench
from inputs import public
from tables import cost, duration, number, table


def best_known(bench: Bench, folder: Path) -> list[dict[str, str]]:
    return list(csv.DictReader((folder / "best_known.csv").read_text().splitlines()))[: 3 if bench.trial else None]


def records(bench: Bench) -> str:
    return table(["Problem", "Time limit", "Result"], (row(bench) for row in (alibaba, wordpress, vectorpack)))


def alibaba(bench: Bench) -> list[str]:
    spec = public.alibaba((bench.data / "alibaba/TClab_dataset_2D.csv").read_text())
    replicas = sum(role["replicas"] for role in spec["roles"].values())
    run = bench.within(10, bench.written(spec))
    _, machines, bound = run.first_goal()
    problem = f"Alibaba: {replicas:,} replicas, {len(spec['rules']):,} interference rules"
    return [problem, "10 s", f"{number(machines)} machines, with a bound of {number(bound)}, in {cost(run)}"]


def wordpress(bench: Bench) -> list[str]:
    folder, met, proven, longest = bench.data / "wordpress", 0, 0, 0.0
    cases = best_known(bench, folder)
    for case in cases:
        spec = public.wordpress((folder / f"offers_{case['offers']}.json").read_text(), int(case["instances"]))
        run = bench.within(2, bench.written(spec))
        met += run.code == 0 and run.first_goal()[1] <= int(case["best_known"])
        proven, longest = proven + (run.result()["status"] == "optimal"), max(longest, run.seconds)
    result = f"{met} published prices met or beaten, {proven} proven; the longest run takes {duration(longest)}"
    return [f"WordPress: {len(cases)} instances", "2 s", result]


def vectorpack(bench: Bench) -> list[str]:
    folder, ours, best = bench.data / "vectorpack", [], []
    cases = best_known(bench, folder)
    for case in cases:
        spec = public.vectorpack((folder / f"{case['instance']}.vbp").read_text())
        if any(need < 0 for role in spec["roles"].values() for need in role["needs"].values()):
            continue
        ours.append(bench.within(1, bench.written(spec)).first_goal()[1])
        best.append(int(case["best_known"]))
    lead = [known - bins for bins, known in zip(ours, best, strict=True)]
    counts = f"the best known packing beaten on {sum(it > 0 for it in lead)} and met on {lead.count(0)}"
    problem = f"Vector packing: {len(best)} instances, without {len(cases) - len(best)} that have negative sizes"
    return [problem, "1 s", f"{counts}; {sum(ours) / sum(best) - 1:+.2%} bins in all"]


def roadef(bench: Bench) -> str:
    folder = bench.data / "roadef"

    def rows() -> Iterator[list[str]]:
        excesses: list[list[float]] = []
        for case in best_known(bench, folder):
            texts = [(folder / f"{part}_{case['instance']}.txt").read_text() for part in ("model", "assignment")]
            initial, best, winner = (int(case[key]) for key in ("initial", "best_known", "winner_300s"))
            ours = (bench.within(bench.seconds(30), bench.written(public.roadef(*texts))).values() or [initial])[0]
            excesses.append([(value - best) / initial for value in (ours, winner)])
            yield [case["instance"], number(best), number(ours), *(f"{it:.2%}" for it in excesses[-1])]
        yield ["Mean", "", "", *(f"{mean(column):.2%}" for column in zip(*excesses, strict=True))]

    return table(["Instance", "Best known", "`plan` in 30 s", "Excess", "The winner's in 300 s"], rows())
