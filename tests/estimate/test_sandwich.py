import numpy as np
import pytest

import simlab as sl
from simlab.estimate.sandwich import sandwich

BREAD = np.array([[2.0, 1.0], [1.0, 3.0]])
SCORES = np.array([[1.0, -2.0, 1.0], [0.0, 1.0, -1.0]])


def test_by_hand():
    np.testing.assert_allclose(sandwich(BREAD, SCORES), BREAD @ [[6, -3], [-3, 2]] @ BREAD)
    np.testing.assert_allclose(
        sandwich(BREAD, SCORES, np.array([0, 1, 0])), BREAD @ [[8, -4], [-4, 2]] @ BREAD
    )


@pytest.mark.parametrize("cluster", [None, np.array([0, 1, 0])])
def test_weights_are_repeated_rows(cluster):
    counts = np.array([3, 1, 2])
    repeated = sandwich(
        BREAD, SCORES.repeat(counts, axis=1), None if cluster is None else cluster.repeat(counts)
    )
    np.testing.assert_allclose(sandwich(BREAD, SCORES, cluster, counts * 1.0), repeated)


def test_one_cluster_is_refused():
    with pytest.raises(sl.InputError, match="two clusters"):
        sandwich(BREAD, SCORES, np.zeros(3, dtype=int))
