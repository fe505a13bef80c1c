"""The priors of Lou et al. 2011: expression (model 2) and junction frequency (model 3), estimated together by EM."""
