def tracks() -> None:
    pass
