"""The experiments of the OLAS paper (Zhang et al.): Scenarios I to III, figures and claims."""
