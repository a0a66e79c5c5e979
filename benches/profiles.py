#!/usr/bin/env python3
"""Times the compilation of a generated site to profiles, by `plan` and, if asked, by Jsonnet.

Each machine has 2,000 values in 100 sections. They come from 15 prototypes, and it overrides 200 of them at random.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

PROTOTYPES, SECTIONS, KEYS, OVERRIDDEN, MACHINES_PER_FILE = 15, 100, 20, 200, 1000
PLAN = Path(__file__).resolve().parent.parent / "target/release/plan"

Config = dict[str, dict[str, object]]


def value(rng: random.Random) -> object:
    return rng.choice([rng.randrange(65536), f"value-{rng.randrange(10**6)}", rng.random() < 0.5])


def sections(rng: random.Random, positions: Iterable[int]) -> Config:
    config: Config = {}
    for position in sorted(positions):
        config.setdefault(f"section{position // KEYS}", {})[f"key{position % KEYS}"] = value(rng)
    return config


def as_yaml(name: str, config: Config, extends: str = "") -> str:
    def flow(values: dict[str, object]) -> str:
        return ", ".join(f"{key}: {json.dumps(value).strip(chr(34))}" for key, value in values.items())

    lines = "".join(f"      {section}: {{{flow(values)}}}\n" for section, values in config.items())
    return f"  {name}:\n{extends}    config:\n{lines}"


def as_jsonnet(config: Config) -> str:
    return "{config+: {" + ", ".join(f"{section}+: {json.dumps(values)}" for section, values in config.items()) + "}}"


def generate(folder: Path, count: int, seed: int) -> None:
    rng, total = random.Random(seed), SECTIONS * KEYS
    shares = [range(total * n // PROTOTYPES, total * (n + 1) // PROTOTYPES) for n in range(PROTOTYPES)]
    prototypes = {f"aspect{n}": sections(rng, share) for n, share in enumerate(shares)}
    blocks = "".join(as_yaml(name, config) for name, config in prototypes.items())
    (folder / "site.yaml").write_text(f'include: "machines-*.yaml"\nprototypes:\n{blocks}')
    with open(folder / "site.jsonnet", "w") as jsonnet:
        jsonnet.writelines(f"local {name} = {as_jsonnet(config)};\n" for name, config in prototypes.items())
        jsonnet.write(f"local base = {' + '.join(prototypes)};\n{{\n")
        for first in range(0, count, MACHINES_PER_FILE):
            with open(folder / f"machines-{first}.yaml", "w") as yaml:
                yaml.write("machines:\n")
                for name in (f"host{n}" for n in range(first, min(count, first + MACHINES_PER_FILE))):
                    own = sections(rng, rng.sample(range(total), OVERRIDDEN))
                    yaml.write(as_yaml(name, own, f"    extends: [{', '.join(prototypes)}]\n"))
                    jsonnet.write(f'"{name}.json": base + {as_jsonnet(own)},\n')
        jsonnet.write("}\n")


def measure(label: str, command: list[str | Path]) -> None:
    started = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{label} failed"
    wall, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(f"{label}: {wall:.2f} s, {cpu:.2f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jsonnet", metavar="PROGRAM", help="also time this Jsonnet, and compare its profiles")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        generate(folder, args.machines, args.seed)
        export: list[str | Path] = [PLAN, "export", folder / "site.yaml", "--as", "profiles", "-o", folder / "ours"]
        measure("plan", export)
        measure("plan, with nothing changed", export)
        if args.jsonnet:
            (folder / "theirs").mkdir()
            measure("jsonnet", [args.jsonnet, "-m", folder / "theirs", folder / "site.jsonnet"])
            for name in (f"host{n}.json" for n in range(args.machines)):
                ours, theirs = (json.loads((folder / side / name).read_text()) for side in ("ours", "theirs"))
                assert ours["config"] == theirs["config"], f"{name} differs"
            print("the profiles agree")


if __name__ == "__main__":
    main()
