import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_worked_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/examples.md").read_text(encoding="utf-8"), re.DOTALL
    )
    exec("\n".join(blocks), {})
    assert (tmp_path / "ozone/results.xlsx").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_fitting_loads_no_plotting_excel_dask_or_scikit_learn():
    script = (
        "import sys, gamkit; gamkit.fit('y ~ x', {'x': range(9), 'y': [1, 5, 2] * 3}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "xlsxturbo", "dask", "sklearn", "pandas", "statsmodels"} & set(loaded)
