# What happens around the jobs: locks, the repair of an interrupted study, and a dry run's estimate.
import atexit
import tempfile

from nucalib.io.files import locked
from nucalib.study.estimate import estimate
from nucalib.study.resuming import claim_study, remove_cut_short
from nucalib.toolchain import cmdstan_folder, require_conda


def print_estimate():
    if workflow.dag is None:
        return
    jobs = [job for job in workflow.dag.jobs if workflow.dag.needrun(job) and job.output]
    batches = [
        (w.get("case") or SCENARIO_OF[w.scenario].engine, int(w.stop) - int(w.first))
        for w in (job.wildcards for job in jobs if job.rule.name in ("fit_batch", "joint_batch"))
    ]
    print(estimate(batches, len(jobs)))


if workflow.remote_exec:
    # Compiled kernels and font lists would otherwise go to caches that all nodes share.
    JOB_CACHE = tempfile.TemporaryDirectory(prefix="nucalib-")
    os.environ.update(NUMBA_CACHE_DIR=JOB_CACHE.name, MPLCONFIGDIR=JOB_CACHE.name)
elif workflow.is_main_process and workflow.output_settings.dryrun:
    atexit.register(print_estimate)
elif workflow.is_main_process:
    checked(cmdstan_folder)
    if SETTINGS.population.draws:
        checked(require_conda)
    # Studies that start together would each create the same conda environment.
    STARTING = locked(Path(".snakemake/starting.lock"))
    for path in remove_cut_short(RESULTS):
        print(f"{path} was cut short, and will be made again.", file=sys.stderr)

    onstart:
        workflow.study_lock = checked(claim_study, RESULTS)
        STARTING.close()
