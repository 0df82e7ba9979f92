import pytest

from benchmarks.chaos import FAULTS, run


@pytest.mark.long
def test_a_short_run_with_one_fault_of_each_kind_loses_nothing():
    found = run(seed=7, site_count=3, pages=200, fault_count=len(FAULTS))
    assert found.passed and set(found.faults) == set(FAULTS), found
