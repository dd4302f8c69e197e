"""Reads the machine code of the CUDA kernels for what their speed and their bits depend on.

usage: read_sass.py FOLDER    (of .fatbin files; needs cuobjdump and nvdisasm on the PATH)
"""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ARCHITECTURES = {"sm_80", "sm_90"}
INSTRUCTION = re.compile(r"/\*[0-9a-f]{4,}\*/\s+(?:@!?U?P\d\s+)?(\S+)(.*?);")


def kernels(folder: Path) -> Iterator[tuple[str, str, list[tuple[str, str]]]]:
    """The architecture, name and instructions of each."""
    for image in sorted(folder.glob("*.fatbin")):
        text = subprocess.check_output(["cuobjdump", "-sass", image], text=True)
        for code in text.split("code for ")[1:]:
            for function in code.split("Function : ")[1:]:
                yield code.split()[0], function.split()[0], INSTRUCTION.findall(function)


def flaws(name: str, code: list[tuple[str, str]]) -> Iterator[str]:
    def count(pattern: str) -> int:
        return sum(bool(re.match(pattern, opcode)) for opcode, _ in code)

    if count("LDL|STL"):
        yield "uses local memory"
    if re.search("_sweep|_verify", name) and not count(r"LDG.*\.128"):
        yield "has no 16-byte load"
    if "_sweep" in name and not count(r"STG.*\.128"):
        yield "has no 16-byte store"
    if "_tiled" in name and "_measure" not in name and not count("LDGSTS"):
        yield "loads its tile synchronously"
    if name == "curlew_diffusion_single_unforced_euler_sweep2":
        # Three rows of one port, and a neighbour on each side.
        found = count(r"LDG.*\.128"), count("SHFL")
        if found != (3, 2) or not count("FFMA"):
            yield f"has {found} wide loads and shuffles, not (3, 2), or no fused multiply-add"
    # These choose or divide between their reads. Only the ends of a warp load single values.
    narrow = count(r"LDG(?!.*\.128)")
    if re.search("_single_(reactions_euler|weno_flux_kernel)_sweep2", name) and narrow > 8:
        yield f"splits its vectors into {narrow} narrow loads"
    if name == "curlew_utility_single_gate_kernel":
        yield from (f"branches on a value: {branch}" for branch in branches_on_floats(code))
        if not count("FSETP"):
            yield "compares no floats"


def branches_on_floats(code: list[tuple[str, str]]) -> list[str]:
    """The jumps between the first comparison of a value and the store of what is kept."""
    opcodes = [opcode for opcode, _ in code]
    found, judging = [], False
    for opcode in opcodes:
        judging = opcode.startswith("FSETP") or (judging and not opcode.startswith("STG"))
        if judging and re.match("BRA|BRX|EXIT|CALL", opcode):
            found.append(opcode)
    return found


def loose_arithmetic(folder: Path) -> Iterator[str]:
    """In PTX, an operation with no rounding mode may be fused, and the rest are not IEEE 754's."""
    for image in sorted(folder.glob("*.fatbin")):
        text = subprocess.check_output(["cuobjdump", "-ptx", image], text=True)
        found = re.findall(
            r"\b(?:add|sub|mul)\.f(?:32|64)|\w+\.(?:\w+\.)*(?:ftz|approx|full)\b", text
        )
        yield from (f"{image.name} has {operation}" for operation in sorted(set(found)))
        if not re.search(r"\.rn\.f(32|64)", text):
            yield f"{image.name} has no PTX to read"


def main() -> int:
    read: Counter[str] = Counter()
    found = list(loose_arithmetic(Path(sys.argv[1])))
    for architecture, name, code in kernels(Path(sys.argv[1])):
        read[architecture] += 1
        found += [f"{name} for {architecture} {flaw}" for flaw in flaws(name, code)]
    found += [f"there is no code for {missing}" for missing in ARCHITECTURES - read.keys()]
    print("\n".join(found) or f"machine code is as intended: {dict(read)}")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
