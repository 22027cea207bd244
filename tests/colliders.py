"""Reads `<name>.collision.json` as docs/reference/file-formats.md describes it."""

import json
from collections import Counter

import numpy as np

from drawless.core.mesh.transforms import composed


def table_of(model):
    return json.loads(model.with_suffix(".collision.json").read_text())


def placed(table, kind="shapes"):
    """Yields the source and the (n, 3, 3) corners of each collider, with Y up."""
    for shape in table[kind]:
        corners = np.reshape(shape["points"], (-1, 3))[np.reshape(shape["triangles"], (-1, 3))]
        places = np.reshape(shape["places"], (-1, 8))
        scales = places[:, 7:] * np.reshape(shape.get("stretches", [1, 1, 1]), (-1, 3))
        for number, matrix in zip(shape["sources"], composed(places[:, :3], places[:, 3:7], scales), strict=True):
            yield table["sources"][number], corners @ matrix[:3, :3].T + matrix[:3, 3]


def solid(table, kind="shapes"):
    """Maps each name to the number of its triangles that collide."""
    return dict(Counter(source["name"] for source, corners in placed(table, kind) for _ in corners))
