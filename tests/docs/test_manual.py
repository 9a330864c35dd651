"""Runs what the manual shows.

Blocks marked `sh` or `python` are run: a page's in their order, in an empty folder. Commands that
install or need a cluster are marked `bash`. So are ParaView's, which run if it is there.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from program import BUILD, ENVIRONMENT, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PARAVIEW = shutil.which("pvpython") and shutil.which("xvfb-run")
DISPLAY = 'xvfb-run -a -s "-noreset -screen 0 1600x1200x24" '


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def script(page):
    """Python blocks that follow each other share their variables, as a notebook's cells do."""
    steps = []
    for language, text in blocks(page):
        if language == "python" and steps and steps[-1][0] == "python":
            steps[-1][1] += text
        elif language in ("sh", "python"):
            steps.append([language, text])
        elif PARAVIEW and text.startswith("mirrorflow-paraview"):
            steps.append(["sh", DISPLAY + text])
    return "".join(
        text if language == "sh" else f"python -c {shlex.quote(text)}\n" for language, text in steps
    )


def run_in(folder, text):
    path = [BUILD / "bin", os.path.dirname(sys.executable), *os.get_exec_path()]
    return subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", text],
        env={**ENVIRONMENT, "PATH": os.pathsep.join(map(str, path)), "MPLBACKEND": "agg"},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )


def pictures(page):
    return re.findall(r"\]\(images/(.*?)\)", page.read_text())


def values(text):
    """The numbers and their errors in lines such as "risk  0.41 ± 0.01"."""
    found = re.findall(r"^(\w+) +(\S+) ± (\S+)$", text, re.MULTILINE)
    return [(name, float(value), float(error)) for name, value, error in found]


@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=lambda p: p.name)
def test_commands_work(page, tmp_path):
    result = run_in(tmp_path, script(page))
    assert result.returncode == 0, result.stdout[-4000:]
    assert "warning" not in result.stdout.lower(), result.stdout[-4000:]
    for name in pictures(page):
        assert (tmp_path / name).exists() or (name == "paraview.png" and not PARAVIEW), name
    printed = values(result.stdout)
    for name, value, error in values(page.read_text()):
        assert any(n == name and abs(v - value) <= e + error for n, v, e in printed), name


@pytest.mark.parametrize("block", ["sh\nfalse | cat\ntrue", "python\nraise SystemExit(1)"])
def test_a_failing_block_is_noticed(block, tmp_path):
    (tmp_path / "page.md").write_text(f"Text.\n\n```{block}\n```\n\n```sh\ntrue\n```\n")
    assert run_in(tmp_path, script(tmp_path / "page.md")).returncode == 1


def test_no_example_escapes_by_its_language():
    languages = {language for page in PAGES for language, _ in blocks(page)}
    assert languages <= {"sh", "python", "bash", "text"}


def test_every_picture_is_shown():
    shown = {name for page in PAGES for name in pictures(page)}
    assert shown == {path.name for path in (ROOT / "docs/images").iterdir()}


def anchors(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", PAGES + sorted(ROOT.glob("examples/*.ipynb")), ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
