"""A plan in a sentence, and whether it differs from the run in view."""

import re
from collections.abc import Sequence

from flatengine.core.words import counted
from flatengine.matcher.settings import MatchSettings
from flatengine.project.inputs.files import Role
from flatengine.project.planning.plans import Plan
from flatengine.runs.kind import Kind
from flatengine.runs.run import Run
from flatengine.samples.table import Sample, by_lane


def describe_plan(plan: Plan) -> str:
    if plan.lacking:
        return f"Add {plan.lacking}."
    reads, files = counted(len(plan.samples), "sample"), len(plan.paths(Role.FLOWS))
    if plan.kind == Kind.MATCH:
        reads = counted(files, "file") if files == len(plan.samples) else f"{reads} in {counted(files, 'file')}"
    more = counted(references, "more reference") if (references := len(plan.paths(Role.REFERENCE))) else ""
    genomes = " and ".join(filter(None, (plan.paths(Role.GENOME)[0].name, more)))
    if plan.kind == Kind.PLACE and (annotations := len(plan.paths(Role.ANNOTATION))) > 1:
        genomes += f", with only the largest of {annotations} annotations"
    changes = f" · {counted(len(plan.options), 'setting')} changed" if plan.options else ""
    return f"{reads} against {genomes}{changes}"


def samples_differ(plan: Plan, run: Run) -> bool:
    """Whether running again would name, group or pool the samples otherwise. Files may have moved meanwhile."""

    def outline(samples: Sequence[Sample]) -> set[tuple[object, ...]]:
        return {(row.name, row.group, row.batch, *(path.name for path in row.files)) for row in by_lane(samples)}

    settings = run.settings
    if isinstance(settings, MatchSettings):
        if sorted(path.name for path in settings.reads) != sorted(path.name for path in plan.paths(Role.FLOWS)):
            return True
        if settings.barcodes != plan.options.get("barcodes"):  # 0.1.0 gave a sheet's samples in this way
            return False
    return outline(plan.given_samples) != outline(settings.samples)


def titled(facts: dict[str, str]) -> dict[str, str]:
    """With their names as the window shows them."""
    return {re.sub(r"(?<=\d)'", "′", name[0].upper() + name[1:]): text for name, text in facts.items()}
