"""The simulation study of Lam's slides (2013): its grid, its four metrics, and ways to run it."""
