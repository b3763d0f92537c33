"""Redis counts money in whole billionths of a dollar, so that sums are exact."""


def nanos(dollars: float) -> int:
    return round(dollars * 1e9)


def dollars(nanos: int) -> float:
    return nanos / 1e9
