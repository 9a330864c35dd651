"""CMake refuses a PETSc whose scalars are not real doubles."""

import os
import subprocess

import pytest

from program import ROOT, TIMEOUT


@pytest.mark.parametrize(
    "settings", [["PETSC_USE_REAL_DOUBLE", "PETSC_USE_COMPLEX"], ["PETSC_USE_REAL_SINGLE"]]
)
def test_a_petsc_with_other_scalars_is_refused(settings, tmp_path):
    petsc = tmp_path / "petsc"
    (petsc / "lib/pkgconfig").mkdir(parents=True)
    (petsc / "petscconf.h").write_text("".join(f"#define {name} 1\n" for name in settings))
    (petsc / "lib/pkgconfig/PETSc.pc").write_text(
        f"prefix={petsc}\nName: PETSc\nDescription: a stand-in\nVersion: 3.20.0\nCflags: -I{petsc}\n"
    )
    result = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path / "build"],
        env={**os.environ, "PETSC_DIR": str(petsc), "PETSC_ARCH": ""},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert result.returncode == 1
    message = " ".join(result.stderr.split())
    assert f"real double-precision scalars, which the one in {petsc} does not have" in message
