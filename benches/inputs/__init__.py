"""Specs to measure: generated from seeds, or read from public data."""

import random

from inputs import extremes, fleets
from inputs.writing import Block

__all__ = ["TASKS", "Block", "generate"]

TASKS = {
    task.__name__: task
    for task in (fleets.buy, fleets.pack, fleets.tight, fleets.drain, fleets.consolidate, fleets.balance)
}
EXTREMES = (extremes.soft, extremes.chain, extremes.wide, extremes.resources, extremes.power, extremes.catalogue)
FAMILIES = TASKS | {family.__name__: family for family in (fleets.conflict, *EXTREMES)}


def generate(family: str, size: int, seed: int) -> Block:
    return FAMILIES[family](size, random.Random(f"{family} {size} {seed}"))
