"""Reads a chart of `curlew plot` as its reader would: the curves from the SVG, against the labels
that Poppler finds in the PDF."""

import re
import subprocess
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np

FRAME = (64, 64, 64)
Colour = tuple[int, ...]


@dataclass(frozen=True)
class Shape:
    colour: Colour
    dashes: str
    points: np.ndarray  # in pixels, with y running down


def shapes(root: ElementTree.Element, paint: str) -> list[Shape]:
    found = []
    for path in root.iterfind(".//{*}path"):
        if path.get(paint, "").startswith("rgb"):
            shares = re.findall(r"[\d.]+", path.attrib[paint])
            numbers = re.findall(r"-?[\d.]+", path.attrib["d"].split("Z")[0])
            colour = tuple(round(2.55 * float(share)) for share in shares)
            points = np.array(numbers, float).reshape(-1, 2)
            found.append(Shape(colour, path.get("stroke-dasharray", ""), points))
    return found


class Chart:
    """`values` and `inside` are for a chart of one panel."""

    def __init__(self, curlew: Any, *words: object) -> None:
        for name in "chart.svg", "chart.pdf":
            assert curlew("plot", *words, "-o", name).text == name + "\n"
        root = ElementTree.parse(curlew.folder / "chart.svg").getroot()
        self.strokes, self.fills = shapes(root, "stroke"), shapes(root, "fill")
        pdf = curlew.folder / "chart.pdf"
        self.text = subprocess.check_output(["pdftotext", "-raw", pdf, "-"], text=True)
        page = ElementTree.fromstring(subprocess.check_output(["pdftotext", "-bbox", pdf, "-"]))
        self.words: list[tuple[str, list[float]]] = []
        for word in page.iterfind(".//{*}word"):
            text = word.text or ""
            box = [float(word.attrib[key]) for key in ("xMin", "yMin", "xMax", "yMax")]
            if self.words and self.words[-1][0] == "10" and abs(box[0] - self.words[-1][1][2]) < 2:
                base = self.words.pop()[1]
                text, box = "10^" + text, [*base[:2], box[2], base[3]]
            self.words.append((text, box))
        lines = [shape.points for shape in self.fills if shape.colour == FRAME]
        self.corners = np.vstack(lines[:4]).min(axis=0), np.vstack(lines[:4]).max(axis=0)
        self.ticks = [line.mean(axis=0) for line in lines[4:] if np.ptp(line, axis=0).max() > 5]

    def inside(self, shapes: list[Shape]) -> list[Shape]:
        return [shape for shape in shapes if shape.points[0, 0] <= self.corners[1][0]]

    @property
    def curves(self) -> list[Shape]:
        return self.inside(self.strokes)

    def labels(self, axis: int) -> tuple[list[float], list[str]]:
        """The place and text of each labelled tick."""
        (left, _), (right, bottom) = self.corners
        ticks = [t for t in self.ticks if (t[0] < left if axis else t[1] > bottom and t[0] < right)]
        anchors = [
            (box[2] + 8, (box[1] + box[3]) / 2) if axis else ((box[0] + box[2]) / 2, box[1])
            for _, box in self.words
        ]
        nearest = [np.linalg.norm(np.array(anchors) - tick, axis=1).argmin() for tick in ticks]
        return [tick[axis] for tick in ticks], [self.words[i][0] for i in nearest]

    def values(self, shape: Shape, log: bool = False) -> list[np.ndarray]:
        """Its x and y. On logarithmic axes these are exponents, and so must the labels be."""
        found = []
        for axis in 0, 1:
            places, texts = self.labels(axis)
            numbers = [float(text.removeprefix("10^") if log else text) for text in texts]
            found.append(np.polyval(np.polyfit(places, numbers, 1), shape.points[:, axis]))
        return found

    def assert_shows(self, shape: Shape, x: np.ndarray, y: np.ndarray, log: bool = False) -> None:
        """To a pixel and a half. Cairo drops points that lie on a straight line."""
        seen = self.values(shape, log)
        spans = np.ptp(self.values(Shape((), "", np.array(self.corners)), log), axis=1)
        np.testing.assert_allclose(seen[0][[0, -1]], x[[0, -1]], rtol=0, atol=spans[0] / 400)
        stretched = x[0] + (seen[0] - seen[0][0]) * np.ptp(x) / np.ptp(seen[0])
        np.testing.assert_allclose(np.interp(x, stretched, seen[1]), y, rtol=0, atol=spans[1] / 300)
