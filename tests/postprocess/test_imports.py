"""Imports go one way, and the slow libraries load only when they are used."""

import ast
import graphlib
import subprocess
import sys

import pytest

import mirrorflow
from program import ENVIRONMENT, ROOT

SOURCE = ROOT / "postprocess"


def import_graph(source):
    """Every import counts, also within a function or under TYPE_CHECKING."""
    paths = {
        ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__"): path
        for path in source.rglob("*.py")
    }
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names = {f"{node.module}.{alias.name}" for alias in node.names}
                graph[module] |= {name if name in paths else node.module for name in names}
    return graph


def test_the_package_has_no_import_cycle():
    graph = import_graph(SOURCE)
    assert "mirrorflow._output.folder" in graph["mirrorflow._result"]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "text",
    [
        "import package.a",
        "def f():\n    from package import a",
        "if TYPE_CHECKING:\n    from package.a import A",
        "from package import A",
    ],
)
def test_a_cycle_is_noticed(text, tmp_path):
    (tmp_path / "package").mkdir()
    files = {"__init__": "from package.a import A", "a": "from package import b", "b": text}
    for name, content in files.items():
        (tmp_path / f"package/{name}.py").write_text(content)
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(tmp_path)).prepare()


def test_slow_libraries_load_when_they_are_first_used():
    script = """if True:
        import sys
        def report():
            print(*sorted({"matplotlib", "sklearn", "vtkmodules"} & sys.modules.keys()))
        import mirrorflow
        report()
        result = mirrorflow.load(sys.argv[1])
        result.history, result.frames.times, result._repr_html_()
        report()
        result.frames[0]
        report()
        result.plot
        report()
    """
    command = [sys.executable, "-c", script, ROOT / "tests/fixtures/run-format-1"]
    environment = ENVIRONMENT | {"PYTHONPATH": str(SOURCE)}
    printed = subprocess.check_output(command, env=environment, text=True)
    assert printed.splitlines() == ["", "", "vtkmodules", "matplotlib vtkmodules"]


def test_every_public_name_is_there():
    for name in mirrorflow.__all__:
        assert getattr(mirrorflow, name).__name__.rpartition(".")[2] == name
        assert name in dir(mirrorflow)
    assert not hasattr(mirrorflow, "nothing")
