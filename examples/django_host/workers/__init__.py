"""A Django app that is named `workers`. evofleet's own is `evofleet.workers`, so both fit."""
