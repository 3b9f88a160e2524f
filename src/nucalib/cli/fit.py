def fit() -> None:
    """fit."""
