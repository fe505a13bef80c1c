"""A finished run of either job, as its review has left it."""
