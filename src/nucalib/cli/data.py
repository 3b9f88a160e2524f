import typer

data = typer.Typer(no_args_is_help=True, help="Get public data.")
