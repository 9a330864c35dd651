"""Makes things go wrong at an exact system call, through strace, so that no test needs a clock."""

import os
import re
import subprocess

from program import ENVIRONMENT, TIMEOUT, command_line


def strace(calls, paths, log=os.devnull):
    line = ["strace", "--follow-forks", "--decode-fds", "-qqq", "-o", log, f"--trace={calls}"]
    return [str(word) for word in line] + [f"--trace-path={path}" for path in paths]


def fault(call, paths, effect, when=1):
    """A prefix for a command. `effect`, such as "error=EIO" or "signal=KILL", strikes the calls
    on those paths that `when` selects: 3 is the third, and "3+" also all later ones."""
    return [*strace(call, paths), f"--inject={call}:{effect}:when={when}"]


def calls_in(log):
    """The name and the arguments of each call in strace's log."""
    return re.findall(r"^\d+ +(\w+)\((.*)$", log.read_text(errors="replace"), re.MULTILINE)


def run_under(prefix, *words, status, ranks=1, victim=0, env=None, **options):
    """Runs a command with the prefix on one of its ranks, and checks the exit status."""
    alone = command_line(*words, **options)
    line = [*prefix, *alone]
    if ranks > 1:
        line = ["mpirun"]
        for rank in range(ranks):
            line += [":"] * (rank > 0) + ["-n", "1", *(prefix if rank == victim else []), *alone]
    result = subprocess.run(
        line,
        env={**ENVIRONMENT, **(env or {})},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def stop_at(step, case, folder, *words, signal="USR1", **options):
    """Signals a fresh run just before a step, as it writes the history's row for the last one."""
    prefix = fault("write", [folder / "history.csv"], f"signal={signal}", when=step + 1)
    return run_under(prefix, "run", case, "-o", folder, *words, status=75, **options)
