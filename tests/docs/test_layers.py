"""Includes go one way, in the order in which docs/architecture.md lists the folders."""

import re

from program import ROOT

ORDER = re.findall(r"^\| `src/(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def includes_against_the_order(source):
    found = []
    for path in sorted(source.glob("*/*.[ch]pp")):
        allowed = {"mirrorflow", *ORDER[: ORDER.index(path.parent.name) + 1]}
        for target in re.findall(r'^#\s*include "([^"]*)"', path.read_text(), re.MULTILINE):
            if target.split("/")[0] not in allowed:
                found.append(f"{path.relative_to(source)} includes {target}")
    return found


def test_every_folder_is_listed_once():
    assert sorted(ORDER) == sorted(path.name for path in (ROOT / "src").iterdir())


def test_no_include_goes_against_the_order():
    assert includes_against_the_order(ROOT / "src") == []


def test_the_public_headers_need_no_others():
    for path in (ROOT / "include/mirrorflow").iterdir():
        assert not re.search(r'#include "(?!mirrorflow/)', path.read_text()), path


def test_a_wrong_include_is_noticed(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/a.cpp").write_text('#include "core/point.hpp"\n#include "case/case.hpp"\n')
    assert includes_against_the_order(tmp_path) == ["model/a.cpp includes case/case.hpp"]


def test_a_file_that_joins_includes_the_header_that_newer_releases_of_fmt_need():
    texts = {path.name: path.read_text() for path in (ROOT / "src").glob("*/*.[ch]pp")}
    joining = [name for name, text in texts.items() if "fmt::join" in text]
    assert joining
    assert [name for name in joining if "<fmt/ranges.h>" not in texts[name]] == []
