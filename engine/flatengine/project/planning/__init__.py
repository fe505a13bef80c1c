"""From dropped files to a run: previews, samples, settings and the plan."""
