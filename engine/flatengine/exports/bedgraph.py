"""Each sample's depth of reads as bedGraph, for genome browsers and bedGraphToBigWig."""

from flatengine.core.files import open_output
from flatengine.core.jobs import Progress
from flatengine.exports.destinations import check_destinations, sample_paths
from flatengine.exports.request import Request, SomeRun, Written
from flatengine.tables.text import as_lines


def write_bedgraphs(request: Request[SomeRun]) -> Written:
    """On the genome alone, since a browser knows nothing of further references."""
    run = request.run
    paths = sample_paths(request.path, [request.sample] if request.sample else run.sample_names)
    check_destinations(paths.values(), run.provenance.protected)
    for number, (sample, path) in enumerate(paths.items()):
        with open_output(path) as file:
            for steps in run.depth_steps(sample):
                yield Progress("Writing the depths", number / len(paths))
                file.write(as_lines(steps, float_scientific=False))
    return ["The depths are not normalised."]
