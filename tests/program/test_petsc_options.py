"""PETSc's options are recorded wherever they come from, and none is dropped."""

import pytest

from program import config, mirrorflow, summary
from run_folder import only_error

QUICK = {"mesh.cells": 16, "time.end": 0.01, "output.frames": False, "output.errors": False}
QUICK |= {"scheme.order": 2}  # whose every step solves a linear system


def run(folder, **options):
    return mirrorflow("run", config("gibbs"), "-o", folder, settings=QUICK, **options)


def test_the_summary_has_the_options_that_were_used(tmp_path):
    run(tmp_path / "plain")
    assert summary(tmp_path / "plain")["petsc_options"] == {}
    (tmp_path / ".petscrc").write_text("-pc_type jacobi\n")
    environment = {"PETSC_OPTIONS": "-ksp_type bcgs -misspelt -1"}
    run(tmp_path / "run", cwd=tmp_path, env=environment, petsc=["-ksp_max_it", "900"])
    assert summary(tmp_path / "run")["petsc_options"] == {
        "ksp_max_it": "900",
        "ksp_type": "bcgs",
        "pc_type": "jacobi",
    }


@pytest.mark.parametrize(
    ("options", "ranks"),
    [
        ("-ksp_type cg", 1),
        ("-ksp_type bcgs", 1),
        ("-pc_type lu", 1),
        ("-ksp_type preonly -pc_type lu", 1),
        ("-ksp_type preonly -pc_type redundant", 2),
    ],
)
def test_the_solvers_that_a_message_may_advise_give_the_same_answer(options, ranks, tmp_path):
    run(tmp_path / "plain")
    run(tmp_path / "other", petsc=options.split(), ranks=ranks)
    plain, other = summary(tmp_path / "plain"), summary(tmp_path / "other")
    assert other["petsc_options"] != {}
    assert other["final"]["energy"] == pytest.approx(plain["final"]["energy"], abs=1e-9)


@pytest.mark.parametrize("words", [["ksp_type", "cg"], ["-ksp_type", "cg", "ksp_type"]])
def test_a_stray_word_is_refused_in_words_that_quote_it(words, tmp_path):
    assert '"ksp_type" after --' in only_error(run(tmp_path / "run", petsc=words, status=2))
