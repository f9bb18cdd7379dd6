"""What a ratio of times and its interval say."""


def verdict(ratio: float, low: float, high: float, tolerance_pct: float) -> str:
    band = 1 + tolerance_pct / 100
    if low > 1 and ratio > band:
        return "slower"
    if high < 1 and ratio < 1 / band:
        return "faster"
    return "same" if 1 / band <= low and high <= band else "inconclusive"
