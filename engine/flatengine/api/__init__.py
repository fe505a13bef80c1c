"""The functions that `import flatengine` offers. They take strings or paths, and run a job to its end."""
