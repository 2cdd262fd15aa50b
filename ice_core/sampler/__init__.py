"""From pools and models to the posterior of each unit's missing outcome."""
