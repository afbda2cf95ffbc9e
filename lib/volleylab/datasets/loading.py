from .dataset import Dataset
from .named import default, load_named


def load(source: str | None = None) -> tuple[Dataset, Dataset]:
    return load_named(source or default())
