"""The numbers that the scheduler's policies are tuned by, each with its unit and its reason.

Unless a comment gives other evidence, a value was chosen on simulated worlds, with seeds that no
published figure uses.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Budget forecasts
    # A factor on mean cost and latency: children are often longer than the average so far.
    forecast_margin: float = 1.5
    tail_latencies: float = 3  # mean latencies that the last call of a batch takes
    longest_tail: float = 0.2  # of the time limit, so that one hung call cannot end the search
    handover_seconds: float = 6  # that the search's open calls keep their slots from test
    # A reflection may cost this many times the costliest so far, or this share of what is left.
    reply_headroom: float = 2
    reply_share: float = 0.05

    # Concurrency
    slot_headroom: float = 1.5  # times the limiter's window, which only widens when used up
    fewest_waves: int = 48  # of calls in a budget, since a search needs generations
    slots_per_proposal: int = 16  # the most, for each proposal of a round
    # Rows a task: enough to make a message cheap, few enough to keep Celery's queue short.
    chunk_rows: int = 16
    largest_chunk_rows: int = 64
    chunks_at_once: int = 4
    lightest_proposal: int = 3  # slots that an open proposal counts for
    rows_per_slot: int = 4  # of its minibatch, for each further slot

    # Minibatch sizes
    usual_train_rows: int = 100  # a larger set holds more kinds of case, and gets more rows
    prune_window: int = 16  # verdicts over which a rung's prune rate is taken
    fewest_minibatch_verdicts: int = 8  # before anything adapts to that rate
    fewest_val_verdicts: int = 2
    high_prune_rate: float = 0.75
    low_prune_rate: float = 0.25

    # Score estimates, in rows' worth of weight
    prior_rows: int = 15  # of the parent's estimate in a child's
    paired_prior_rows: int = 25  # of no difference, in a child's lead over its parent
    offset_prior_rows: int = 60  # of no difference, between train and val
    offset_candidates: int = 16  # the latest archived, which show that difference
    estimate_ancestors: int = 4  # so that an estimate's time does not grow with the lineage

    # Parent selection
    ready_share: float = 0.5  # of its minibatch, that a parent must have been scored on
    ready_rows: int = 4
    # Of the score range. A few-shot example is paid for in every later request, and without a
    # penalty useless ones are inherited all the way to the result.
    few_shot_penalty: float = 0.01
    momentum: float = 0.1  # of a lineage's recent gain, added to a parent's priority
    momentum_generations: int = 2
    explore_after_rounds: int = 3  # without a new best, before the frontiers get turns
    explore_share: float = 0.3  # of the draws from then on
    parent_reach: float = 0.15  # of the score range, that a parent may trail the first by
    flat_after_children: int = 12  # without a gain, before a parent is dropped
    merge_pool: int = 6  # leaders among which a pair is sought
    variants_per_parent: int = 2  # tries at shortening one candidate

    # Strategy selection
    prior_proposals: int = 2  # that a strategy's prior gain counts for
    latest_gains: int = 100  # children that its mean gain is taken over
    lucky_errors: float = 0.7  # standard errors of a child's lead that are put down to chance
    unpriced_call_evals: int = 4  # that a call counts for, where prices cannot be compared

    # Reflection inputs
    most_failures: int = 8  # cases in a request
    fewest_cases: int = 3
    diagnosed_successes: int = 2
    near_the_top: float = 0.1  # of an open score range, within which a row is a success
    hard_row_bonus: float = 1  # these two are in units of a row's failure rate
    repeat_penalty: float = 0.25
    few_shot_pool: int = 24  # rows
    latest_train_rows: int = 500  # of a parent, so that a decision's time is bounded
    earlier_children: int = 8  # that a request tells of
    broken_rows: int = 2  # named for each of those

    # The sequential gate. It was tuned on recorded results and on simulated worlds together.
    most_test_rows: int = 1000  # val rows that the test reads, so that a decision's time is bounded
    calibration_window: int = 32  # finished candidates that noise and row order are learned from
    fewest_more_rows: int = 10  # rows in the smallest batch whose value is weighed
    # The variance of a row's difference before any is seen, in squared score ranges. In recorded
    # runs a child and its parent differ on 12% to 17% of the rows.
    first_noise: float = 0.12
    usual_noise_rows: float = 20  # rows that the run's usual noise counts for, beside a pair's own
    # A child's gain before any is seen: its standard deviation, in those of a row's difference, and
    # its mean, in units of that. Recorded children differ by 0.02 to 0.04, and more lose than gain.
    child_gain_spread: float = 0.12
    child_gain_mean: float = -0.3
    child_gain_weight: float = 4  # children that this counts for, beside the run's own
    usual_row_weight: float = 4  # candidates that an average row counts for, in a row's weight
    offset_pull: float = 1  # candidates that no difference counts for, in a row's offset
    clearly_worse_errors: float = 2  # standard errors behind the best that rule out a peer
    # The share of a new child's promise that more rows must match. It is below 1 because the
    # look-ahead is one step, and a child under test can be stopped after any chunk.
    break_even_share: float = 0.6
    final_break_even: float = 0.2  # share of that again, once no new child can be afforded
    straggler_share: float = 0.25  # of a minibatch, which a promotion need not wait for
    likely_best: float = 0.8  # chance of beating the best at which all of val is sent at once
    rows_in_flight_share: float = 0.5  # of a child's scored val rows, sent before the next look
    # Rounds' worth of proposals that may be open. Ten at once cost 7% of the gain that five found.
    open_rounds: float = 1.5
    open_candidates: float = 2  # times that many, counting the children under test
    train_rows_per_price: float = 0.4  # of a reflection's price, spent on its parent's train rows
    first_reflection_price: float = 40  # rows, until one is measured
    reference_window: int = 12  # finished candidates among which reference prompts are sought
    reference_chance: float = 0.65  # that a child gained on its parent, for it to be one
    parent_caution: float = 0.3  # standard deviations taken off a parent's estimate

    # The fixed ladder
    validated_leaders: int = 3  # the best few are worth val rows
    # Val rows admitted for each train row. Val only confirms; the search runs on train. With a
    # target it gets fewer, as those that may reach the target do not wait for their turn.
    val_ratio: float = 0.4
    val_ratio_with_target: float = 0.06
    thrifty_margin: float = 0.02  # of the score range, as a leader's estimate is optimistic
    # How much of a parent's lead over the baseline is asked of its child, up to each share of val.
    lead_shrinkage: tuple[tuple[float, float], ...] = ((0.35, 0.7), (0.999, 0.85), (1, 1.0))
    val_cohort: int = 10  # a val rung's latest finishers, since few reach it together
    forced_window: int = 64  # a rung's latest verdicts, among which one is forced up

    # Stopping
    text_stage_share: float = 0.7  # of a staged run's evaluations, money and time
    finalists: int = 5  # that are tried at other temperatures
    probe_temperature: float = 0.5  # not 1, which a model that takes no other still accepts
    early_win_rows: int = 10  # the fewest val rows on which speed_bias may claim the target
    early_win_skipped: float = 0.7  # the share of val that it may skip
    early_win_errors: float = 2  # standard errors above the target, at a bias near 0
    clear_gain: float = 0.01  # of the score range, in one epoch
    signal_memory: float = 0.5  # the weight of the past in a smoothed convergence signal
    low_signal: float = 0.1
    signal_epochs: int = 10  # after which the past weighs next to nothing


TUNING = Tuning()
