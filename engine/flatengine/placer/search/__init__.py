"""The candidate search: seed, extend across introns, and pair the mates.

It takes the place of ABMapper in Lou et al. 2011 (Methods: Workflow), and gives each candidate the terms of the
likelihood that `placer.evidence.likelihood` states. A batch of reads goes through the modules in this order:

- `seeds` cuts adapters (`adapters`) and finds exact matches in the index;
- `extension` grows each seed into a tree of paths (`paths`), through the sample's own variants (`alleles`), and with
  new indels and introns (`steps`) from `branches` and `bridges`;
- `alignments` joins the paths to a read's two ends, and has `overhangs` seed an end that none explains;
- `pairing` combines the two mates' alignments, `gaps` scores the distance between them, and `overlaps` what
  both show;
- `candidates` drives those steps and writes the records, which `loci` and `blocks` then work on.

The search is a heuristic. It may miss a new junction whose overhang holds no seed, if the overhang is short and has a
mismatch, or if most of the read's windows match another locus, such as a processed pseudogene. A known junction is
still taken.
"""
