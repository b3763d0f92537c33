"""The default policy: a sequential paired test, which scores a child while that is worth the price.

`gate` is the test itself. `calibration` learns the run's noise and its most telling rows, `beliefs`
estimates each candidate against the best, and `policy` puts the work in order.
"""
