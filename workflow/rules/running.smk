# What happens around the jobs: locks, the clearing of what other settings or an interruption
# left behind, and a dry run's estimate.
import atexit
import tempfile

from nucalib.io.files import locked
from nucalib.study.running.dry_run import estimate
from nucalib.study.running.other_settings import SET_ASIDE, Products, remove_outdated, swap_batches
from nucalib.study.running.resuming import claim_study, remove_cut_short
from nucalib.toolchain import cmdstan_folder, require_conda


def print_estimate(working_folder):
    if workflow.dag is None:
        return
    jobs = [job for job in workflow.dag.jobs if workflow.dag.needrun(job) and job.output]
    places = {job: working_folder / set_aside_path(RESULTS, Path(job.output[0])) for job in jobs}
    aside = {job for job, place in places.items() if place.exists()}
    if aside:
        print(f"{len(aside):,} of these jobs are done already, in {RESULTS / SET_ASIDE}.")
    jobs = [job for job in jobs if job not in aside]
    batches = [
        (SCENARIO_OF[w.scenario], int(w.stop) - int(w.first))
        for w in (job.wildcards for job in jobs if job.rule.name in ("fit_batch", "joint_batch"))
    ]
    print(estimate(batches, len(jobs), SOURCES))


def rule_products():
    """What each rule can write, and depends on. MCEq's table is an input of other studies."""
    products, pages = {}, [RESULTS / f"{target}.html" for target in TARGET_CHAPTERS]
    may_write = MAY_WRITE | {"target_report": pages}
    for each in workflow.rules:
        if each.params and not each.name.startswith("mceq"):
            named = [] if each.has_wildcards() else [*each.output, *each.log]
            settings = [value for value in each.params if not callable(value)]
            paths = [*map(Path, named), *may_write.get(each.name, [])]
            products[each.name] = Products(fingerprint(*settings), paths)
    return products


def clear_folder():
    """Leave only whole files of the present settings among the results."""
    try:
        moved = swap_batches(RESULTS, FINGERPRINTED)
        removed = remove_outdated(RESULTS, rule_products(), SETTINGS)
        cut_short = remove_cut_short(RESULTS)
    except OSError as error:
        raise InputError(f"{error.filename} can't be changed: {error.strerror}.") from None
    if removed:
        print(f"Removed {len(removed)} files of other settings from {RESULTS}.", file=sys.stderr)
    if moved:
        print(f"What other settings can use again is in {RESULTS / SET_ASIDE}.", file=sys.stderr)
    for path in cut_short:
        print(f"{path} was cut short, and will be made again.", file=sys.stderr)


def execute_in_cleared_folder(execute=workflow.execute, **options):
    """`onstart` comes after the plan is made, and this file is also read for --lint or --report."""
    executor = options["executor_plugin"].common_settings
    if not executor.dryrun_exec:
        workflow.study_lock = checked(claim_study, RESULTS)
        if not executor.touch_exec:
            checked(clear_folder)
    return execute(**options)


if workflow.remote_exec:
    # Compiled kernels and font lists would otherwise go to caches that all nodes share.
    JOB_CACHE = tempfile.TemporaryDirectory(prefix="nucalib-")
    os.environ.update(NUMBA_CACHE_DIR=JOB_CACHE.name, MPLCONFIGDIR=JOB_CACHE.name)
elif workflow.is_main_process and workflow.output_settings.dryrun:
    atexit.register(print_estimate, Path.cwd())
elif workflow.is_main_process:
    checked(cmdstan_folder)
    if SETTINGS.population.draws:
        checked(require_conda)
    # Studies that start together would each create the same conda environment.
    STARTING = locked(Path(".snakemake/starting.lock"))
    workflow.execute = execute_in_cleared_folder

    onstart:
        STARTING.close()
