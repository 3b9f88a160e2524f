def flares() -> None:
    """flares."""
