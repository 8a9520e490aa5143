"""Gives each instruction in read_ncu.py's JSON the source line that nvdisasm gives it.

ncu_report has one line for each instruction. For the first instruction of an inlined function, that
is the line of the call, and for an instruction from a toolkit's header, it does not say which line
called it. nvdisasm lists all the frames, so the innermost one outside the toolkit is taken. It
lists none for a second call of the same function straight after the first, which readelf does show.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path

TOOLKIT_FOLDERS = ("/usr/include/", "/triton/language/", "-linux/include/", "/cuda/include/")

Line = tuple[str, int]
Lines = dict[tuple[str, int], Line]  # by a kernel's mangled name and an offset in it


def is_in_toolkit(file: str) -> bool:
    return any(folder in file for folder in TOOLKIT_FOLDERS)


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)


def rows_by_offset(cubin: Path) -> Lines:
    """Returns the line table's last row outside the toolkit, at each offset that has one."""
    relocations = output_of("readelf", "-rW", cubin).partition("'.rela.debug_line'")[2]
    # Each sequence of rows has one relocation, which names its kernel.
    found = re.findall(r"^([0-9a-f]{16}) .* (\S+) \+ 0$", relocations.split("\n\n")[0], re.M)
    kernels = [kernel for _, kernel in sorted(found)]
    rows: Lines = {}
    file = ""
    for text in output_of("readelf", "-W", "--debug-dump=decodedline", cubin).splitlines():
        if header := re.fullmatch(r"(?:CU: )?(\S+):", text):
            file = header[1]
        elif re.match(r"\S+ +- ", text):
            kernels = kernels[1:]
        elif (row := re.match(r"\S+ +(\d+) +(0|0x[0-9a-f]+)\b", text)) and not is_in_toolkit(file):
            rows[kernels[0], int(row[2], 16)] = (file, int(row[1]))
    return rows


def lines_by_offset(cubin: Path) -> Lines:
    rows = rows_by_offset(cubin)
    lines: Lines = {}
    kernel = ""
    frames: list[Line] = []  # the innermost first
    line = None
    for text in output_of("nvdisasm", "-c", "-gi", cubin).splitlines():
        if section := re.match(r"\.text\.(\S+):", text):
            kernel, line = section[1], None
        elif frame := re.match(r'\s*//## File "(.*?)", line (\d+)', text):
            frames.append((frame[1], int(frame[2])))
        elif instruction := re.match(r"\s*/\*([0-9a-f]+)\*/", text):
            place = kernel, int(instruction[1], 16)
            if not frames and place in rows:
                frames = [rows[place]]
            line = next((each for each in frames if not is_in_toolkit(each[0])), line)
            frames = []
            if line:
                lines[place] = line
    return lines


def correct_lines(results: Path, program: Path) -> None:
    """An instruction that has no line, or is outside its kernel's own section, is left as it is."""
    lines: Lines = {}
    with tempfile.TemporaryDirectory() as folder:
        extract = ["cuobjdump", "--extract-elf", "all", str(program.resolve())]
        subprocess.run(extract, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        for cubin in Path(folder).glob("*.sm_90*.cubin"):
            lines |= lines_by_offset(cubin)
    launches = json.loads(results.read_text())
    for launch in launches:
        for instruction in launch["instructions"]:
            line = lines.get((launch["name"], instruction["offset"]))
            if line and instruction["file"]:
                instruction["file"], instruction["line"] = line
    results.write_text(json.dumps(launches))
