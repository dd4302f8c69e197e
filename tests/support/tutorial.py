"""The commands of docs/tutorial.md."""

import re

from harness import ROOT


def commands(on_cluster: bool = True) -> list[str]:
    """Its `sh` blocks, in order; without `on_cluster`, only those for a laptop."""
    text = (ROOT / "docs/tutorial.md").read_text()
    if not on_cluster:
        text = text[: text.index("## On a cluster")]
    return re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
