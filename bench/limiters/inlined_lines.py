"""Gives each instruction in read_ncu.py's JSON the source line that nvdisasm gives it.

ncu_report has one line for each instruction. For the first instruction of an inlined function, that
is the line of the call, and for an instruction from a toolkit's header, it does not say which line
called it. nvdisasm lists all the frames, so the innermost one outside the toolkit is taken.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path

TOOLKIT_FOLDERS = ("/usr/include/", "/triton/language/", "-linux/include/", "/cuda/include/")

Line = tuple[str, int]


def is_in_toolkit(file: str) -> bool:
    return any(folder in file for folder in TOOLKIT_FOLDERS)


def disassemble(program: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        extract = ["cuobjdump", "--extract-elf", "all", str(program.resolve())]
        subprocess.run(extract, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return "".join(
            subprocess.check_output(["nvdisasm", "-c", "-gi", str(cubin)], text=True)
            for cubin in Path(folder).glob("*.sm_90*.cubin")
        )


def lines_by_offset(listing: str) -> dict[tuple[str, int], Line]:
    """The keys are a kernel's mangled name and an offset in it."""
    lines: dict[tuple[str, int], Line] = {}
    kernel = ""
    frames: list[Line] = []  # the innermost first
    line = None
    for text in listing.splitlines():
        if section := re.match(r"\.text\.(\S+):", text):
            kernel, line = section[1], None
        elif frame := re.match(r'\s*//## File "(.*?)", line (\d+)', text):
            frames.append((frame[1], int(frame[2])))
        elif instruction := re.match(r"\s*/\*([0-9a-f]+)\*/", text):
            line = next((each for each in frames if not is_in_toolkit(each[0])), line)
            frames = []
            if line:
                lines[kernel, int(instruction[1], 16)] = line
    return lines


def correct_lines(results: Path, program: Path) -> None:
    """An instruction that has no line, or is outside its kernel's own section, is left as it is."""
    lines = lines_by_offset(disassemble(program))
    launches = json.loads(results.read_text())
    for launch in launches:
        for instruction in launch["instructions"]:
            line = lines.get((launch["name"], instruction["offset"]))
            if line and instruction["file"]:
                instruction["file"], instruction["line"] = line
    results.write_text(json.dumps(launches))
