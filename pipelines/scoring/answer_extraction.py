"""Telling a reply's answer from its thinking."""


def answer_of(reply: str) -> str:
    """The last `<answer>` block of a reply, or else all that follows its thinking.

    It is empty where the reply ends in the middle of a `<think>` block.
    """
    said = after_thinking(reply)
    _, opened, block = said.rpartition("<answer>")
    return (block.partition("</answer>")[0] if opened else said).strip()


def after_thinking(reply: str) -> str:
    _, closed, said = reply.rpartition("</think>")
    still_thinking = "<think>" in said if closed else said.lstrip().startswith("<think>")
    return "" if still_thinking else said
