"""The likelihood of a placement, term by term. Lou et al. 2011, Methods: Algorithm.

The paper's likelihood of a candidate is a product over its gaps: δ(l) for each intron of l bases within a read, and
(g ∗ δ)(l) for the gap between the mates, where δ is the geometric-tail distribution of intron lengths and g the
distribution of insert sizes. FlatGUI adds a term for the bases and one for the splice sites:

    ln L = sequence_loglik + intron_lengths + splice_sites + mate_gap

Each term is a field of the candidate's record, in nats. A model in `placer/models` is fitted to the run,
`models/scoring.py` turns it into tables, and a kernel in `placer/search` reads those tables for each candidate.

The sequence term, `sequence_loglik`
    Measured from a perfect match: minus ln(3 (1 - e) / e) for each mismatch, where e is the error rate at the base's
    quality; for each indel and clip, the log of its rate, less a cost for each base (for a clip, over ln 4).
    One of the sample's own variants costs less, by the share of reads that show it. A mismatch that both mates show
    counts once (`search/overlaps.py`).
    Fitted in `models/errors.py` and `models/variants.py`; computed in `search/extension.py` (mismatches),
    `search/steps.py` and `search/alleles.py`.
The intron-length term, `intron_lengths`
    Σ ln δ(l) over the introns. One that both mates show counts once.
    Fitted in `flatengine/introns`; computed in `search/candidates.py`.
The splice-site term, `splice_sites`
    Σ log-odds of each intron's motif and flanks against the genome at large, plus the log-probability of the
    transcript's strand given the library's strandedness, on the better of the two strands. 0 without an intron.
    Fitted in `models/splice_sites.py` and `models/strandedness.py`; computed in `search/splicing.py`, and summed in
    `search/candidates.py`.
The mate-gap term, `mate_gap`
    ln Σ wₙ (g ∗ δ ∗ ... ∗ δ)(span), with n = 0 to 3 introns between the mates; the paper has n = 1 alone. For mates
    that overlap it is ln g(insert size), and for a single read 0.
    Fitted in `models/mate_gap.py`; computed in `search/gaps.py`, and in `search/pairing.py` for discordant mates.

The likelihood alone is the paper's model 1. `inference/posterior.py` multiplies it by the priors of models 2 and 3. The
field `known_gap` is no part of it: it depends on the junctions that the run shows, and so belongs to model 3.
"""

import numpy as np

from flatengine.core.arrays import FloatArray
from flatengine.placer.evidence.records import Records


def log_likelihoods(candidates: Records) -> FloatArray:
    """ln L of each candidate, in nats."""
    return (
        candidates["sequence_loglik"].astype(np.float64)
        + candidates["intron_lengths"]
        + candidates["splice_sites"]
        + candidates["mate_gap"]
    )
