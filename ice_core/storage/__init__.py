"""The recipe and the study file. Neither holds a model, and nothing in either is pickled or run."""
