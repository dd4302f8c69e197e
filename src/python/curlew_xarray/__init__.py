"""xarray's engine "curlew", which opens the folder of a run or a sweep.

xarray imports every engine whenever it opens a file of any kind. So this is a package of its own,
which imports `curlew`, and with it MPI, only once it is given a folder.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xarray as xr


class CurlewBackend(xr.backends.BackendEntrypoint):
    """Without `group`, a dataset has the snapshots and the history.

    The groups are "snapshots", "history", "final", "averages", "spectra" and "receivers/NAME".
    """

    description = "Open the output folder of a Curlew run or sweep"
    supports_groups = True

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        return isinstance(filename_or_obj, str | os.PathLike) and any(
            all(os.path.isfile(Path(filename_or_obj).expanduser() / name) for name in names)
            for names in (["cases.jsonl"], ["deck.yaml", "history.csv"])
        )

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        group: str | None = None,
    ) -> xr.Dataset:
        from curlew_xarray.datasets import Folder

        return Folder(filename_or_obj, drop_variables).dataset((group or "").strip("/"))

    def open_groups_as_dict(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None
    ) -> dict[str, xr.Dataset]:
        from curlew_xarray.datasets import Folder

        return Folder(filename_or_obj, drop_variables).tree()

    def open_datatree(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None
    ) -> xr.DataTree:
        groups = self.open_groups_as_dict(filename_or_obj, drop_variables=drop_variables)
        return xr.DataTree.from_dict(groups)
