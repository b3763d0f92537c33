"""This Django app is named `workers`, which does not clash with `evofleet.workers`."""
