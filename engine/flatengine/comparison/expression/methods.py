"""A comparison of expression, described as a paper's Methods would."""

from importlib.metadata import version

from flatengine.comparison.expression.changes import Changes
from flatengine.comparison.significance import FALSE_DISCOVERY_RATE

_PAPERS = (
    "Love MI, Huber W, Anders S (2014). Moderated estimation of fold change and dispersion for RNA-seq data with "
    "DESeq2. Genome Biology 15:550.",
    "Muzellec B, Teleńczuk M, Cabeli V, Andreux M (2023). PyDESeq2: a python package for bulk RNA-seq differential "
    "expression analysis. Bioinformatics 39:btad547.",
)


def expression_methods(changes: Changes) -> list[str]:
    """A paragraph, and then its references."""
    design, nouns = changes.design, changes.abundances.nouns
    compared = f"The counts of {nouns}, rounded to whole numbers, were compared in {design}"
    if not changes.is_tested:
        return [
            f"{compared}. They were normalised by the median of ratios, and half a read was added to each group's "
            "mean. No test was made."
        ]
    further = len(changes.model.samples) - len(design.samples)
    sentences = [
        f"{compared}, by the method of DESeq2 (Love et al. 2014) in PyDESeq2 {version('pydeseq2')} (Muzellec et al. "
        f"2023) with FlatGUI's solvers, under the design {changes.model.formula}.",
        "The samples of the other groups also informed the size factors and dispersions." * bool(further),
        "Fold changes were not shrunk. Wald tests were adjusted as by Benjamini and Hochberg, after Cook's distances "
        f"and independent filtering, and {nouns} with a q-value of at most {FALSE_DISCOVERY_RATE} were called "
        "changed.",
    ]
    return [" ".join(filter(None, sentences)), *_PAPERS]
