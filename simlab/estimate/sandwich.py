"""Standard errors that survive a wrong variance and dependence within clusters (Huber 1967; White 1982):

    covariance = B (Σ_g s_g s_g') B,

where the bread B is the inverse information and s_g is the sum of the scores in cluster g. This is R's
form. Stata multiplies it by G / (G - 1) for G clusters.
"""

import numpy as np

from simlab.errors import InputError
from simlab.estimate.gram import group_sums

FEW_CLUSTERS = 30


def sandwich(
    bread: np.ndarray,
    scores: np.ndarray,
    cluster: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The robust covariance, from the unweighted `scores` (parameters, rows) and cluster codes 0, 1, ...

    A row of weight 3 stands for three rows. They share its cluster; without clusters they are independent.

    >>> sandwich(np.array([[0.5]]), np.array([[1.0, 2.0, -3.0]]), cluster=np.array([0, 0, 1]))
    array([[4.5]])
    """
    weighted = scores if weights is None else scores * weights
    if cluster is None:
        return bread @ (weighted @ scores.T) @ bread.T
    return clustered(bread, group_sums(weighted, cluster, int(cluster.max()) + 1))


def clustered(bread: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The robust covariance, from `scores` (parameters, clusters) that are already summed by cluster."""
    if scores.shape[1] < 2:  # scores sum to zero at the maximum, so the errors would all be zero
        raise InputError("Cluster-robust errors need two clusters or more. Pass cluster=None for plain ones.")
    influence = bread @ scores
    return influence @ influence.T


def robust_note(cluster: np.ndarray | None) -> tuple[str, ...]:
    """The line of a printout that tells of cluster-robust errors, if there are clusters."""
    if cluster is None:
        return ()
    clusters = cluster.max() + 1
    caution = " With so few they tend to be too small." if clusters < FEW_CLUSTERS else ""
    return (f"Standard errors are robust to dependence within {clusters:,} clusters.{caution}",)
