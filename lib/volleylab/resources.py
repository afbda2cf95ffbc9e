"""Where the project's notebooks, dashboards and data are, in a wheel or in a checkout."""

from importlib import resources
from pathlib import Path

_PACKAGE = Path(__file__).parent
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
DATA = ROOT / "data"
DASHBOARDS = ROOT / "dashboards"
NOTEBOOKS = ROOT / "notebooks"


def plotly_script() -> Path:
    return Path(str(resources.files("plotly") / "package_data" / "plotly.min.js"))


def cache_folder() -> Path:
    """Where downloads and ready-made models are kept."""
    import platformdirs

    return platformdirs.user_cache_path("volleylab", appauthor=False)
