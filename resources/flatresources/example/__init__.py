"""The example: an excerpt of Arabidopsis chromosome 1, with simulated reads for both jobs. See its README."""

from pathlib import Path

FOLDER = Path(__file__).parent
GENOME = FOLDER / "TAIR10_excerpt.fa.gz"
ANNOTATION = FOLDER / "TAIR10_excerpt.gff3.gz"
SMALL_RNA_READS = FOLDER / "simulated_small_RNA.sff.gz"

# The simulated experiment: its sample sheet, and each sample's two files.
SAMPLES = FOLDER / "simulated_samples.tsv"
GROUPS = ("control", "heat")
SAMPLE_READS = {
    name: (FOLDER / f"simulated_{name}_R1.fastq.gz", FOLDER / f"simulated_{name}_R2.fastq.gz")
    for name in (f"{group}_{replicate}" for group in GROUPS for replicate in (1, 2, 3))
}
RNA_SEQ_READS = SAMPLE_READS["control_1"]  # for a job of one sample
SKIPPING_GENE = "CIPK9"  # which skips an exon in the heat

# From section 8 of Vacic et al. 2008. It is called with AA, but matches the genome with one A.
PAPER_FLOWGRAM = (
    "(C,2.06)(G,1.02)(T,0.23)(A,1.53)(C,2.22)(G,0.23)(T,1.99)(A,1.13)(C,0.33)(G,0.96)(T,0.39)(A,0.19)(C,0.96)"
    "(G,0.19)(T,0.93)(A,0.10)(C,1.15)(G,0.10)(T,0.26)(A,0.90)(C,0.18)(G,1.02)(T,2.03)(A,0.22)(C,0.12)(G,2.32)"
)
PAPER_SEQUENCE = "CCGACCTTAGCTCAGTTGG"
PAPER_READ = "simulated_with_paper_flowgram"  # the small-RNA read whose insert has these signals
