"""Time a gradient against the number of rows."""

from benchmarks.workload import chain_job, fastest, figure_6, table

ROWS = (500, 5000, 50_000)


def report() -> str:
    lines = []
    for depth in (1, 3, 8):
        jobs = {rows: chain_job(figure_6(depth, rows=rows), "hmc", max(1, 10_000 // rows)) for rows in ROWS}
        small, medium, large = (seconds * 1e6 for seconds in fastest(jobs, rounds=3).values())
        grown = [f"{now:,.0f} (× {now / before:.1f})" for before, now in ((small, medium), (medium, large))]
        lines.append([f"depth {depth}", f"{small:.0f}", *grown])
    return f"### Rows\n\n{table(['µs a gradient', *(f'{rows:,} rows' for rows in ROWS)], lines)}"
