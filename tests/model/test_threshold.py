import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from simulated import draw

import gamkit
from gamkit import GamkitError

FAMILIES = {
    "gaussian": sm.families.Gaussian,
    "binomial": sm.families.Binomial,
    "poisson": sm.families.Poisson,
}


def bent(family, n=1500):
    random = np.random.default_rng(4)
    x, z = random.uniform(0, 10, n), random.normal(size=n)
    return pd.DataFrame(
        {"x": x, "z": z, "y": draw(family, 0.5 - 0.3 * x + 0.8 * np.maximum(x - 6, 0) + 0.3 * z, random)}
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_breakpoint_is_the_best_of_a_brute_force_search(family):
    data = bent(family)

    def glm(point):
        rows = np.column_stack((np.ones(len(data)), data.z, data.x, np.maximum(data.x - point, 0)))
        return sm.GLM(data.y, rows, FAMILIES[family]()).fit()

    found = gamkit.threshold("y ~ z", data, feature="x", family=family)
    there = glm(found.breakpoint)
    assert there.deviance <= min(glm(point).deviance for point in np.linspace(5, 7, 41)) + 0.01
    assert (found.slope_below, found.slope_above) == pytest.approx(
        (there.params.iloc[2], there.params.iloc[2:].sum()), rel=1e-5
    )
    assert found.interval[0] < 6 < found.interval[1]
    assert (glm(found.interval[1]).deviance - there.deviance) / there.scale == pytest.approx(3.84, abs=0.5)
    assert found.slope_above_interval[0] < 0.5 < found.slope_above_interval[1]
    assert found.p_value < 1e-6


def test_the_feature_own_smooth_is_replaced_and_random_effects_stay():
    data = bent("gaussian").assign(g=np.arange(1500) % 20)
    found = gamkit.threshold('y ~ s(x) + s(z) + s(g, bs="re")', data, "x")
    assert found.breakpoint == pytest.approx(6, abs=0.2)
    assert found.model.smooth_table()["term"].tolist() == ["s(z)", "s(g)"]


def test_unsuitable_features_are_refused():
    data = bent("gaussian")
    with pytest.raises(GamkitError, match="too few distinct"):
        gamkit.threshold("y ~ z", data.assign(x=data.x // 4), "x")
    with pytest.raises(GamkitError, match="interacts"):
        gamkit.threshold("y ~ te(x, z)", data, "x")
    with pytest.raises(GamkitError, match="aliased"):
        gamkit.threshold("y ~ copy", data.assign(copy=2 * data.x), "x")


def test_an_exact_line_has_no_threshold():
    data = bent("gaussian")
    assert gamkit.threshold("y ~ 1", data.assign(y=2 * data.x + 1), "x").p_value == 1
