"""Units with kinks on data that are a distribution, with no numerical key."""

import pytest

from program import summary
from reference_cases import assert_holds, cases_in


@pytest.mark.parametrize("case", cases_in("kinks"), ids=lambda case: case.stem)
def test_reference_case(case, tmp_path):
    assert_holds(case, tmp_path)
    assert summary(tmp_path)["refinement"]["met"]
