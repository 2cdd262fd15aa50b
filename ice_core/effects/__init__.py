"""From the posterior to answers about units and groups."""
