"""The reference of keys against what the program's readers accept."""

import re
import tomllib

import pytest

from program import ROOT, config, mirrorflow

PAGE = (ROOT / "docs/keys.md").read_text()
SECTIONS = {
    name: " ".join(text.split())
    for name, text in re.findall(
        r"^## `\[(\w+)\]`\n(.*?)(?=^## |\Z)", PAGE, re.DOTALL | re.MULTILINE
    )
}


def entries(table):
    """Each key's text, after its name."""
    return dict(re.findall(rf"- `{table}\.(\w+)` (.*?)(?= - `|$)", SECTIONS[table]))


def offered(*words):
    """The keys that a reader offers in place of an unknown one."""
    message = mirrorflow(*words, status=2).stderr
    return set(re.search(r'unknown" ?\. .*All of them: (.*)', message)[1].split(", "))


def offered_in(case, table):
    return offered("run", config(case), "--dry-run", f"--set={table}.unknown=1")


def test_the_page_is_what_the_program_prints():
    printed = mirrorflow("list", "--markdown").stdout
    assert PAGE == printed, "run: mirrorflow list --markdown > docs/keys.md"


def test_the_terminal_shows_the_same_words():
    whole = re.sub(r"Example: .*", "", mirrorflow("list").stdout)
    for text in SECTIONS.values():
        assert text.replace(" - `", " `").replace("`", "") in " ".join(whole.split())
    one = mirrorflow("list", "potential.p").stdout
    assert "Example: beta = 0.5" in one and "unit.type" not in one
    assert 'did you mean "energy"' in mirrorflow("list", "energie", status=2).stderr


def test_every_table_is_there():
    tables = offered("run", config("starter"), "--dry-run", "--set=unknown=1")
    assert tables == SECTIONS.keys() - {"problem"} | {"format"}


@pytest.mark.parametrize("table", [table for table in SECTIONS if table != "problem"])
def test_a_table_has_just_the_keys_that_its_reader_accepts(table):
    accepted = offered_in("rotation" if table == "velocity" else "starter", table)
    # A reader offers the keys of one type. Those of the others come from the readers' catalogue.
    for keys in re.findall(r"It takes `(.*?)`", SECTIONS[table]):
        accepted |= set(keys.split(", "))
    assert accepted == entries(table).keys()


@pytest.mark.parametrize(
    ("case", "key", "inner"),
    [
        ("starter", "data.components", "data.components[0]"),
        ("teacher", "data.units", "data.units[0]"),
        ("disc", "initial.components", "initial.components[0]"),
    ],
)
def test_the_keys_of_inner_tables_are_named(case, key, inner):
    table, name = key.split(".")
    assert offered_in(case, inner) <= set(re.findall(r"`(\w+)`", entries(table)[name]))


def test_the_keys_of_descend_are_named(tmp_path):
    words = ("descend", config("descend/random"), "--set=problem.unknown=1", "-o", tmp_path)
    assert offered(*words) <= set(re.findall(r"`(?:problem\.)?(\w+)`", SECTIONS["problem"]))


def test_the_defaults_are_those_that_a_run_fills_in(tmp_path):
    """The cases give little but what is required."""
    learning = 'loss.type = "huber"\npotential.type = "hypentropy"\ninitial.type = "gaussian"\n'
    points = 'scheme = {method = "characteristics", points = 64}'
    cases = [
        learning
        + f'unit.type = "two-layer"\ndata.label = "y"\ndata.file = "{ROOT}/configs/wave.csv"',
        learning + 'unit.type = "bump"\ndata = {type = "teacher", units = [{theta = [1, 1]}]}',
        'velocity.type = "rotation"\ninitial = {type = "uniform", radius = 1}\n' + points,
    ]
    checked = set()
    for number, case in enumerate(cases):
        path, folder = tmp_path / f"{number}.toml", tmp_path / str(number)
        path.write_text(case + "\ntime.end = 0\nmesh.cells = 8")
        mirrorflow("run", path, "-o", folder)
        given, filled = (tomllib.loads(p.read_text()) for p in (path, folder / "case.toml"))
        for table in filled.keys() - {"format"}:
            for key in filled[table].keys() - given.get(table, {}).keys():
                stated = re.match(r"\(\w+, default `(.*?)`\)", entries(table)[key])
                if stated and (table, key) != ("scheme", "method"):  # which holds the choice
                    value, default = filled[table][key], tomllib.loads(f"x = {stated[1]}")["x"]
                    assert value in (default, [default] * 2), f"{table}.{key}"
                    checked.add((table, key))
    assert len(checked) > 30
