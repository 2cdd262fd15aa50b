"""Expected outcomes and propensities from covariates."""
