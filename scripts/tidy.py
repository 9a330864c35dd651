"""Runs clang-tidy on C++ sources, many to a translation unit.

Usage: scripts/tidy.py SOURCE...

Nearly all of clang-tidy's time goes on library headers, which sources that are joined end to end
pay for once. Findings are reported at their places in the real files.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LARGEST_GROUP = 40


def compiler_flags() -> list[str]:
    """The include paths and definitions of all targets together, for one instruction set."""
    flags = {"-std=c++20": None, "-DHWY_COMPILE_ONLY_STATIC": None}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        if "nvcc" in entry["command"]:  # the .cu files are checked as the tests build them
            continue
        for word in shlex.split(entry["command"].replace(" -isystem ", " -isystem")):
            if word.startswith(("-I", "-isystem", "-D")):
                flags[word] = None
    return list(flags)


def private_names(source: Path) -> set[str]:
    """The names that another source may define too. Formatting puts them on unindented lines."""
    text = source.read_text()
    private = "".join(
        re.findall(r"^namespace \{$.*?^\}  // namespace$", text, re.MULTILINE | re.DOTALL)
    )
    names = re.findall(r"^(?=[\w\[]).*?(\w+)(?:\(| =| ?\{| : | final|;)", private, re.MULTILINE)
    names += re.findall(r"^int (main)\(", text, re.MULTILINE)
    return set(names) - {"namespace"}


def grouped(sources: list[Path]) -> list[list[Path]]:
    """Groups within which no two sources have a private name in common.

    A source that could clash with another folder's headers joins only those of its own folder.
    So does an example, which is a program of its own that sees only the library's headers.
    """
    headers = "".join(path.read_text() for path in ROOT.glob("src/**/*.hpp"))
    types = set(re.findall(r"^(?:struct|class|enum class|using) (\w+)", headers, re.MULTILINE))
    groups: list[tuple[Path | None, list[Path], set[str]]] = []
    for source in sources:
        names = private_names(source)
        clashes = names & types or "-inl.hpp" in source.read_text() or source.suffix == ".cu"
        apart = source.parent if clashes or "examples" in source.parts else None
        for folder, members, taken in groups:
            if folder == apart and len(members) < LARGEST_GROUP and not names & taken:
                members.append(source)
                taken |= names
                break
        else:
            groups.append((apart, [source], names))
    return [members for _, members, _ in groups]


def findings(sources: list[Path], flags: list[str]) -> str:
    """What clang-tidy has to say, which is nothing if the sources pass."""
    lines = [
        (f"{source}:{number}", line)
        for source in sources
        for number, line in enumerate(source.read_text().split("\n"), 1)
    ]
    folders = sorted({f"-iquote{source.resolve().parent}" for source in sources})
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("\n".join(line for _, line in lines))
        joined.flush()
        command = ["clang-tidy-14", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", joined.name]
        result = subprocess.run(
            [*command, "--", *flags, *folders], capture_output=True, text=True, check=False
        )
    if result.returncode == 0:
        return ""
    report = re.sub(
        re.escape(joined.name) + r":(\d+)", lambda at: lines[int(at[1]) - 1][0], result.stdout
    )
    # Sources that do not compile together may well compile apart.
    if len(sources) > 1 and (clash := re.search(r".*: error: .*clang-diagnostic-error", report)):
        print(f"Splitting a group, which is slower, because of {clash[0]}", flush=True)
        half = len(sources) // 2
        return findings(sources[:half], flags) + findings(sources[half:], flags)
    return report or result.stderr or f"clang-tidy ended with status {result.returncode}\n"


def main() -> int:
    sources = [Path(name) for name in sys.argv[1:]]
    flags = compiler_flags()
    groups = grouped(sources)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        report = "".join(pool.map(lambda group: findings(group, flags), groups))
    print(f"{report}clang-tidy checked {len(sources)} sources in {len(groups)} groups")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
