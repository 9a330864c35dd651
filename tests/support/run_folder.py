"""Reads result folders with VTK's own readers, and compares them."""

import ctypes
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import (
    vtkXMLImageDataReader,
    vtkXMLPRectilinearGridReader,
    vtkXMLPStructuredGridReader,
    vtkXMLRectilinearGridReader,
    vtkXMLStructuredGridReader,
)

from program import ROOT, history, summary

SMALL = ROOT / "tests" / "support" / "small.toml"

READERS = {
    ".vti": vtkXMLImageDataReader,
    ".vtr": vtkXMLRectilinearGridReader,
    ".vts": vtkXMLStructuredGridReader,
    ".pvtr": vtkXMLPRectilinearGridReader,
    ".pvts": vtkXMLPStructuredGridReader,
}


def read_grid(path):
    reader = READERS[path.suffix]()
    errors = []
    reader.AddObserver("ErrorEvent", lambda *_: errors.append(path))
    reader.SetFileName(str(path))
    reader.Update()
    assert not errors and reader.GetOutput().GetNumberOfCells() > 0, f"VTK cannot read {path}"
    return reader.GetOutput()


def listed(series):
    """The time and the file of each frame of a .pvd. An index stands for the pieces of a frame."""
    entries = [entry.attrib for entry in ElementTree.parse(series).iter("DataSet")]
    return [
        (float(at["timestep"]), series.parent / re.sub(r"_0\.(vt[sp])$", r".p\1", at["file"]))
        for at in entries
        if at["part"] == "0"
    ]


def cell_values(grid, name):
    return vtk_to_numpy(grid.GetCellData().GetArray(name))


def densities(folder):
    frames = listed(folder / "density.pvd")
    return np.array([cell_values(read_grid(path), "density") for _, path in frames])


def contents(folder):
    """Every file's bytes, by its path in the folder."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_identical(folder, reference):
    """Byte for byte, but for the files that hold timings or say when checkpoints were taken."""
    ours, theirs = contents(folder), contents(reference)
    for files in (ours, theirs):
        del files["summary.json"], files["checkpoint.bin"], files["manifest.txt"]
        files.pop("checkpoint.previous.bin", None)
    assert sorted(ours) == sorted(theirs)
    assert [name for name in theirs if ours[name] != theirs[name]] == []
    for key in ("status", "steps", "retaken_steps", "final"):
        assert summary(folder)[key] == summary(reference)[key]


def assert_close(folder, reference, tolerance):
    """In every column of the history and every cell of every frame."""
    ours, theirs = history(folder), history(reference)
    assert list(ours["step"]) == list(range(len(theirs)))
    for column in set(ours.dtype.names) - {"linear_iterations"}:
        assert np.abs(ours[column] - theirs[column]).max() <= tolerance, column
    for series in ("density.pvd", "prediction.pvd"):
        times = [[time for time, _ in listed(each / series)] for each in (folder, reference)]
        assert times[0] == times[1]
    assert np.abs(densities(folder) - densities(reference)).max() <= tolerance


def messages(result):
    """The program's own warnings and errors. MPI may add lines."""
    return [line for line in result.stderr.splitlines() if line.startswith("mirrorflow: ")]


def only_error(result):
    """The one message of a command that failed, for tests of its words."""
    errors = [line for line in messages(result) if line.startswith("mirrorflow: error: ")]
    assert len(errors) == 1, result.stderr
    assert "PETSC ERROR" not in result.stderr
    return errors[0]


def error_of(result):
    """The code and the fields of the one error of a command that was given --events."""
    lines = [line for line in result.stdout.splitlines() if line.startswith('{"event":"error"')]
    assert len(lines) == 1 and not messages(result), result.stdout + result.stderr
    event = json.loads(lines[0])
    return {"code": event["code"], **event["fields"]}


def is_error(result, code, **fields):
    """Whether that error has this code, and these among its fields."""
    return has_cause(result, {"code": code, **fields})


def has_cause(result, cause):
    """The same for a dictionary of them."""
    return error_of(result).items() >= cause.items()


def diagnostics_of(source):
    """The code and the fields of each, in a folder or from a command that was given --events."""
    if isinstance(source, Path):
        found = summary(source)["diagnostics"]
    else:
        events = map(json.loads, source.stdout.splitlines())
        found = [event for event in events if event["event"] == "diagnostic"]
    return [{"code": each["code"], **each["fields"]} for each in found]


def _description_length(content):
    return int(content[-34:].split()[0], 16)


def read_description(checkpoint):
    content = checkpoint.read_bytes()
    return json.loads(content[-35 - _description_length(content) : -35])


def write_description(checkpoint, description):
    xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
    xxh64.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    xxh64.restype = ctypes.c_uint64
    content, text = checkpoint.read_bytes(), json.dumps(description).encode()
    last_line = b"\n%016x %016x\n" % (len(text), xxh64(text, len(text), 0))
    checkpoint.write_bytes(content[: -35 - _description_length(content)] + text + last_line)
