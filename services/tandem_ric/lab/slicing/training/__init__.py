"""Training of DUAC and its learning baselines. Equation numbers are those of the DUAC paper."""
