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
            example.GENOME: Role.GENOME,
            example.ANNOTATION: Role.ANNOTATION,
            example.SAMPLES: Role.SAMPLE_SHEET,
            **{path: Role.RNA_SEQ for mates in example.SAMPLE_READS.values() for path in mates},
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
