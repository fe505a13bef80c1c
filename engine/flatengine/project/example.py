"""The examples as projects."""

from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatresources import example
from flatresources.example import virus

VIRUS = "virus"
# By the word that follows `--example`: the project's name and its files.
_EXAMPLES = {
    "": (
        "Example",
        {
            example.SMALL_RNA_READS: Role.FLOWS,
            **dict.fromkeys(example.RNA_SEQ_READS, Role.RNA_SEQ),
            example.GENOME: Role.GENOME,
            example.ANNOTATION: Role.ANNOTATION,
        },
    ),
    VIRUS: ("Simulated virus", {virus.READS: Role.FLOWS, virus.GENOME: Role.GENOME, virus.ANNOTATION: Role.ANNOTATION}),
}


def example_project(which: str = "") -> Project:
    name, files = _EXAMPLES[which]
    project = Project.create_unnamed(name)
    for path, role in files.items():
        project.inputs.add(path, role)
    return project
