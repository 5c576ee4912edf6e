"""Order statistics found without a full sort, against NumPy's."""

import numpy as np
import pytest

from gamkit.data.chunk import Chunk
from gamkit.data.profile import Profile
from gamkit.data.ranking import Tally
from gamkit.data.source import MemorySource, Source

COLUMNS = {
    "normal": lambda random, n: random.normal(size=n),
    "skewed": lambda random, n: random.lognormal(0, 4, n),
    "outliers": lambda random, n: np.append(random.random(n - 2), [-1e90, 1e90]),
    "tied": lambda random, n: random.integers(700, size=n).astype(float),
    "floored": lambda random, n: np.maximum(random.normal(size=n), -1),
    "sorted": lambda random, n: 1e9 + np.arange(n) / 7,
    "constant": lambda random, n: np.full(n, 3.0),
    "tiny": lambda random, n: random.random(n) * 1e-310,
}


class Parts(Source):
    def __init__(self, chunks):
        self.chunks = chunks

    def partitions(self, function):
        return map(function, self.chunks)

    def transformed(self, transform):
        return Parts(list(map(transform, self.chunks)))


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("n", [3, 5000])
def test_a_tally_answers_as_the_sorted_values_do(name, n):
    random = np.random.default_rng(n)
    values = COLUMNS[name](random, n)
    tally, ordered, ranks = Tally(values), np.sort(values), random.integers(n, size=(2, 30))
    np.testing.assert_array_equal(tally[ranks], ordered[ranks])
    marks, places = tally.landmarks(64)
    np.testing.assert_array_equal(marks, ordered[places])
    assert (places[0], places[-1]) == (0, n - 1)
    spans = np.sort(ordered[ranks].T)
    for (low, high), (before, inside) in zip(spans, tally.between(spans), strict=True):
        assert before == (values <= low).sum()
        np.testing.assert_array_equal(inside, ordered[(ordered > low) & (ordered < high)])


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("streamed", [False, True])
def test_a_long_column_has_numpys_quantiles_and_extremes(name, streamed):
    values = COLUMNS[name](np.random.default_rng(1), 200_000)
    chunk = Chunk({"x": values}, np.arange(len(values)))
    parts = [chunk[:0], chunk[:70_000], chunk[70_000:70_010], chunk[70_010:]]
    profile, probabilities = Profile(Parts(parts) if streamed else MemorySource(chunk)), np.linspace(0, 1, 18)
    (found,) = profile.quantiles([("x", probabilities)])
    np.testing.assert_allclose(found, np.quantile(values, probabilities), rtol=1e-13)
    assert profile.extremes("x") == (values.min(), values.max())
    np.testing.assert_array_equal(profile.smallest("x"), np.unique(values)[:1001])
