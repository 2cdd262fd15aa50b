"""The matching procedures. Each turns covariates into donor pools."""
