"""The example as a project."""

from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatresources import example


def example_project() -> Project:
    project = Project.create_unnamed("Example")
    project.inputs.add(example.SMALL_RNA_READS, Role.FLOWS)
    for path in example.RNA_SEQ_READS:
        project.inputs.add(path, Role.RNA_SEQ)
    project.inputs.add(example.GENOME, Role.GENOME)
    project.inputs.add(example.ANNOTATION, Role.ANNOTATION)
    return project
