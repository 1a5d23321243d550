"""A raw table in, the matrix that a kernel sees out."""

from gpstudio.preprocessing.columns import Column
from gpstudio.preprocessing.preprocessor import (
    Preprocessing,
    Preprocessor,
    fit_preprocessor,
)

__all__ = ["Column", "Preprocessing", "Preprocessor", "fit_preprocessor"]
