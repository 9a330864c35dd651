"""Labels, columns, events and starts of the kinds that trip up similar tools."""

import pytest

from reference_cases import assert_holds, cases_in


@pytest.mark.parametrize("case", cases_in("reports"), ids=lambda case: case.stem)
def test_the_reference_values_hold(case, tmp_path):
    assert_holds(case, tmp_path)
