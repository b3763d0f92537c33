"""A Django app named `workers`, which does not clash with `evofleet.workers`."""
