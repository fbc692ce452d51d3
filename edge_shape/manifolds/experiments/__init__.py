"""The paper's experiments, which `study.run_experiments` repeats."""
