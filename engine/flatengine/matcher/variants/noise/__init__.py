"""How a run's signals vary from site to site and from read to read, learnt from the run's own controls.

    signal = centre(length, base, context) + site's offset on that strand + read's noise

Both of the last have heavy tails. The offset is what makes thirty reads of one strand worth less than thirty
independent ones. For base calls the signal is hidden, and only its rounding is seen.

The controls are chosen without regard to their reads, and each is fitted at the length that its reads support, so
the sample's own variants are not learnt as noise.
"""
