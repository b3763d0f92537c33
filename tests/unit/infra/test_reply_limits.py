"""Under a cost limit, a call first asks for a shorter reply, which never changes a score."""

from evofleet.infra.models.reply_limits import ReplyLengths
from evofleet.infra.models.request import Request
from evofleet.infra.store.calls import Reply
from evofleet.pipelines.config.spec import Model, Price

PRICE = Price(input=1, output=2)


def limit_after(replies, **params):
    lengths = ReplyLengths()
    request = Request("eval", Model(name="openai/task", params=params), [], capped=True)
    for each in replies:
        reply = each if isinstance(each, Reply) else Reply(text="", cost=PRICE.of(0, each))
        lengths.add(reply, request, PRICE)
    return lengths.shortened(request).model.params["max_tokens"]


def test_the_limit_follows_the_longest_reply_once_a_few_are_known():
    assert limit_after([10] * 3, max_tokens=4096) == 4096
    assert limit_after([10] * 4, max_tokens=4096) == 512
    assert limit_after([10, 10, 999, 10], max_tokens=4096) == 1499


def test_a_lower_limit_and_a_thinking_budget_are_left_alone():
    assert limit_after([10] * 4, max_tokens=20) == 20
    assert limit_after([10] * 4, max_tokens=4096, reasoning_effort="high") == 4096


def test_replies_without_usage_lower_the_limit_until_one_is_cut_off():
    assert limit_after([Reply(text="yes")] * 4, max_tokens=4096) == 512
    assert limit_after([Reply(text="", cut_off=True)] * 4, max_tokens=4096) == 4096
