"""What the benchmarks share: running the solver, and saying what was found."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mirrorflow import Result, load

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


@dataclass
class Bench:
    programs: Path
    folder: Path
    figures: dict[str, float] = field(default_factory=dict)

    def solve(self, case: str | Path, settings: dict[str, Any], ranks: int = 1) -> Result:
        """Runs an example, by name, or a case file. The result lasts until the next call."""
        path = CONFIGS / f"{case}.toml" if isinstance(case, str) else case
        words = ["mpirun", "-n", ranks] if ranks > 1 else []
        words += [self.programs / "mirrorflow", "run", path, "-o", self.folder / "run"]
        words += ["--overwrite", "--quiet"]
        for key, value in {"output.frames": False, **settings}.items():
            words += ["--set", f"{key}={json.dumps(value)}"]
        done = subprocess.run(
            list(map(str, words)), env=ENVIRONMENT, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return load(self.folder / "run")

    def quickest(self, case: str, settings: dict[str, Any], ranks: int = 1) -> dict[str, Any]:
        """The summary of the best of three runs."""
        summaries = [self.solve(case, settings, ranks).summary for _ in range(3)]
        return min(summaries, key=lambda summary: summary["solve_seconds"])

    def report(
        self, name: str, value: float, least: float | None = None, most: float | None = None
    ) -> None:
        self.figures[name] = value
        verdict = ""
        if least is not None:
            verdict = f"target at least {least:g}: {'met' if value >= least else 'MISSED'}"
        if most is not None:
            verdict = f"target at most {most:g}: {'met' if value <= most else 'MISSED'}"
        print(f"  {name:<66} {value:>10.4g}  {verdict}".rstrip(), flush=True)


def require(condition: bool, what: str) -> None:
    """A ratio means something only if both sides computed the same thing."""
    if not condition:
        raise RuntimeError(f"the comparison is void: {what}")
