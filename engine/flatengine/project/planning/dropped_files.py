"""Dropped files and folders become a project's inputs, each in the role that its content suggests."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flatengine.core.errors import FileError, FlatError
from flatengine.core.files import is_system_file, whole_output
from flatengine.genome.names import some_of
from flatengine.project.inputs.files import Input, Inputs, Role
from flatengine.project.planning.samples import located
from flatengine.project.project import Project
from flatengine.samples.sheet import read_sheet

MAX_FILES = 500
_INDEX_ENDINGS = (".fai", ".gzi", ".bai", ".csi", ".crai", ".tbi", ".md5")  # they come along, and are not needed
_ROLES = {
    "FLOW_READS": Role.FLOWS,
    "SMALL_RNA_READS": Role.FLOWS,
    "RNA_SEQ_READS": Role.RNA_SEQ,
    "REFERENCE": Role.REFERENCE,
    "ANNOTATION": Role.ANNOTATION,
    "SAMPLE_SHEET": Role.SAMPLE_SHEET,
    "JUNCTIONS": Role.JUNCTIONS,
    "SIGNAL_MODEL": Role.MODEL,
}


def _data_in(folder: Path, depth: int = 2) -> list[Path]:
    """A folder that has only folders, as `wt` with `wt/fastq`, gives their files."""
    files = (file for file in folder.glob("[!.]*") if not is_system_file(file))
    entries = sorted(file for file in files if file.stem.lower() not in ("readme", "license", "licence"))
    if depth and all(entry.is_dir() for entry in entries):
        return [file for entry in entries for file in _data_in(entry, depth - 1)]
    return entries


def _files(paths: Sequence[Path]) -> list[Path]:
    files = [file for path in paths for file in (_data_in(path) if path.is_dir() else [path])]
    if len(files) > MAX_FILES:
        raise FlatError(f"These are {len(files):,} files; add at most {MAX_FILES:,} at a time.")
    if not (wanted := [file for file in files if not file.is_dir() and file.suffix.lower() not in _INDEX_ENDINGS]):
        raise FileError(paths[0], "holds no reads, genome or annotation")
    return wanted


def _take_in_reads(inputs: Inputs, path: Path) -> list[FlatError]:
    """The files that a sheet names. Mates are for placing, and a file of several barcodes is for matching."""
    from flatengine.project.inputs.recognition import recognise

    listed = {item.path: item for item in inputs.listed()}
    sheet, problems = located(read_sheet(path), listed), list[FlatError]()
    barcodes = Counter(row.reads for row in sheet.rows if row.barcode)
    roles: dict[Path | None, Role] = {file: Role.FLOWS for file, count in barcodes.items() if count > 1}
    roles |= {file: Role.RNA_SEQ for row in sheet.rows if row.mates for file in (row.reads, row.mates)}
    absent = [file for file in sheet.files if file not in listed and not os.path.isfile(file)]  # noqa: PTH113
    for file in (file for file in sheet.files if file not in absent):
        try:
            known = listed.get(file)
            role = roles.get(file) or (known.role if known else _ROLES[recognise(file).name])
            role = role if role == Role.RNA_SEQ else Role.FLOWS  # reads in FASTA may look like a reference
            if not known:
                inputs.add(file, role)
            elif known.role != role:
                change_role(inputs, known, role)
        except FlatError as error:
            problems.append(error)
    if absent:
        names = some_of(file.name for file in absent)
        problems.append(FileError(path, f"names files that were not found from its folder: {names}; add them as well"))
    return problems


def take_in(inputs: Inputs, paths: Sequence[Path]) -> list[FlatError]:
    """Add what can be used, and tell what is wrong with the rest. The largest FASTA becomes the genome if there is
    none, or only one so much smaller that it must be a set of RNAs."""
    from flatengine.project.inputs.recognition import recognise

    problems: list[FlatError] = []
    added, listed = [], {item.path: item for item in inputs.listed()}
    for file in _files(paths):
        try:
            known = listed.get(file.absolute())
            role = known.role if known else _ROLES[recognise(file).name]
            # A sheet that is added again overrules the edits since.
            added.append(inputs.renewed(known) if known and role != Role.SAMPLE_SHEET else inputs.add(file, role))
        except FlatError as error:
            problems.append(error)
    for sheet in (item for item in added if item.role == Role.SAMPLE_SHEET):
        try:
            problems += _take_in_reads(inputs, sheet.path)
        except FlatError as error:
            problems.append(error)
    largest = max((item for item in added if item.role == Role.REFERENCE), key=Input.text_size, default=None)
    if largest and all(largest.text_size() > 10 * genome.text_size() for genome in inputs.listed(Role.GENOME)):
        change_role(inputs, largest, Role.GENOME)
    return problems


def change_role(inputs: Inputs, item: Input, role: Role) -> None:
    """There is one genome; an earlier one stays as a further reference."""
    for genome in inputs.listed(Role.GENOME) if role == Role.GENOME else ():
        inputs.update(replace(genome, role=Role.REFERENCE))
    inputs.update(replace(item, role=role))


def take_in_flowgram(project: Project, text: str) -> Input:
    """Keep a pasted flowgram as a file in the project."""
    from flatengine.reads.flowgrams.opening import open_flows

    project.check_writable()
    path = project.runs.folder / f"Pasted flowgram {len(list(project.runs.folder.glob('Pasted *'))) + 1}.txt"
    with whole_output(path) as draft:
        draft.parent.mkdir(exist_ok=True)
        draft.write_text(text, encoding="utf-8")
        try:
            list(open_flows(draft).batches())
        except FileError as error:
            raise FlatError(f"The pasted text: {error.cause}.") from error
    return project.inputs.add(path, Role.FLOWS)
