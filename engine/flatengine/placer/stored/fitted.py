"""The models that a run fitted, as the tables of `schema.FITTED`. The model of intron lengths is in `run.json`."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import product

import numpy as np
import polars as pl

from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import ranges_of
from flatengine.placer.evidence.records import ACCEPTOR_BASES, ACCEPTOR_LEAD, DONOR_BASES, DONOR_LEAD
from flatengine.placer.models.scoring import SampleModel
from flatengine.placer.models.splice_sites import SpliceSites
from flatengine.placer.priors.catalogue import Catalogue, introns_of
from flatengine.placer.stored import schema
from flatengine.placer.stored.schema import Table


def _sample_models(models: Mapping[str, SampleModel]) -> pl.DataFrame:
    rows = [
        {
            "sample": sample,
            "insert_size": model.insert.mean if model.insert.observed else None,
            "insert_deviation": model.insert.deviation if model.insert.observed else None,
            "insert_normals": list(map(asdict, model.insert.normals)) if model.insert.observed else None,
            "intron_shares": list(model.insert.intron_shares) if model.insert.observed else None,
            "sense_share": model.sense_share,
            "mismatch_rate": model.errors.overall,
            "indel_rate": model.errors.indel,
            "clip_rate_5": model.errors.clips[1],
            "clip_rate_3": model.errors.clips[0],
        }
        for sample, model in models.items()
    ]
    return pl.DataFrame(rows, schema.SAMPLE_MODELS.schema)


def _mismatch_rates(models: Mapping[str, SampleModel]) -> pl.DataFrame:
    rates = {sample: model.errors.mismatches for sample, model in models.items()}
    return pl.concat(
        schema.MISMATCH_RATES.of(sample=sample, quality=np.arange(len(own)), mismatch_rate=own)
        for sample, own in rates.items()
    )


def _splice_motifs(sites: SpliceSites) -> pl.DataFrame:
    motifs = ["{}{}-{}{}".format(*bases) for bases in product("ACGT", repeat=4)]
    return schema.SPLICE_MOTIFS.of(motif=motifs, log_odds=sites.motifs)


def _splice_flanks(sites: SpliceSites) -> pl.DataFrame:
    """The first base of a flank has none before it, and so no terms."""
    flanks = (("donor", DONOR_BASES, DONOR_LEAD), ("acceptor", ACCEPTOR_BASES, ACCEPTOR_LEAD))
    rows = [
        (site, position - lead, previous, base, float(log_odds))
        for table, (site, length, lead) in zip(sites.flanks, flanks, strict=True)
        for position in range(1, length)
        for (previous, base), log_odds in zip(product("ACGT", repeat=2), table[position], strict=True)
    ]
    return pl.DataFrame(rows, schema.SPLICE_FLANKS.schema, orient="row")


def _site_depths(contigs: Contigs, catalogue: Catalogue) -> pl.DataFrame:
    starts = catalogue.sites.entries.take(catalogue.entries)
    end_depths, forward = catalogue.sites.entries["depth"][starts["other_end"]], catalogue.strands > 0
    return ranges_of(contigs, *introns_of(catalogue.keys)).with_columns(
        reads=starts["reads"],
        donor_depth=np.where(forward, starts["depth"], end_depths),
        acceptor_depth=np.where(forward, end_depths, starts["depth"]),
    )


def fitted_tables(
    contigs: Contigs, models: Mapping[str, SampleModel], sites: SpliceSites, catalogue: Catalogue
) -> dict[Table, pl.DataFrame]:
    """`models` are by the samples' names, and the catalogue has its final counts."""
    return {
        schema.SAMPLE_MODELS: _sample_models(models),
        schema.MISMATCH_RATES: _mismatch_rates(models),
        schema.SPLICE_MOTIFS: _splice_motifs(sites),
        schema.SPLICE_FLANKS: _splice_flanks(sites),
        schema.SITE_DEPTHS: _site_depths(contigs, catalogue),
    }
