import pytest

from tests.fuzz import targets

TARGETS = targets()


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_on_its_seeds(name):
    run, seeds = TARGETS[name]
    assert seeds
    for seed in seeds:
        run(seed)
