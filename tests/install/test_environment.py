"""The conda route installs the package without its dependencies, so its file must name them."""

import re
import tomllib

from program import ROOT


def test_the_conda_environment_has_every_dependency_of_the_package():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = re.findall(r"^  - ([\w-]+)", (ROOT / "environment.yml").read_text(), re.MULTILINE)
    names = {re.match(r"[\w-]+", entry)[0] for entry in needed}
    assert names - {name.removesuffix("-base") for name in listed} == set()
