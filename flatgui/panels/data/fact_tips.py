"""What the facts about a file or a sample mean."""

_FOUND = "Found from the reads, unless the settings give it."
FACT_TIPS = {
    "Flow order": "The order in which the machine flowed the four bases.",
    "Key": "The bases with which every read of the library begins.",
    "Barcodes": f"Each becomes a sample. {_FOUND}",
    "5′ adapter": f"Trimmed from before the insert. {_FOUND}",
    "3′ adapter": f"Trimmed from after the insert. {_FOUND}",
    "Spacer": "Fixed bases that the kit puts just before the insert. They are trimmed.",
    "Tail": "A run of one base that the kit or the machine adds after the insert. It is trimmed.",
    "Random bases": f"The kit puts them beside the adapters, and they are trimmed. {_FOUND}",
    "UMI": "Random bases that label each molecule, so that its copies count once.",
    "Layout 1": "The reads are built in several ways, as where runs were joined. Each is trimmed by its own layout.",
    "Spliced": "Placed across at least one intron.",
    "Read into the adapter": "The fragment was shorter than the read; the adapter was trimmed.",
    "Mate missing or far away": "Placed, but not as a regular pair.",
    "Insert size": "Mean and standard deviation of the fragments' lengths, from pairs with one locus.",
    "Own variants": "Where the sample differs from the genome, by its own reads. They are not held against a read.",
    "Strandedness": "Told from splice motifs or genes. Near 50% is unstranded; near 0% is reverse, as with dUTP.",
    "Cut from first reads": "Adapters, tails, tags and UMIs that were found in the reads, and not aligned.",
    "Mismatches": "Bases that differ from the genome: sequencing errors and true variants.",
    "The input's multireads": "Reads that the other aligner gave several loci. Multireads lists those that were moved.",
}
