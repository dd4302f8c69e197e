"""Renders each snapshot of a Curlew output folder with ParaView, all on one scale.

    pvbatch paraview_series.py out/gray_scott --field v -o frames

A 1-D field is a curve, and a 2-D grid is seen face on. A 3-D one is shown as its outline, with the
three planes through its centre or with surfaces of equal value. Without a display, put
`xvfb-run -a -s -noreset` first.
"""

import argparse
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from paraview import simple

FONT = 16  # pixels; a character is taken to be 0.6 of that wide
MARGINS = np.array([[110, 80], [190, 60]])  # pixels left and below, and right and above
BAR = 120  # pixels from the colour bar to the right edge


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="an output folder")
    parser.add_argument("-o", dest="frames", type=Path, default=Path("frames"), help="a folder")
    parser.add_argument("--field", help="needed if there are several; a vector shows its length")
    parser.add_argument("--surfaces", type=float, nargs="+", metavar="VALUE", help="in 3-D")
    parser.add_argument("--size", type=int, nargs=2, default=[1200, 800], metavar=("W", "H"))
    return parser.parse_args()


def open_series(folder: Path, field: str | None) -> tuple[Any, str]:
    index = folder / "fields.xdmf" if folder.is_dir() else folder
    if not index.is_file():
        sys.exit(f"{index}: no such file")
    reader = simple.XDMFReader(FileNames=[str(index.resolve())])
    names = list(reader.CellArrayStatus.Available)
    if field is None and len(names) == 1:
        field = names[0]
    if field not in names:
        sys.exit(f"{index}: give --field one of {', '.join(names)}")
    reader.CellArrayStatus = [field]
    return reader, str(field)


def extremes(reader: Any, field: str, times: list[float]) -> tuple[float, float]:
    ranges = []
    for time in times:
        reader.UpdatePipeline(time)
        array = reader.CellData[field]
        ranges.append(array.GetRange(-1 if array.GetNumberOfComponents() > 1 else 0))
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def centre_planes(reader: Any) -> list[Any]:
    planes = [simple.Slice(Input=reader) for _ in range(3)]
    for axis, plane in enumerate(planes):
        plane.SliceType.Normal = [int(axis == other) for other in range(3)]
    return planes


def surfaces(reader: Any, field: str, values: list[float]) -> Any:
    points = simple.CellDatatoPointData(Input=reader)
    if reader.CellData[field].GetNumberOfComponents() > 1:
        sys.exit(f"--surfaces needs a scalar field, which {field} is not")
    return simple.Contour(
        Input=points, ContourBy=["POINTS", field], Isosurfaces=values, ComputeScalars=1
    )


class Camera:
    """A parallel projection that fits the grid's box within the margins."""

    def __init__(self, view: Any, box: np.ndarray, flat: bool) -> None:
        towards = np.array([0, 0, 1] if flat else [0.9, -1.6, 1.0])
        right = np.cross([0, 1, 0] if flat else [0, 0, 1], towards)
        up = np.cross(towards, right)
        self.axes = np.array([side / np.linalg.norm(side) for side in (right, up)])
        spans = np.abs(self.axes) @ (box[1] - box[0])
        room = np.maximum(np.array(view.ViewSize[:]) - MARGINS.sum(axis=0), 1)
        self.zoom = float(min(room / spans))  # pixels for a unit of length
        focus = box.mean(axis=0) + self.shift((MARGINS[1] - MARGINS[0]) / 2)
        view.CameraParallelProjection = 1
        view.CameraParallelScale = view.ViewSize[1] / 2 / self.zoom
        view.CameraFocalPoint = focus.tolist()
        view.CameraPosition = (focus + 3 * np.linalg.norm(box[1] - box[0]) * towards).tolist()
        view.CameraViewUp = self.axes[1].tolist()

    def pixels(self, point: np.ndarray) -> np.ndarray:
        return self.zoom * self.axes @ point

    def shift(self, pixels: np.ndarray) -> np.ndarray:
        """The move in space that looks like this one in the picture."""
        return pixels @ self.axes / self.zoom


def round_numbers(low: float, high: float, gaps: float) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten that make at most `gaps` gaps; else the ends."""
    least = (high - low) / min(max(gaps, 1), 10)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(n * power for n in (1, 2, 5, 10) if n * power >= least * (1 - 1e-9))
    multiples = range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)
    if len(multiples) > 1:
        return [n * step for n in multiples]
    return [float(f"{end:.3g}") for end in (low, high)]


class Labels:
    """Labels the edges of the box. ParaView's own axes let labels and titles collide."""

    def __init__(self, view: Any, camera: Camera) -> None:
        self.view, self.camera = view, camera
        self.ticks: list[Any] = []
        self.taken: list[tuple[np.ndarray, np.ndarray]] = []  # centres and half sizes

    def write(self, text: str, point: np.ndarray, outwards: np.ndarray, gap: float) -> float:
        """Moves the text further out while it touches another. Returns how far it reaches."""
        half = FONT * np.array([0.3 * len(text), 0.5])
        depth = float(half @ np.abs(outwards))
        anchor = self.camera.pixels(point)
        while any(
            (np.abs(anchor + (gap + depth) * outwards - other) < half + size + [6, 0]).all()
            for other, size in self.taken
        ):
            gap += 2
        offset = (gap + depth) * outwards
        self.taken.append((anchor + offset, half))
        shown = simple.Show(simple.Text(Text=text), self.view, FontSize=FONT)
        shown.TextPropMode = "Billboard 3D Text"
        shown.Justification, shown.VerticalJustification = "Left", "Bottom"
        shown.BillboardPosition = (point + self.camera.shift(offset - half)).tolist()
        return gap + 2 * depth

    def edge(self, box: np.ndarray, axis: int, corner: np.ndarray) -> None:
        def at(value: float) -> np.ndarray:
            return np.where(np.arange(3) == axis, value, corner)

        low, high = box[:, axis]
        along = self.camera.pixels(at(high) - at(low))
        length, middle = float(np.linalg.norm(along)), at((low + high) / 2)
        outwards = np.array([along[1], -along[0]]) / length
        outwards *= np.sign(outwards @ self.camera.pixels(middle - box.mean(axis=0)))
        widest = max(len(f"{value:.10g}") for value in round_numbers(low, high, 10))
        needs = FONT * (2 + 0.6 * widest * abs(along[0]) / length)
        reach = 0.0
        for value in round_numbers(low, high, length / needs):
            point = at(min(high, max(low, value)))
            end = point + self.camera.shift(6 * outwards)
            self.ticks.append(simple.Line(Point1=point.tolist(), Point2=end.tolist()))
            reach = max(reach, self.write(f"{value:.10g}", point, outwards, 10))
        self.write("xyz"[axis], middle, outwards, reach + 10)


def add_scale(view: Any, field: str, low: float, high: float) -> None:
    """The colours are chosen as `curlew render --range full` chooses them."""
    reach = max(-low, high)
    diverging = min(-low, high) > 0.05 * reach
    low, high = (-reach, reach) if diverging else (low, high)
    colours = simple.GetColorTransferFunction(field)
    colours.ApplyPreset("Cool to Warm" if diverging else "Viridis (matplotlib)", True)
    colours.AutomaticRescaleRangeMode = "Never"
    colours.RescaleTransferFunction(low, high)
    width, height = view.ViewSize
    bar = simple.GetScalarBar(colours, view)
    bar.Title, bar.ComponentTitle, bar.Visibility = "", "", 1
    bar.WindowLocation, bar.Position = "Any Location", [1 - BAR / width, 0.2]
    bar.ScalarBarLength, bar.LabelFontSize = 0.6, FONT
    bar.AutomaticLabelFormat, bar.LabelFormat, bar.AddRangeLabels = 0, "%.6g", 0
    if low < high:
        bar.UseCustomLabels = 1
        bar.CustomLabels = round_numbers(low, high, 0.6 * height / (2.5 * FONT))


def show_curve(reader: Any, field: str, size: list[int], low: float, high: float) -> Any:
    view = simple.CreateView("XYChartView", ViewSize=size, BottomAxisTitle="x", ShowLegend=0)
    view.ChartTitleFontSize, view.BottomAxisTitleBold = 22, 0
    view.LeftAxisLabelFontSize = view.BottomAxisLabelFontSize = 18
    margin = 0.05 * (high - low) or 1
    view.LeftAxisUseCustomRange = 1
    view.LeftAxisRangeMinimum, view.LeftAxisRangeMaximum = low - margin, high + margin
    is_vector = reader.CellData[field].GetNumberOfComponents() > 1
    series = f"{field}_Magnitude" if is_vector else field
    shown = simple.Show(simple.CellCenters(Input=reader), view)
    shown.UseIndexForXAxis, shown.XArrayName, shown.SeriesVisibility = 0, "Points_X", [series]
    shown.SeriesColor = [series, "0.12", "0.37", "0.66"]
    return view


def show_grid(reader: Any, field: str, arguments: argparse.Namespace, flat: bool) -> Any:
    view = simple.CreateRenderView(ViewSize=arguments.size, OrientationAxesVisibility=0)
    values = arguments.surfaces
    if flat:
        parts = [reader]
    else:
        parts = [surfaces(reader, field, values)] if values else centre_planes(reader)
    for part in parts:
        shown = simple.Show(part, view, Representation="Surface")
        simple.ColorBy(shown, ("POINTS" if values else "CELLS", field))
        # Shading shows a surface's shape, but moves the colours away from those of the scale.
        shown.Ambient, shown.Diffuse = (0.5, 0.6) if values else (1, 0) if flat else (0.8, 0.25)
        shown.Opacity = 0.5 if len(values or []) > 1 else 1
    simple.Render(view)  # the first picture resets the camera
    box = np.reshape(reader.GetDataInformation().GetBounds(), (3, 2)).T
    labels = Labels(view, Camera(view, box, flat))
    labels.edge(box, 0, box[0])
    labels.edge(box, 1, box[0] if flat else np.array([box[1, 0], *box[0, 1:]]))
    if not flat:
        labels.edge(box, 2, box[0])
    lines = simple.AppendGeometry(Input=[simple.Outline(Input=reader), *labels.ticks])
    simple.Show(lines, view, AmbientColor=[0, 0, 0], DiffuseColor=[0, 0, 0])
    return view


def main() -> None:
    arguments = parse_arguments()
    reader, field = open_series(arguments.folder, arguments.field)
    times = list(reader.GetProperty("TimestepValues")) or [0.0]
    low, high = extremes(reader, field, times)
    _, _, _, rows, _, layers = reader.GetDataInformation().GetExtent()
    if layers <= 1 and arguments.surfaces:
        sys.exit("--surfaces needs a 3-D grid")

    simple.LoadPalette("WhiteBackground")
    if max(rows, layers) <= 1:
        view = show_curve(reader, field, arguments.size, low, high)
        title, key = view, "ChartTitle"
    else:
        view = show_grid(reader, field, arguments, flat=layers <= 1)
        add_scale(view, field, low, high)
        title, key = simple.Text(), "Text"
        simple.Show(title, view, FontSize=22, WindowLocation="Upper Center")

    arguments.frames.mkdir(parents=True, exist_ok=True)
    for number, time in enumerate(times):
        simple.GetAnimationScene().AnimationTime = view.ViewTime = time
        setattr(title, key, f"{field} at t = {time:.6g}")
        path = arguments.frames / f"{field}_{number:06}.png"
        simple.SaveScreenshot(str(path), view, ImageResolution=arguments.size)
        print(path)


if __name__ == "__main__":
    main()
