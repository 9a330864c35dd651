"""Includes go one way, in the order in which docs/architecture.md lists the folders."""

import re

from program import ROOT

ORDER = re.findall(
    r"^\| `src/([\w/]+)/`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)


def includes_against_the_order(source):
    found = []
    for path in sorted([*source.rglob("*.[ch]pp"), *source.rglob("*.cu*")]):
        folder = str(path.parent.relative_to(source)).removesuffix("/cuda")
        allowed = {"mirrorflow", *ORDER[: ORDER.index(folder) + 1]}
        if folder.startswith("points"):
            allowed = {name for name in allowed if not name.startswith("finite_volume")}
        if path.parent.name == "cuda":
            allowed |= {f"{name}/cuda" for name in allowed}
        for target in re.findall(r'^#\s*include "([^"]*)"', path.read_text(), re.MULTILINE):
            if target.rpartition("/")[0] not in allowed:
                found.append(f"{path.relative_to(source)} includes {target}")
    return found


def test_every_folder_is_listed_once():
    folders = [path for path in (ROOT / "src").rglob("*") if path.is_dir() and path.name != "cuda"]
    assert sorted(ORDER) == sorted(str(path.relative_to(ROOT / "src")) for path in folders)


def test_no_include_goes_against_the_order():
    assert includes_against_the_order(ROOT / "src") == []


def test_the_public_headers_need_no_others():
    for path in (ROOT / "include/mirrorflow").iterdir():
        assert not re.search(r'#include "(?!mirrorflow/)', path.read_text()), path


def test_a_wrong_include_is_noticed(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/a.cpp").write_text('#include "core/point.hpp"\n#include "input/case.hpp"\n')
    assert includes_against_the_order(tmp_path) == ["model/a.cpp includes input/case.hpp"]
    (tmp_path / "points").mkdir()
    (tmp_path / "points/b.cpp").write_text('#include "finite_volume/upwind.hpp"\n')
    assert len(includes_against_the_order(tmp_path)) == 2


def test_a_file_that_joins_includes_the_header_that_newer_releases_of_fmt_need():
    texts = {path: path.read_text() for path in (ROOT / "src").rglob("*.[ch]pp")}
    joining = [name for name, text in texts.items() if "fmt::join" in text]
    assert joining
    assert [name for name in joining if "<fmt/ranges.h>" not in texts[name]] == []
