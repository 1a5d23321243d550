"""The inputs of a saved model, as JSON values with arrays and messages for leaves.

The keys below are the file format: they stay as they are when a class or field is renamed.

    named       whether data frames are aligned by name
    columns     each input column: name, kind, categories, figures, and values that count as blank
    used        the positions of the columns that the outputs depend on
    scaling     per used number or date: output = (x - origin) / spread - offset, or `fill`
    indicators  which of those get a further output, √2 where they are blank and otherwise 0
    projection  null, or principal components of those outputs: kind "pca" or "kpca"
    domain      null, or some training rows, their whitening and the threshold of distance
    scope       null, or inputs like these, which judge extrapolation in their place
    notes       what the user is told

Dates are days since 1970 and durations are hours. A category is a corner of a centred simplex
whose edges are √2 long.
"""

import math
from typing import Any

from gpstudio.preprocessing.columns import Column
from gpstudio.preprocessing.domain import Boundary, Domain, Whitening
from gpstudio.preprocessing.encoding import Encoder
from gpstudio.preprocessing.preprocessor import Preprocessor
from gpstudio.preprocessing.reduction import KernelProjection, Projection
from gpstudio.preprocessing.settings import Preprocessing

Stored = dict[str, Any]


def write(preprocessor: Preprocessor) -> Stored:
    encoder = preprocessor.encoder
    return {
        "named": preprocessor.named,
        "columns": [_write_column(column) for column in preprocessor.columns],
        "used": list(preprocessor.used),
        "scaling": {
            "origin": encoder.origin,
            "spread": encoder.spread,
            "offset": encoder.offset,
            "fill": encoder.fill,
        },
        "indicators": list(encoder.indicators),
        "projection": _write_projection(preprocessor.projection),
        "domain": _write_domain(preprocessor.domain),
        "scope": preprocessor.scope and write(preprocessor.scope),
        "notes": list(preprocessor.notes),
    }


def read(stored: Stored) -> Preprocessor:
    columns = tuple(_read_column(column) for column in stored["columns"])
    scaling = stored["scaling"]
    return Preprocessor(
        columns=columns,
        named=stored["named"],
        used=tuple(stored["used"]),
        encoder=Encoder.scaled(
            [columns[j] for j in stored["used"]],
            origin=scaling["origin"],
            spread=scaling["spread"],
            offset=scaling["offset"],
            fill=scaling["fill"],
            indicators=stored["indicators"],
        ),
        projection=_read_projection(stored["projection"]),
        notes=tuple(stored["notes"]),
        domain=_read_domain(stored["domain"]),
        scope=stored["scope"] and read(stored["scope"]),
    )


def write_settings(settings: Preprocessing) -> Stored:
    return {
        "impute": settings.impute,
        "scaling": settings.scaling,
        "variance_threshold": settings.variance_threshold,
        "k_best": settings.k_best,
        "reduction": settings.reduction,
        "n_components": settings.n_components,
        "categorical": list(settings.categorical),
    }


def read_settings(stored: Stored) -> Preprocessing:
    return Preprocessing(
        impute=stored["impute"],
        scaling=stored["scaling"],
        variance_threshold=stored["variance_threshold"],
        k_best=stored["k_best"],
        reduction=stored["reduction"],
        n_components=stored["n_components"],
        categorical=stored["categorical"],
    )


def _write_column(column: Column) -> Stored:
    stored: Stored = {
        "name": column.name,
        "kind": column.kind,
        "categories": list(column.categories),
        "blanks": column.blanks,
        "mistyped": list(column.mistyped),
        "figures": None,  # JSON has no NaN
    }
    if not math.isnan(column.low):
        stored["figures"] = {
            "low": column.low,
            "high": column.high,
            "std": column.scale,
            "mean_above_low": column.mean_above_low,
            "fill_above_low": column.fill_above_low,
        }
    return stored


def _read_column(stored: Stored) -> Column:
    figures = stored["figures"] or {}
    return Column(
        name=stored["name"],
        kind=stored["kind"],
        categories=tuple(stored["categories"]),
        blanks=stored["blanks"],
        mistyped=tuple(stored["mistyped"]),
        low=figures.get("low", math.nan),
        high=figures.get("high", math.nan),
        scale=figures.get("std", math.nan),
        mean_above_low=figures.get("mean_above_low", math.nan),
        fill_above_low=figures.get("fill_above_low", math.nan),
    )


def _write_domain(domain: Domain | None) -> Stored | None:
    if domain is None:
        return None
    whitening = domain.boundary.whitening
    return {
        "rows": domain.rows,
        "numeric": domain.numeric,
        "centre": whitening.centre,
        "scale": whitening.scale,
        "axes": whitening.axes,
        "shrink": whitening.shrink,
        "threshold": domain.boundary.threshold,
    }


def _read_domain(stored: Stored | None) -> Domain | None:
    if stored is None:
        return None
    whitening = Whitening(
        centre=stored["centre"], scale=stored["scale"], axes=stored["axes"], shrink=stored["shrink"]
    )
    boundary = Boundary(whitening=whitening, threshold=stored["threshold"])
    return Domain(rows=stored["rows"], numeric=stored["numeric"], saved=boundary)


def _write_projection(projection: Projection | KernelProjection | None) -> Stored | None:
    if projection is None:
        return None
    if isinstance(projection, Projection):
        return {"kind": "pca", "centre": projection.centre, "weights": projection.weights}
    return {
        "kind": "kpca",
        "centre": projection.centre,
        "radius": projection.radius,
        "landmarks": projection.landmarks,
        "weights": projection.weights,
        "offset": projection.offset,
    }


def _read_projection(stored: Stored | None) -> Projection | KernelProjection | None:
    if stored is None:
        return None
    if stored["kind"] == "pca":
        return Projection(centre=stored["centre"], weights=stored["weights"])
    return KernelProjection(
        centre=stored["centre"],
        radius=stored["radius"],
        landmarks=stored["landmarks"],
        weights=stored["weights"],
        offset=stored["offset"],
    )
