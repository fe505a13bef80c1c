"""The second example: a made-up virus, with simulated 454 reads. See the README."""

from flatresources.example import FOLDER

GENOME = FOLDER / "simulated_virus.fa"
ANNOTATION = FOLDER / "simulated_virus.gff3"
READS = FOLDER / "simulated_virus.sff.gz"
CONTIG = "virus"

# Each is a position, the reference's allele and the sample's, as in VCF.
TRUE_INDEL = 2_700, "C", "CA"  # A×6 → A×7, which shifts the frame of acc
MISCALL = 900, "C", "CA"  # no variant: the run of six signals high, and most calls on the plus strand have seven
SUBSTITUTIONS = (452, "A", "G"), (1_290, "C", "T"), (2_104, "G", "A")  # K→R in rep, a silent one, and E→K in cap
MINORITY = 1_501, "C", "T"  # H→Y in rep
MINORITY_SHARE = 0.25
