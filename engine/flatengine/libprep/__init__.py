"""Learning what library preparation put around each insert (its layout), and trimming that off.

`learning.LayoutLearner` is the way in, and gives a `mixture.Mixture`, which trims reads. Under them:

- `from_reads` guesses a layout from a sample of the reads alone.
- `from_alignments` corrects the guess by aligning the untrimmed reads, and notices reads of another layout.
- `trim` finds each read's insert, given a layout.

All of it works on flows (`reads.flows`), so that a miscalled homopolymer is one error. Base calls are turned into
flows too. Neither paper treats this: both start from trimmed reads.
"""
