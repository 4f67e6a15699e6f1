"""Tests of whether a sample comes from a distribution."""

import numpy as np
from scipy import stats

# Cuts between the bins, as shares of the sample. They are finest in the tails.
TAIL = [0.001, 0.003, 0.01, 0.025]
SHARES = np.array([*TAIL, *np.linspace(0.05, 0.95, 19), *(1 - np.array(TAIL))])


def objection(sample, cdf):
    """Pearson's test, which a true sample fails for one seed in 100,000.

    The cuts lie halfway between values of the sample's type, so rounding and underflow are allowed for.
    """
    values = np.sort(sample.ravel())
    if np.isnan(values).any():
        return "the sample has NaN"
    marks = np.unique(values[(SHARES * len(values)).astype(int)])
    marks = marks[(marks < values[-1]) & np.isfinite(marks)]
    if values.dtype.kind == "i":
        cuts = marks if hasattr(cdf.__self__, "pmf") else marks + 0.5
    else:
        cuts = (
            marks.astype(float) / 2
            + np.nextafter(marks, marks.dtype.type(np.inf)).astype(float) / 2
        )
    seen = np.diff([0, *np.searchsorted(values, marks, "right"), len(values)])
    expected = np.diff([0, *cdf(cuts), 1]) * len(values)
    if len(seen) == 1:
        return f"every value is {values[-1]}"
    chance = stats.chi2.sf(((seen - expected) ** 2 / expected).sum(), len(seen) - 1)
    return "" if chance > 1e-5 else f"the chance is {chance}: {seen}, not {expected.round()}"
