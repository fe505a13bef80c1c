"""What every part builds on: arrays, kernels, files, errors and jobs."""
