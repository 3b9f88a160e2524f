def llh() -> None:
    pass
