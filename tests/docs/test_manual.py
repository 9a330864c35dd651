"""Runs what the manual shows.

Blocks marked `sh` or `python` are run: a page's in their order, in a folder of its own that looks
like the checkout. Commands that install, need a cluster or take long are marked `bash`.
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


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def script(page):
    return "".join(
        text if language == "sh" else f"python -c {shlex.quote(text)}\n"
        for language, text in blocks(page)
    )


def run_in_a_copy(text, folder):
    for name in ("configs", "meshes", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / "build").symlink_to(BUILD)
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


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_commands_work(page, tmp_path):
    result = run_in_a_copy(script(page), tmp_path)
    assert result.returncode == 0, result.stdout[-4000:]


@pytest.mark.parametrize("block", ["sh\nfalse | cat\ntrue", "python\nraise SystemExit(1)"])
def test_a_failing_block_is_noticed(block, tmp_path):
    (tmp_path / "page.md").write_text(f"Text.\n\n```{block}\n```\n\n```sh\ntrue\n```\n")
    assert run_in_a_copy(script(tmp_path / "page.md"), tmp_path).returncode == 1


def anchors(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
