"""The atmospheric table from MCEq, an optional dependency that needs a large database."""

import importlib.util
import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import urlopen

import numpy as np
import xarray as xr

from nucalib.config import Config
from nucalib.config.mceq import DOWNLOAD, MceqConfig
from nucalib.errors import InputError
from nucalib.io.files import written_whole
from nucalib.io.provenance import netcdf_stamp
from nucalib.sky.atmosphere import FLUX_UNITS

_WITHOUT_MCEQ = (
    "do without MCEq: `atmosphere: builtin` is a fit to the paper's table, and `atmosphere: FILE` "
    "takes any netCDF table of flux(cos_zenith, energy)."
)
_WITHOUT_DATABASE = f"set mceq.database to a copy of the file, or {_WITHOUT_MCEQ}"
_SECONDS_TO_ANSWER = 10

log = logging.getLogger(__name__)


def checked_database(settings: MceqConfig) -> Path:
    """Return the path of MCEq's database, downloaded if need be.

    Raises `InputError` if MCEq is missing, or does not offer the models that `settings` name.
    """
    if importlib.util.find_spec("MCEq") is None:
        raise InputError(f"MCEq is not installed; run `pip install MCEq`, or {_WITHOUT_MCEQ}")
    import h5py
    from MCEq.misc import normalize_hadronic_model_name

    _primary_flux(settings)
    _density_model(settings, settings.months[0])
    given = settings.database
    path = _downloaded() if given == DOWNLOAD else Path(given).expanduser().absolute()
    try:
        with h5py.File(path, "r") as database:
            offered = [m for m in database["hadronic_interactions/air"] if "indptrs" not in m]
    except (OSError, KeyError):
        raise InputError(f"{path} is not MCEq's database; {_WITHOUT_DATABASE}") from None
    if normalize_hadronic_model_name(settings.interaction_model) not in offered:
        raise InputError(
            f"Config key mceq.interaction_model is {settings.interaction_model}, but {path.name} "
            f"offers {', '.join(offered)}."
        )
    return path


def month_flux(settings: MceqConfig, month: str, database: Path) -> xr.DataArray:
    """Return one month's ν_μ + ν̄_μ flux as [cos zenith, energy], in /GeV/cm²/s/sr."""
    density = _density_model(settings, month)
    run = _solver(settings, density, database)
    cos_zenith = np.linspace(-1, 1, settings.zenith_nodes)
    # Only the South Pole's model follows a ray through the Earth; others mirror the sky above.
    solved = cos_zenith if density.max_theta > 90 else abs(cos_zenith)
    angles, row = np.unique(np.degrees(np.arccos(solved)).round(9), return_inverse=True)
    rows = []
    for angle in angles:
        log.info("Solving at a zenith angle of %.1f°.", angle)
        run.set_theta_deg(angle)
        run.solve()
        rows.append(run.get_solution("total_numu") + run.get_solution("total_antinumu"))
    return xr.DataArray(
        np.maximum(rows, 0)[row],  # the solver's rounding can take the last bins below zero
        dims=("cos_zenith", "energy"),
        coords={"cos_zenith": cos_zenith, "energy": ("energy", run.e_grid, {"units": "GeV"})},
    )


def mean_flux(paths: Sequence[Path]) -> xr.DataArray:
    """Return the unweighted mean of the monthly fluxes in these files."""
    months = [xr.load_dataarray(path, engine="netcdf4") for path in paths]
    return xr.concat(months, "month", join="exact").mean("month", skipna=False)


def write_flux(flux: xr.DataArray, path: Path, config: Config) -> None:
    """Write a flux as the netCDF table that `read_atmosphere` reads."""
    table = xr.Dataset({"flux": flux.assign_attrs(units=FLUX_UNITS)})
    with written_whole(path) as partial:
        table.assign_attrs(netcdf_stamp(config.resolved())).to_netcdf(partial)


def _solver(settings: MceqConfig, density: Any, database: Path) -> Any:
    from MCEq import config, core

    if not database.is_file():  # MCEq would ask GitHub for this path, and save the answer there
        raise InputError(
            f"MCEq's database {database} is gone; put it back, or run "
            "`snakemake mceq --forcerun mceq_database`."
        )
    # MCEq takes a file at an absolute path as it is, and never downloads over it.
    config.mceq_db_fname = str(database.absolute())
    config.debug_level = 0
    config.enable_default_tracking = False  # fluxes by parent take half the time, and go unused
    if config.has_mkl:
        config.set_mkl_threads(1)  # MCEq takes eight, and a job has one core
    data_dir = config.data_dir
    # MCEq deletes an older database from its folder, and that may be the user's copy.
    with TemporaryDirectory() as empty:
        config.data_dir = Path(empty)
        try:
            return core.MCEqRun(
                interaction_model=settings.interaction_model,
                primary_model=_primary_flux(settings),
                theta_deg=0.0,
                density_model=density,
            )
        finally:
            config.data_dir = data_dir


def _downloaded() -> Path:
    from MCEq import config

    path = Path(config.data_dir, config.mceq_db_fname)
    url = config.base_url + config.release_tag + config.mceq_db_fname
    if path.exists() and config.FileIntegrityCheck(path, config.file_checksum).succeeded():
        return path
    try:
        # MCEq's own download would wait for ever, and would save an error page as the database.
        urlopen(url, timeout=_SECONDS_TO_ANSWER).close()
        config.ensure_db_available()
    except Exception as error:  # MCEq raises a bare Exception for a download that is cut short
        raise InputError(
            f"MCEq's database can't be had from {url} ({error}); {_WITHOUT_DATABASE}"
        ) from None
    return path


def _primary_flux(settings: MceqConfig) -> tuple[type, str | None]:
    from crflux import models

    try:
        model = getattr(models, settings.primary_model)
        model(settings.primary_tag)
    except Exception as error:  # as does crflux, for an unknown tag
        raise InputError(
            f"Config keys mceq.primary_model and mceq.primary_tag name no model of crflux: {error}"
        ) from None
    return model, settings.primary_tag


def _density_model(settings: MceqConfig, month: str) -> Any:
    from MCEq.geometry import atmosphere_parameters, density_profiles

    if settings.site == "SouthPole":
        return density_profiles.MSIS00IceCubeCentered(settings.site, month)
    if settings.site not in (sites := atmosphere_parameters.LOCATIONS):
        raise InputError(
            f"Config key mceq.site is {settings.site}, but MCEq offers {', '.join(sites)}."
        )
    return density_profiles.MSIS00Atmosphere(settings.site, month)
