"""A raw table in, the matrix that a kernel sees out."""

from gpstudio.preprocessing.cells import as_pandas
from gpstudio.preprocessing.columns import Column
from gpstudio.preprocessing.domain import Extrapolation
from gpstudio.preprocessing.fitting import MistypedCell, fit_preprocessor, mistyped_cells
from gpstudio.preprocessing.preprocessor import Preprocessor
from gpstudio.preprocessing.settings import Preprocessing

__all__ = [
    "Column",
    "Extrapolation",
    "MistypedCell",
    "Preprocessing",
    "Preprocessor",
    "as_pandas",
    "fit_preprocessor",
    "mistyped_cells",
]
