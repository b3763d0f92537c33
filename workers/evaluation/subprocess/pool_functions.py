"""What the process pools run. Each factory makes its slow imports, and returns the function."""

from collections.abc import Callable, Mapping
from importlib import import_module


def rendering() -> Callable[..., object]:
    from evofleet.pipelines.data.jinja import BadTemplate, render

    def text_or_error(text: str, values: Mapping[str, object]) -> dict[str, str]:
        try:
            return {"text": render(text, values)}
        except BadTemplate as error:
            return {"error": str(error)}

    return text_or_error


def comparing() -> Callable[..., object]:
    from evofleet.pipelines.scoring.math_equality import equal_mathematics

    equal_mathematics("x + 1", "1 + x")
    return equal_mathematics


def matching() -> Callable[..., object]:
    from evofleet.pipelines.scoring import metrics
    from evofleet.pipelines.scoring.released import metrics as released

    import_module("jsonschema")

    def grade(
        grading: int, metric: str, reply: str, expected: str, aliases: list[str], choices: list[str]
    ) -> tuple[float, str]:
        if grading == 1:
            return released.grade(metric, reply, expected, ())
        return metrics.grade(metric, reply, expected, (), aliases=(*aliases,), choices=(*choices,))

    return grade
