"""The `curlew` program that is bundled in a wheel."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin/curlew"
    if not program.exists():
        sys.exit(f"curlew: {program} is missing; only an installed wheel carries the program")
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
