"""A site whose machines each have 2,000 values in 100 sections, in YAML and in Jsonnet.

The values come from 15 prototypes, and each machine overrides 200 of them at random.
"""

import json
import random
from collections.abc import Iterable
from pathlib import Path

from inputs.writing import Block, to_yaml

PROTOTYPES, SECTIONS, KEYS, OVERRIDDEN, MACHINES_PER_FILE = 15, 100, 20, 200, 1000


def value(rng: random.Random) -> object:
    return rng.choice([rng.randrange(65536), f"value-{rng.randrange(10**6)}", rng.random() < 0.5])


def sections(rng: random.Random, positions: Iterable[int]) -> Block:
    config: Block = {}
    for position in sorted(positions):
        config.setdefault(f"section{position // KEYS}", {})[f"key{position % KEYS}"] = value(rng)
    return config


def as_jsonnet(config: Block) -> str:
    return "{config+: {" + ", ".join(f"{section}+: {json.dumps(values)}" for section, values in config.items()) + "}}"


def write(folder: Path, count: int) -> None:
    """Writes site.yaml with the files that it includes, and site.jsonnet."""
    rng, total = random.Random(1), SECTIONS * KEYS
    shares = [range(total * n // PROTOTYPES, total * (n + 1) // PROTOTYPES) for n in range(PROTOTYPES)]
    prototypes = {f"aspect{n}": sections(rng, share) for n, share in enumerate(shares)}
    blocks = {name: {"config": config} for name, config in prototypes.items()}
    folder.mkdir()
    (folder / "site.yaml").write_text(to_yaml({"include": "machines-*.yaml", "prototypes": blocks}))
    with open(folder / "site.jsonnet", "w") as jsonnet:
        jsonnet.writelines(f"local {name} = {as_jsonnet(config)};\n" for name, config in prototypes.items())
        jsonnet.write(f"local base = {' + '.join(prototypes)};\n{{\n")
        for first in range(0, count, MACHINES_PER_FILE):
            numbers = range(first, min(count, first + MACHINES_PER_FILE))
            own = {f"host{n}": sections(rng, rng.sample(range(total), OVERRIDDEN)) for n in numbers}
            machines = {name: {"extends": list(prototypes), "config": config} for name, config in own.items()}
            (folder / f"machines-{first}.yaml").write_text(to_yaml({"machines": machines}))
            jsonnet.writelines(f'"{name}.json": base + {as_jsonnet(config)},\n' for name, config in own.items())
        jsonnet.write("}\n")
