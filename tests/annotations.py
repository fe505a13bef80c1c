"""Small annotations for tests."""

from flatengine.annotation.reading import read_annotation
from flatengine.core.jobs import finish


def gtf(transcript, exons, strand="+", gene=None, biotype="protein_coding", contig="chr1"):
    attributes = f'gene_id "{gene or transcript}"; transcript_id "{transcript}"; gene_biotype "{biotype}";'
    return "".join(f"{contig}\ttest\texon\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n" for start, end in exons)


def annotation_of(folder, text):
    path = folder / "annotation.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return finish(read_annotation(path))
