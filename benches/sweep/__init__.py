"""The peers of the sweep benchmark, and its report."""
