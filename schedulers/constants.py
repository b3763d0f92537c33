"""The numbers that the scheduler's policies are tuned by, each with its unit and its reason.

Unless a comment gives other evidence, a value was chosen on simulated worlds, with seeds that no
published figure uses.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Budget forecasts
    # Factors on the mean cost and latency in a forecast, as children are often longer than usual.
    cost_margin: float = 1.25
    time_margin: float = 1.5
    reflection_reservation: float = 2.2  # times its mean cost, that an open reflection holds
    tail_latencies: float = 3  # mean latencies allowed for the last call of a batch
    # Share of the time limit allowed for a straggler, so that one hung call cannot end the search.
    longest_tail: float = 0.2
    handover_seconds: float = 6  # seconds that test waits for the search's calls to free slots

    # Concurrency
    # Slots kept admitted for each call of the limiter's window, which only widens when used up.
    slot_headroom: float = 1.5
    fewest_waves: int = 48  # waves of calls that a budget must last, as a search needs generations
    slots_per_proposal: int = 16  # most slots that proposals may fill, for each one in a round
    # Rows in a task: enough to make a message cheap, few enough to keep Celery's queue short.
    chunk_rows: int = 16
    largest_chunk_rows: int = 64  # most rows in a task, for a run that has the workers to itself
    chunks_at_once: int = 4  # tasks over which such a run spreads its stated concurrency
    lightest_proposal: int = 3  # fewest slots that an open proposal counts for
    rows_per_slot: int = 4  # minibatch rows for which an open proposal counts one more slot

    # Minibatch sizes
    # Train rows above which the minibatch grows, as a larger set holds more kinds of case.
    usual_train_rows: int = 100
    prune_window: int = 16  # latest verdicts over which a rung's prune rate is taken
    fewest_minibatch_verdicts: int = 8  # verdicts needed before the minibatch's rate is used
    fewest_val_verdicts: int = 2  # verdicts needed before a val rung's rate is used
    high_prune_rate: float = 0.75  # share pruned above which the minibatch shrinks
    low_prune_rate: float = 0.25  # share pruned below which it grows, or a val rung prefetches

    # Score estimates. Each prior weighs as much as this many scored rows.
    prior_rows: int = 15  # rows for the prior that a child scores as its parent suggests
    paired_prior_rows: int = 25  # rows for the prior that a child has no lead over its parent
    offset_prior_rows: int = 60  # rows for the prior that train and val are equally hard
    offset_candidates: int = 16  # latest archived candidates that the train-val offset comes from
    estimate_ancestors: int = 4  # ancestors that an estimate reads, so that its time is bounded

    # Parent selection
    # A child may be a parent once it is scored on the larger of these two.
    ready_share: float = 0.5  # share of its minibatch
    ready_rows: int = 4  # train rows, or the whole of a smaller minibatch
    # Share of the score range taken off a parent's priority for each few-shot example. One is paid
    # for in every later request, and without a penalty useless ones are inherited to the end.
    few_shot_penalty: float = 0.01
    momentum: float = 0.1  # share of a lineage's recent gain that is added to a parent's priority
    momentum_generations: int = 2  # generations over which that gain is taken
    explore_after_rounds: int = 3  # rounds without a new best before the frontiers get turns
    explore_share: float = 0.3  # share of the parents that the frontiers give from then on
    parent_reach: float = 0.15  # share of the score range by which a parent may trail the first
    flat_after_children: int = 12  # children in a row without a gain before a parent is dropped
    rebase_errors: float = 1.5  # standard errors by which an edit must have helped, to be rebased
    merge_pool: int = 6  # leaders among which a pair to merge is sought
    variants_per_parent: int = 2  # most proposals that shorten one candidate

    # Strategy selection
    prior_proposals: int = 2  # proposals that a strategy's prior gain counts for
    latest_gains: int = 100  # latest children over which a strategy's mean gain is taken
    lucky_errors: float = 0.7  # standard errors of a child's lead that are put down to chance
    unpriced_call_evals: int = 4  # evaluations that a call counts for, without prices or tokens

    # Reflection inputs
    most_failures: int = 8  # most failed rows in a request
    fewest_cases: int = 3  # rows that a request is filled up to with successes
    successes: int = 2  # successful rows in every request
    most_grouped_failures: int = 100  # failed rows that are read to find the commonest kinds
    fewest_summarised_failures: int = 25  # fewer are no more than a request shows anyway
    summaries_share: float = 0.25  # of the price of validating a child, that its summaries may cost
    near_the_top: float = 0.1  # top share of an open score range in which a row is a success
    # These two move a row's priority for reflection, in units of its failure rate.
    hard_row_bonus: float = 1  # added where the user tagged the row as hard
    repeat_penalty: float = 0.25  # taken off for each time that a strategy has read the row
    few_shot_pool: int = 24  # train rows that a proposal may take few-shot examples from
    latest_train_rows: int = 500  # a parent's latest rows that are read, to bound a decision's time
    earlier_children: int = 8  # a parent's latest children that a request describes
    earlier_ancestors: int = 24  # the same for its ancestors
    broken_rows: int = 2  # rows named for each such child, on which it lost to its parent

    # The sequential gate. It was tuned on recorded results and on simulated worlds together.
    most_ordered_rows: int = 1000  # val rows that are reordered, which bounds a decision's time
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
    # Times a new child's promise, that more rows must match. On recorded results 1.3 gained more
    # than 0.6: a new child may also become a parent, which the one-step look-ahead leaves out.
    break_even_factor: float = 1.3
    final_break_even: float = 0.2  # share of that again, once no new child can be afforded
    straggler_share: float = 0.25  # of a minibatch, which a promotion need not wait for
    likely_best: float = 0.8  # chance of beating the best at which all of val is sent at once
    rows_in_flight_share: float = 0.5  # of a child's scored val rows, sent before the next look
    # Rounds' worth of proposals that may be open. Ten at once cost 7% of the gain that five found.
    open_rounds: float = 1.5
    urgent_slots: float = 0.25  # share of the slots that proposals may take ahead of val rows
    open_candidates: float = 2  # times that many, counting the children under test
    train_rows_per_price: float = 0.25  # of a reflection's price, spent on its parent's train rows
    first_parent_rows: int = 36  # fewest train rows for the first parent, where rows have no price
    most_parent_rows: int = 300  # train rows, which hold enough failures for several reflections
    unanswered_rows: int = 32  # val rows without any reply, after which a child is pruned
    fewest_children: int = 50  # that max_evals should buy, which bounds a reflection's price
    first_reflection_price: float = 40  # rows, until one is measured
    usual_reflection_seconds: float = 30  # until one is measured, as in recorded runs
    # Share of a reflection's time within which a child can be scored whole. Below it, the next
    # request waits for that score: it starts a little later, from a better parent.
    quick_evaluation: float = 0.2
    # The same, above which a second round's children would only wait for their rows. With
    # a local model, ten replies were otherwise spent on the seed before any child had a score.
    slow_evaluation: float = 1
    reference_window: int = 12  # finished candidates among which reference prompts are sought
    reference_chance: float = 0.65  # that a child gained on its parent, for it to be one
    parent_chance: float = 0.25  # that a runner-up is better than the first, for it to be a parent
    parent_caution: float = 0.3  # standard deviations taken off a parent's estimate

    # The fixed ladder
    validated_leaders: int = 3  # leaders, from the top, that are worth val rows
    # Val rows admitted for each train row. Val only confirms; the search runs on train.
    val_ratio: float = 0.4
    # The same with a target. It is lower, as a child that may reach the target does not wait.
    val_ratio_with_target: float = 0.06
    # Share of the score range by which a thrifty run's leader must exceed the target before it is
    # validated, as its estimate is optimistic.
    thrifty_margin: float = 0.02
    # Pairs of a rung's largest share of val, and the share of a parent's lead over the baseline
    # that is asked of its child there.
    lead_shrinkage: tuple[tuple[float, float], ...] = ((0.35, 0.7), (0.999, 0.85), (1, 1.0))
    val_cohort: int = 10  # latest finishers that form a val rung's cohort, as few arrive together
    forced_window: int = 64  # a rung's latest verdicts, among which a forced promotion is sought

    # Stopping
    text_stage_share: float = 0.7  # share of a staged run's evaluations, money and time for text
    finalists: int = 5  # candidates that are tried at other temperatures
    # The temperature that a probe sends. It is not 1, which a model that takes no other accepts.
    probe_temperature: float = 0.5
    early_win_rows: int = 10  # fewest val rows on which `speed_bias` may claim the target
    early_win_skipped: float = 0.7  # share of val that such a claim may skip, at a bias of 1
    early_win_errors: float = 2  # standard errors above the target that it needs, at a bias near 0
    clear_gain: float = 0.01  # share of the score range that is clear progress for one epoch
    signal_memory: float = 0.5  # share of the past in a smoothed convergence signal
    low_signal: float = 0.1  # level, from 0 to 1, below which a smoothed signal shows no progress
    signal_epochs: int = 10  # past epochs that are smoothed, as older ones weigh next to nothing


TUNING = Tuning()
