"""The geometric-tail distribution of intron lengths (Lou et al. 2011): its form, its fitting, and six presets."""
