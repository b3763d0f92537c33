"""Parsing of the task model's reply, to separate its answer from its thinking."""


def answer_of(reply: str) -> str:
    """Return the answer in a reply: its last `<answer>` block, or all after its thinking.

    The built-in metrics score this part. It is empty where the reply ends inside a `<think>` block.
    """
    said = after_thinking(reply)
    _, opened, block = said.rpartition("<answer>")
    return (block.partition("</answer>")[0] if opened else said).strip()


def after_thinking(reply: str) -> str:
    """Return what follows the last `</think>`, or "" if the reply ends while thinking."""
    _, closed, said = reply.rpartition("</think>")
    still_thinking = "<think>" in said if closed else said.lstrip().startswith("<think>")
    return "" if still_thinking else said
