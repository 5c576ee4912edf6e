"""At a fixed lam, gamkit is statsmodels' GLMGam; without smooths, it is a GLM."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from simulated import additive
from statsmodels.gam.api import BSplines, GLMGam

import gamkit

FAMILIES = {
    "gaussian": sm.families.Gaussian,
    "binomial": sm.families.Binomial,
    "poisson": sm.families.Poisson,
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("lam", [0.002, 0.5])
def test_fixed_lam_equals_glmgam(family, lam):
    data = pd.DataFrame(additive(family))
    basis = BSplines(data[["x", "noise"]], df=[8, 6], degree=[3, 3])
    theirs = GLMGam(data.y, sm.add_constant(data[["z"]]), basis, [lam / 2] * 2, FAMILIES[family]()).fit(
        tol=1e-12
    )
    model = gamkit.fit("y ~ z + s(x, k=8) + s(noise, k=6)", data, family, lam=lam)
    table = model.coefficient_table()
    np.testing.assert_allclose(table["estimate"], theirs.params, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(table["se"], theirs.bse, rtol=1e-5)
    assert model.aic == pytest.approx(theirs.aic, rel=1e-5)
    assert model.bic == pytest.approx(theirs.bic_llf, rel=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "terms", ["z + g", "z * g", "g + z:g", "z:g", "x * z", "g * h", "x + z + noise + x:noise + g"]
)
def test_parametric_terms_equal_a_glm(family, terms):
    data = pd.DataFrame(additive(family)).assign(
        z=lambda d: 50 + 10 * d.z, h=lambda d: np.where(d.noise > 0.5, "p", "q")
    )
    theirs = smf.glm(f"y ~ {terms}", data, family=FAMILIES[family]()).fit(tol=1e-12)
    names = [frozenset(name.replace("[T.", "[").split(":")) for name in theirs.params.index]
    table = gamkit.fit(f"y ~ {terms}", data, family).coefficient_table()
    order = [names.index(frozenset(name.split(":"))) for name in table["name"]]
    assert len(order) == len(names)
    np.testing.assert_allclose(table["estimate"], theirs.params.iloc[order], rtol=1e-5)
    np.testing.assert_allclose(table["se"], theirs.bse.iloc[order], rtol=1e-5)


def test_p_values_and_intervals_use_t_only_where_the_scale_is_estimated():
    for family, oracle in (("gaussian", smf.ols), ("poisson", smf.poisson)):
        data = pd.DataFrame(additive(family, n=40))
        theirs = oracle("y ~ z", data).fit(disp=False) if family == "poisson" else oracle("y ~ z", data).fit()
        table = gamkit.fit("y ~ z", data, family).coefficient_table(alpha=0.1)
        np.testing.assert_allclose(table["p_value"], theirs.pvalues, rtol=1e-5)
        np.testing.assert_allclose(table[["lower", "upper"]], theirs.conf_int(0.1), rtol=1e-5)


def test_odds_ratio_interval_matches_the_glm_when_the_curve_is_straight():
    data = pd.DataFrame(additive("binomial", n=1500))
    theirs = smf.logit("y ~ z", data).fit(disp=False)
    effect = gamkit.fit("y ~ s(z)", data, lam=1e9).effect("z", reference=0.25, values=[0.75])
    expected = np.exp(0.5 * np.array([theirs.params["z"], *theirs.conf_int().loc["z"]]))
    np.testing.assert_allclose(effect[["estimate", "lower", "upper"]].iloc[0], expected, rtol=1e-4)


def test_weighted_gaussian_log_likelihood_is_the_direct_sum():
    data = additive() | {"w": np.tile([1.0, 4.0], 200)}
    model = gamkit.fit("y ~ s(x)", data, weights="w")
    mean = model.predict(data)
    variance = np.sum(data["w"] * (data["y"] - mean) ** 2) / 400
    assert model.log_likelihood == pytest.approx(
        stats.norm.logpdf(data["y"], mean, np.sqrt(variance / data["w"])).sum()
    )


def test_null_deviance_allows_for_offset_and_weights():
    data = pd.DataFrame(additive("poisson"))
    theirs = sm.GLM(
        data.y, np.ones(400), sm.families.Poisson(), offset=data.z, var_weights=1 + data.noise
    ).fit()
    model = gamkit.fit("y ~ s(x) + offset(z)", data.assign(w=1 + data.noise), "poisson", "w")
    assert model.null_deviance == pytest.approx(theirs.deviance, rel=1e-7)
