import json
import subprocess
import sys
from collections import Counter

import pytest

from benchmarks.chaos.faults import KINDS
from benchmarks.chaos.sandbox import is_available
from benchmarks.chaos.striking import deal
from tests.support.cli import ROOT


def test_a_seed_gives_the_same_faults_in_their_stated_shares():
    bursts = deal(KINDS, 1000, seed=1)
    assert bursts == deal(KINDS, 1000, seed=1) != deal(KINDS, 1000, seed=2)
    dealt = Counter(kind for burst in bursts for faults in burst.values() for kind, _ in faults)
    assert dealt == {kind: kind.share for kind in KINDS}


@pytest.mark.long
def test_a_short_run_with_every_kind_of_fault_loses_nothing():
    if not is_available():
        pytest.skip("needs iproute2, and the right to make namespaces")
    command = [sys.executable, "-m", "benchmarks.chaos", "--faults=50", "--seed=7", "--json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert report["violations"] == {}, done.stderr
    assert report["faults"].keys() == {kind.name for kind in KINDS}
    assert (
        report["effects"]["new Redis primaries"] and report["effects"]["new MongoDB primaries"] > 1
    )
    assert report["checked"]["items"] and report["checked"]["changes of records"]
