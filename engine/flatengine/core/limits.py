"""Limits that both jobs share. Kernels compile them in, so they are kept apart from code that changes often."""

# A read or pair with more loci than this is set aside as repetitive. From Lou et al. 2011, Methods.
MAX_LOCI = 300
