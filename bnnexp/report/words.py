"""Numbers as a sentence gives them."""

import pandas as pd


def span(values: pd.Series) -> str:
    """From the least to the greatest, as in "0.83 to 6,500"."""
    ends = (f"{end:,.0f}" if 100 <= end < 1e6 else f"{end:.2g}" for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))
