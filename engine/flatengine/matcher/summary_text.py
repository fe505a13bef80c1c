"""A run's summary in words."""

from collections import defaultdict

from flatengine.core.words import counted
from flatengine.genome.names import some_of
from flatengine.libprep.layout_text import layout_facts, loss_notes, mixture_facts
from flatengine.libprep.lost_reads import MIN_LOST_SHARE
from flatengine.matcher.naming import sample_barcodes
from flatengine.matcher.stored.likeness import LOW_ALIGNED_SHARE, LOW_IDENTITY
from flatengine.matcher.summary import Covered, Fate, Library, MatchSummary, Source

_SHOWN_FLOWS = 32
_MANY_REPETITIVE = 0.01  # of a library's reads. A guess.
_MAX_COVERAGE_LINES = 100
_DIMER_BASES = 3  # ligation and miscalls leave a base or so between two adapters


def describe_order(order: str) -> str:
    """The cycle of a flow order, or its beginning if it has no short one."""
    for period in range(1, min(_SHOWN_FLOWS, len(order)) + 1):
        if order.startswith(order[period:]):
            return order[:period]
    return f"{order[:_SHOWN_FLOWS]}…"


def _source_lines(source: Source) -> list[str]:
    group = f", read group {source.run.group}" if source.run.group else ""
    facts = {"flow order": describe_order(source.run.order)} if source.run.evidence != "calls" else {}
    facts |= mixture_facts(source.mixture) if source.mixture else layout_facts(source.layout)
    facts["signal model"] = source.model_origin
    heading = f"{source.path.name}{group}: {source.format}, {source.run.platform}"
    return [
        heading,
        *(f"  {name:<14}{value}" for name, value in facts.items()),
        *(f"  {note}" for note in source.notes),
    ]


def _library_lines(library: Library) -> list[str]:
    total = sum(library.fates.values())
    rows = (f"  {fate:<12}{library.fates[fate]:>12,}{library.fates[fate] / total:>8.1%}" for fate in Fate)
    return [f"Library {library.name}: {counted(total, 'read')}", *rows]


def _coverage_line(name: str, row: Covered, width: int) -> str:
    identity = "" if row.identity is None else f"{row.identity:.2%}"
    depths = (f"{depth:>13,.{1 if depth < 100 else 0}f}" for depth in (row.mean_depth, row.median_depth))
    return f"  {name:<{width}}{row.length:>12,}{row.reads:>12,.0f}{row.breadth:>9.1%}{''.join(depths)}{identity:>10}"


def _coverage_lines(summary: MatchSummary, library: Library) -> list[str]:
    """Each reference; and under it each contig, unless it has only one or they would make too many lines."""
    rows = [row for row in summary.coverage if row.sample == library.name]
    named = []
    for whole in (row for row in rows if row.contig is None):
        contigs = [row for row in rows if row.contig is not None and row.reference == whole.reference]
        is_listed = len(contigs) > 1 and whole.breadth > 0 and len(summary.coverage) <= _MAX_COVERAGE_LINES
        named += [(whole.reference, whole), *((f"  {row.contig}", row) for row in contigs if is_listed)]
    if not any(row.reads for row in rows):
        return []
    width = max(len("Coverage"), *(len(name) for name, _ in named))
    heading = f"  {'Coverage':<{width}}      length       reads  breadth   mean depth median depth  identity"
    return [heading, *(_coverage_line(name, row, width).rstrip() for name, row in named)]


def source_notes(summary: MatchSummary) -> list[str]:
    """Each note once, with the files that it is about."""
    files = defaultdict(list)
    for source in summary.sources:
        for note in source.notes:
            files[note].append(source.path.name)
    return [f"{some_of(dict.fromkeys(names))}: {note}" for note, names in files.items()]


def _dimers(library: Library) -> str:
    """A clause, where many reads are too short."""
    short = library.fates[Fate.TOO_SHORT]
    dimers = sum(reads for length, reads in library.insert_lengths.items() if length <= _DIMER_BASES)
    return f"{dimers / short:.0%} are adapter dimers" if short >= MIN_LOST_SHARE * sum(library.fates.values()) else ""


def _repetitive_notes(summary: MatchSummary) -> list[str]:
    """Where they are a part of some library that its count tables would miss."""
    reads = [(each.fates[Fate.REPETITIVE], sum(each.fates.values())) for each in summary.libraries]
    if all(repetitive < _MANY_REPETITIVE * total for repetitive, total in reads):
        return []
    return [
        f"With over {summary.settings.max_loci:,} loci, {counted(sum(each for each, _ in reads), 'repetitive read')} "
        "got no hits, so the count tables lack them: raise the most loci of a read (--max-loci) to count them."
    ]


def run_notes(summary: MatchSummary) -> list[str]:
    bounded = f"The search was cut short for {counted(summary.bounded_reads, 'read')} with very many calls or loci."
    mixed = [
        f"{source.path.name} holds reads of {len(source.mixture)} layouts, and each read was cut by its own."
        for source in summary.sources
        if source.mixture
    ]
    libraries = summary.libraries
    unmatched = loss_notes(
        "unmatched reads", ((each.name, each.fates[Fate.UNMATCHED], each.unmatched_in_common) for each in libraries)
    )
    short = loss_notes(
        "too short reads", ((each.name, each.fates[Fate.TOO_SHORT], _dimers(each)) for each in libraries)
    )
    return [
        *summary.notes,
        *mixed,
        *unmatched,
        *short,
        *_repetitive_notes(summary),
        *[bounded] * bool(summary.bounded_reads),
    ]


def _lacks_key(library: Library) -> bool:
    return 2 * library.fates[Fate.NO_KEY] > sum(library.fates.values())


def _hardly_matches(library: Library) -> bool:
    searched = sum(library.fates.values()) - library.fates[Fate.NO_KEY] - library.fates[Fate.TOO_SHORT]
    return library.fates[Fate.UNMATCHED] > 0.9 * searched


def _is_too_short(library: Library) -> bool:
    return 2 * library.fates[Fate.TOO_SHORT] > sum(library.fates.values())


def _matches_poorly(library: Library) -> bool:
    return 2 * library.poor_reads > library.fates[Fate.EXACT] + library.fates[Fate.NON_EXACT]


_SYMPTOMS = {
    "Most reads{} lack the key: check the flow order.": _lacks_key,
    "Most inserts{} are too short: look for adapter dimers, and check the adapters.": _is_too_short,
    "Few reads{} match: check the genome and the adapters.": _hardly_matches,
    f"Most matched reads{{}} align over less than {LOW_ALIGNED_SHARE:.0%} of their length, or at less than "
    f"{LOW_IDENTITY:.0%} identity: they may be of another organism or strain, or keep an adapter.": _matches_poorly,
}


def _absent_samples(summary: MatchSummary) -> list[str]:
    """Of those that the user named."""
    named = dict.fromkeys(barcode.name for source in summary.sources for barcode in source.layout.barcodes)
    filled = {library.name for library in summary.libraries}
    absent = [name for name in named if not any(f".{library}".endswith(f".{name}") for library in filled)]
    empty = [each.name for each in sample_barcodes(summary.settings) if each.name not in filled]
    return list(dict.fromkeys(empty)) or (absent if summary.settings.barcodes is not None else [])


def warnings(summary: MatchSummary) -> list[str]:
    """What looks wrong with the science, and what to check. One failed library must not hide among good ones."""
    found = []
    for sentence, shows in _SYMPTOMS.items():
        if names := [library.name for library in summary.libraries if shows(library)]:
            found.append(sentence.format(f" of {some_of(names)}" if len(names) < len(summary.libraries) else ""))
    if absent := _absent_samples(summary):
        found.append(f"No read has the barcode of {some_of(absent)}: check the sample sheet or list of barcodes.")
    return found


def describe_run(summary: MatchSummary) -> str:
    lines = [line for source in summary.sources for line in _source_lines(source)]
    for library in summary.libraries:
        lines += [*_library_lines(library), *_coverage_lines(summary, library)]
    if summary.abundant_sequences or summary.known_rnas:
        abundant, known = summary.abundant_sequences or 0, summary.known_rnas or 0
        lines.append(f"Prior by abundance: {counted(abundant, 'sequence')}, {counted(known, 'known RNA')}")
    lines.append(f"Hits: {summary.hits:,}")
    lines.append(f"False discovery rate: {100 * summary.false_discovery_rate:.3g}% of matched reads, from decoys")
    return "\n".join([*lines, *run_notes(summary), *warnings(summary)])
