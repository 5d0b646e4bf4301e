import numpy as np
import pytest
from helpers.splits import by, dataset_of, plan_of

from valflow.errors import InputError

IDS = np.arange(2000)


def held_out(ids, seed=0, group=None, **keys):
    dataset = dataset_of(len(ids), {"id": ids}, group=group)
    return set(ids[plan_of(dataset, by("hash", **keys), seed=seed).test[0].scored])


@pytest.mark.parametrize("keys", [{}, {"column": "id"}])
def test_a_row_keeps_its_side_as_the_table_grows_and_is_shuffled(keys):
    later = held_out(np.random.default_rng(0).permutation(IDS), **keys)
    assert held_out(IDS[:900], **keys) == {each for each in later if each < 900}
    assert len(later) == pytest.approx(400, abs=50)
    assert len(later & held_out(IDS, seed=1, **keys)) == pytest.approx(80, abs=30)


def test_a_group_keeps_its_side_as_it_gains_rows():
    first, later = (held_out(ids, group=ids % 100) for ids in (IDS[:300], IDS))
    assert later == {each for each in IDS if each % 100 in first}
    with pytest.raises(InputError, match="would part the rows"):
        held_out(IDS, group=IDS % 100, column="id")
