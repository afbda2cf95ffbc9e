"""The figures in Smith's slides, beside the same figures measured now."""

import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..datasets import Dataset
from ..errors import InputError
from ..resources import DATA
from .drift import drift_study
from .field import FieldStudy

if TYPE_CHECKING:
    import pandas as pd

# The mean differences that count as agreeing.
TABLES = {"accuracy": 0.004, "single_accuracy": 0.02, "coverage": 0.004}
SLIDES_CRC = 0xDAC545CA  # Of MNIST's training images 10,000 to 19,999, which the slides score.
ONLINE = (
    "Smith's online network of 2020: the error over the last 1,000 images. They are transposed from 20,000,\n"
    "and the labels swap from 50,000. The log is second-hand: it is from a course on the paper, not the paper."
)


def published_tables() -> dict[str, np.ndarray]:
    """The slides' three 13x13 tables. NaN marks a field that never predicted.

    >>> float(vl.studies.published_tables()["accuracy"].max())
    0.46
    """
    rows = np.genfromtxt(DATA / "fields-4x4.csv", delimiter=",", names=True)
    return {name: rows[name].reshape(13, 13) for name in TABLES}


@dataclass(frozen=True, eq=False)
class Reproduction:
    """``comparable`` is false unless the data were full MNIST, as in the slides."""

    figures: pd.DataFrame
    sizes: pd.DataFrame
    codings: pd.DataFrame
    bits: pd.DataFrame
    online: pd.DataFrame
    comparable: bool

    def __str__(self) -> str:
        differing = self.figures.figure[self.figures.verdict.str.startswith("differs")]
        summary = f"{len(differing)} of {len(self.figures)} figures differ" + "".join(
            f"\n  {n}" for n in differing
        )
        if not self.comparable:
            summary = "The slides used full MNIST, so these figures cannot be compared. Run `volleylab download mnist`."
        sections = {
            "Published figures beside ours. A figure agrees if it is within its tolerance.": self.figures,
            "Field size. `accuracy` and `single_accuracy` are self-scored; `assembled` is two layers.": self.sizes,
            "OnOff against direct coding, at stride 4": self.codings,
            "Held-out accuracy of the best 4x4 field against bits of precision (- is floating point)": self.bits,
            ONLINE: self.online[self.online.log.notna()],
        }
        texts = (
            f"{title}\n{table.to_string(index=False, na_rep='-', float_format='{:.4g}'.format)}"
            for title, table in sections.items()
        )
        return "\n\n".join([*texts, summary])


def reproduce(train: Dataset, test: Dataset) -> Reproduction:
    """Measure every figure on the 28x28 images ``train``. ``test`` scores the two layers, and ends the stream.

    >>> train, test = vl.datasets.load("mnist-sample")
    >>> vl.studies.reproduce(train[:100], test[:100]).comparable
    False
    """
    import pandas as pd

    from . import slides

    if train.layout.shape != (28, 28, 1):
        raise InputError(
            f"{train.name} has examples of {train.layout}, but the slides' figures need grey 28x28."
        )
    study = FieldStudy.split(train)
    result, parts, tables = study.run(), (study.train, study.score), published_tables()
    centre, edge = result.at(13, 15), result.at(1, 23)
    sizes = slides.size_study(*parts)
    by_size = dict(zip(sizes["size"], sizes.accuracy, strict=True))
    two = slides.two_layer_study(*parts, test)
    rows = [
        *(
            (
                f"{name} table, mean absolute difference",
                0,
                np.nanmean(abs(getattr(result, name) - tables[name])),
                most,
            )
            for name, most in TABLES.items()
        ),
        # Each tolerance below is half a unit in the last printed digit.
        ("best 4x4 accuracy", 0.46, result.accuracy.max(), 0.005),
        ("<13,15> accuracy", 0.46, centre.accuracy, 0.005),
        ("<13,15> single-spike accuracy", 0.56, centre.single_accuracy, 0.005),
        ("<13,15> coverage", 0.43, centre.coverage, 0.005),
        ("<1,23> single-spike accuracy", 0.94, edge.single_accuracy, 0.005),
        ("<1,23> cases", 18, round(edge.coverage * len(study.score)), 0.5),
        ("best 8x8 accuracy", 0.65, by_size[8], 0.005),
        ("best 12x12 accuracy", 0.77, by_size[12], 0.005),
        ("ten perceptrons", 0.88, slides.perceptrons(*parts), 0.005),
        ("two layers, accuracy of answers", 0.95, two["answered_accuracy"], 0.005),
        ("two layers, coverage", 0.50, two["coverage"], 0.005),
    ]
    online = drift_study(train, test)
    gap = abs(online.ours - online.log)[online.images >= 10_000].max()
    rows.append(("online error from 10,000 on, largest difference from the log", 0, gap, 0.02))
    figures = pd.DataFrame(rows, columns=["figure", "published", "ours", "tolerance"])
    comparable = zlib.crc32(study.pixels.tobytes()) == SLIDES_CRC
    agrees = abs(figures.ours - figures.published) <= figures.tolerance
    differs = np.where(figures.ours > figures.published, "differs: higher", "differs: lower")
    figures["verdict"] = np.where(agrees, "agrees", differs) if comparable else "other data"
    codings, bits = slides.coding_study(*parts), slides.bits_study(*parts)
    return Reproduction(figures, sizes, codings, bits, online, comparable)
