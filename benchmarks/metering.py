"""Measure the time that metering adds to one of an agent's calls: python -m benchmarks.metering

One evaluation makes calls in turn through `lm`, and as many straight to the same provider. They
alternate, so that both meet the same load.
"""

import json
import time
from dataclasses import replace
from statistics import median, quantiles

import evofleet
from evofleet.testing import SETTINGS, Provider, Response, World

CALLS = 1000


def main() -> None:
    with Provider(World(SETTINGS["instant"]), script=lambda _: Response("Yes.")) as provider:
        url = provider.url

        def timed(_: str, lm: evofleet.LM) -> dict[str, float]:
            added = []
            for number in range(CALLS):
                began, text = time.perf_counter(), f"Question {number}: {'word ' * 400}"
                lm(text)
                between = time.perf_counter()
                replace(lm, base_url=url)(text)
                added.append(1000 * (2 * between - began - time.perf_counter()))
            return {"score": median(added), "p90": quantiles(added, n=10)[-1]}

        options = {"task_model": "openai/task", "task_price": (1, 1), "api_base": url}
        scores = [
            evofleet.verify(
                prompt="Go.",
                evaluator=timed,
                max_turns=CALLS,
                max_cost=100,
                scoring_fn=name,
                **options,
            )
            for name in ("score", "p90")
        ]
    middle, high = (round(each.candidate.score.score, 2) for each in scores)
    print(json.dumps({"median ms added": middle, "90th percentile": high}))


if __name__ == "__main__":
    main()
