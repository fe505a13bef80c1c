"""Both jobs on a simulated genome of human size, against the same reads on the one 30 Mb contig that they come from.

That contig comes last, past position 2^31. The genome also has a contig of 600 Mb and 200,000 scaffolds.
"""

import numpy as np

from tests.benchmarks.running import flatgui, in_turn, report, subfolder, timed, yardstick

_LETTERS = np.frombuffer(b"ACGTN", np.uint8)
_HOME, _HOME_BASES = "home", 30_000_000
_CONTIG_BASES = [600_000_000, *[135_000_000] * 18]
_SCAFFOLDS, _SCAFFOLD_BASES = 200_000, 200
_BASES_PER_ELEMENT = 3_100  # a million copies in all


def _diverged(codes, rate, rng):
    return np.where(
        rng.random(codes.shape, np.float32) < rate, rng.integers(4, size=codes.shape, dtype=np.uint8), codes
    )


def _contig(size, element, monomer, rng):
    codes = np.array([0, 0, 0, 1, 1, 2, 2, 3, 3, 3], np.uint8)[rng.integers(10, size=size, dtype=np.uint8)]
    starts = rng.integers(size - len(element), size=size // _BASES_PER_ELEMENT)
    copies = _diverged(np.tile(element, (len(starts), 1)), rng.uniform(0.02, 0.25, (len(starts), 1)), rng)
    copies[::2] = 3 - copies[::2, ::-1]
    codes[starts[:, None] + np.arange(len(element))] = copies
    for source, target in rng.integers(size - 50_000, size=(size // 1_000_000, 2)):
        codes[target : target + 50_000] = _diverged(codes[source : source + 50_000], 0.03, rng)
    for start in rng.integers(size - 40, size=size // 20_000):
        codes[start : start + 30] = 0
    satellite = _diverged(np.resize(monomer, size // 50), 0.03, rng)
    codes[size // 2 : size // 2 + len(satellite)] = satellite
    codes[size // 3 : size // 3 + size // 25] = 4
    return codes


def _plant_genes(codes, rng):
    """Give introns their GT and AG, and return the exons as GTF."""
    lines = []
    for gene, start in enumerate(range(10_000, len(codes) - 20_000, 15_000)):
        if (codes[start : start + 15_000] == 4).any():
            continue
        for exon, intron in zip(rng.integers(80, 300, 7), rng.integers(80, 1_800, 7), strict=True):
            names = f'gene_id "g{gene}"; transcript_id "t{gene}";'
            lines.append(f"{_HOME}\tsimulated\texon\t{start + 1}\t{start + exon}\t.\t+\t.\t{names}\n")
            codes[start + exon : start + exon + 2], codes[start + exon + intron - 2 : start + exon + intron] = (
                (2, 3),
                (0, 2),
            )
            start += exon + intron
    return "".join(lines)


def write_genome(folder):
    rng = np.random.default_rng(1)
    element, monomer = rng.integers(4, size=300, dtype=np.uint8), rng.integers(4, size=171, dtype=np.uint8)

    def record(name, codes):
        return b">%s\n%s\n" % (name.encode(), _LETTERS[codes].tobytes())

    with (folder / "human.fa").open("wb") as file:
        for number, size in enumerate(_CONTIG_BASES):
            file.write(record(f"chr{number + 1}", _contig(size, element, monomer, rng)))
        scaffolds = rng.integers(4, size=(_SCAFFOLDS, _SCAFFOLD_BASES), dtype=np.uint8)
        file.writelines(record(f"scaffold{number}", codes) for number, codes in enumerate(scaffolds))
        home = _contig(_HOME_BASES, element, monomer, rng)
        genes = _plant_genes(home, rng)
        file.write(record(_HOME, home))
    (folder / "home.fa").write_bytes(record(_HOME, home))
    yardstick("simulate_flows.py", folder / "home.fa", folder / "flows", "--reads", 500_000)
    (folder / "genes.gtf").write_text(genes)
    yardstick("simulate_pairs.py", folder / "home.fa", folder / "genes.gtf", folder / "pairs", "--pairs", 300_000)


def jobs(folder):
    for genome in ("home.fa", "human.fa"):
        (seconds,), (megabytes,) = in_turn(folder, flatgui("match", genome, "flows.sff", "-o", "hits.tsv"))
        (scores,) = yardstick("score_flows.py", folder / "flows.truth.tsv", folder / "hits.tsv")
        report(f"match on {genome}", seconds=seconds, megabytes=megabytes, **scores)
        place = flatgui("place", genome, "pairs_1.fq", "pairs_2.fq", "-o", "placed.bam")
        (seconds,), (megabytes,) = in_turn(folder, place)
        (scores,) = yardstick("score_pairs.py", folder / "pairs.truth.tsv", folder / "placed.bam")
        report(f"place on {genome}", seconds=seconds, megabytes=megabytes, **scores)


def run(work):
    folder = subfolder(work, "scale")
    if not (folder / "pairs.truth.tsv").exists():
        write_genome(folder)
    seconds, megabytes = timed(f"rm -rf flatgui.index && {flatgui('index', 'human.fa')}", folder)
    size = sum(path.stat().st_size for path in (folder / "flatgui.index").glob("*/*"))
    report("index of human.fa", seconds=seconds, megabytes=megabytes, gigabytes_on_disk=size / 1e9)
    timed(flatgui("index", "home.fa"), folder)
    jobs(folder)
