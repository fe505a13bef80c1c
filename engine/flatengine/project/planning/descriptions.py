"""A plan in a sentence, and whether it differs from the run in view."""

import re
from collections.abc import Sequence
from dataclasses import replace

from flatengine.core.words import counted
from flatengine.project.inputs.files import Role
from flatengine.project.planning.plans import Plan
from flatengine.runs.run import Run
from flatengine.samples.table import Sample, SampleTable, by_lane


def describe_plan(plan: Plan) -> str:
    if plan.lacking:
        return f"Add {plan.lacking}."
    reads, files = counted(len(plan.samples), "sample"), len(plan.paths(plan.job_type.reads_role))
    if plan.job_type.splits_by_barcode:
        reads = counted(files, "file") if files == len(plan.samples) else f"{reads} in {counted(files, 'file')}"
    more = counted(references, "more reference") if (references := len(plan.paths(Role.REFERENCE))) else ""
    genomes = " and ".join(filter(None, (plan.paths(Role.GENOME)[0].name, more)))
    annotations = len(plan.paths(Role.ANNOTATION))
    if annotations > list(plan.job_type.input_roles(plan.settings()).values()).count(Role.ANNOTATION):
        genomes += f", with only the largest of {annotations} annotations"
    changes = f" · {counted(len(plan.options), 'setting')} changed" if plan.options else ""
    return f"{reads} against {genomes}{changes}"


def samples_differ(plan: Plan, run: Run) -> bool:
    """Whether running again would name or pool the samples otherwise. Files may have moved meanwhile."""

    def outline(samples: Sequence[Sample]) -> set[tuple[object, ...]]:
        return {(row.name, *(path.name for path in row.files)) for row in by_lane(samples)}

    def file_names(settings: object) -> list[str]:
        roles = plan.job_type.input_roles(settings)
        return sorted(path.name for path, role in roles.items() if role == plan.job_type.reads_role)

    if file_names(run.settings) != file_names(plan.settings()):
        return True
    if getattr(run.settings, "barcodes", None) != plan.options.get("barcodes"):  # how 0.1.0 gave a sheet's samples
        return False
    # A file that was named as one sample, as Python may name it, is listed here by its barcodes.
    now = {path.name: path for path in plan.paths(plan.job_type.reads_role)}
    rows = (
        replace(row, lanes=(replace(row.lanes[0], reads=now[row.files[0].name]),))
        for row in by_lane(run.settings.samples)
    )
    split = plan.sampling.split_by_barcodes(SampleTable(tuple(rows))).samples
    return outline(plan.given_samples) not in (outline(run.settings.samples), outline(split))


def with_other_labels(plan: Plan, run: Run) -> list[Sample]:
    """The table's samples that the run has in another group or batch."""
    labels = {each.name: (each.group, each.batch) for each in run.sample_table}
    table = plan.sampling.table.samples
    return [each for each in table if each.name in labels and labels[each.name] != (each.group, each.batch)]


def titled(facts: dict[str, str]) -> dict[str, str]:
    """With their names as the window shows them."""
    return {re.sub(r"(?<=\d)'", "′", name[0].upper() + name[1:]): text for name, text in facts.items()}
