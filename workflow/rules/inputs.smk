from nucalib.config.study import BUILTIN
from nucalib.files import PROJECT


def release_files():
    """The files of a release that make its detector; reading their names checks its layout."""
    if SETTINGS.detector == BUILTIN:
        return []
    from nucalib.detector.release_files import find_tables

    release = Path(SETTINGS.detector)
    tables = find_tables(release)
    if unknown := set(SETTINGS.seasons or []) - set(tables["uptime"]):
        raise InputError(f"it has no season {min(unknown)}; choose from {', '.join(tables['uptime'])}.")
    if not release.is_dir():
        return [release]
    return [str(file) for kind in tables if kind != "events" for file in tables[kind].values()]


def atmosphere_files():
    if SETTINGS.atmosphere == BUILTIN:
        return []
    from nucalib.sky import read_atmosphere

    read_atmosphere(Path(SETTINGS.atmosphere))
    return [SETTINGS.atmosphere]


ATMOSPHERE = checked(atmosphere_files, key="atmosphere")


rule detector:
    """Convert the detector once, so that no later job reads a release or a cache."""
    input:
        checked(release_files, key="detector"),
    output:
        RESULTS / "inputs/detector.npz",
    log:
        LOGS / "detector.log",
    conda:
        ENVIRONMENT
    params:
        settings=SETTINGS.resolved("detector", "seasons", "livetime"),
    script:
        "../scripts/detector.py"


rule compile_model:
    """Compile a Stan program, once for all jobs."""
    input:
        PROJECT / "stan/{program}.stan",
        sorted(PROJECT.glob("stan/functions/*.stan")),
    output:
        RESULTS / "inputs/stan/{program}",
    log:
        LOGS / "compile_model/{program}.log",
    priority: 10
    conda:
        ENVIRONMENT
    script:
        "../scripts/compile_model.py"


STAN_PROGRAM = RESULTS / "inputs/stan/point_sources"
