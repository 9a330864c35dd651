"""Measures mirrorflow beside the machine and its peers, and prints the ratios."""

import argparse
import json
import logging
from collections.abc import Callable
from pathlib import Path

import accuracy
import card
import card_points
import characteristics
import commands
import diffusion
import experiments
import fokker_planck
import kinks
import langevin
import peers
import rows
import scaling
import sharpclaw
import steps
import train
from harness import Bench


def training(bench: Bench) -> None:
    for name, value in train.measure(bench.programs / "mirrorflow", bench.folder).items():
        bench.report(name, value, least=3 if name.endswith("speedup") else None)


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "steps": steps.one_core,
    "ranks": scaling.against_copies,
    "peers": peers.against_peers,
    "sharpclaw": sharpclaw.time_to_accuracy,
    "scaling": scaling.counts,
    "accuracy": accuracy.time_to_accuracy,
    "relu": accuracy.relu_against_erf,
    "jax": characteristics.against_jax,
    "points": characteristics.ranks_and_memory,
    "rows": rows.many_rows,
    "kinks": kinks.against_jax,
    "formulas": experiments.formula_parts,
    "sweep": experiments.sweep_on_two_ranks,
    "diffusion": diffusion.iterations,
    "fokker-planck": fokker_planck.time_to_accuracy,
    "langevin": langevin.time_to_accuracy,
    "train": training,
    "commands": commands.against_scripts,
}
# These need a card, and run only when they are named.
CARD_SECTIONS: dict[str, Callable[[Bench], None]] = {
    "card": card.against_jax_and_cores,
    "card-points": card_points.against_jax,
}


def main() -> None:
    build = Path(__file__).resolve().parents[1] / "build"
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS | CARD_SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    logging.disable(logging.INFO)  # which PyClaw turns on for every library
    bench = Bench(build / "bin", build / "benchmark-results")
    bench.folder.mkdir(exist_ok=True)
    for name in names:
        print(name, flush=True)
        (SECTIONS | CARD_SECTIONS)[name](bench)
    (bench.folder / "figures.json").write_text(json.dumps(bench.figures, indent=2))
    print(f"The figures and the plot are in {bench.folder}")


if __name__ == "__main__":
    main()
