# The scenarios and their batches, and the functions that all rule files use.
from nucalib.release_layout import find_tables
from nucalib.study import scenarios
from nucalib.study.running.batch_plan import batch_paths
from nucalib.study.running.other_settings import set_aside_path


def figure_files(*names, folder="figures"):
    return [RESULTS / folder / f"{name}.{kind}" for name in names for kind in ("png", "pdf")]


def check_seasons():
    seasons = find_tables(Path(SETTINGS.detector))["uptime"]
    if unknown := set(SETTINGS.seasons or []) - set(seasons):
        raise InputError(f"it has no season {min(unknown)}; choose from {', '.join(seasons)}.")


def check_atmosphere():
    from nucalib.sky import read_atmosphere

    read_atmosphere(Path(SETTINGS.atmosphere))


def check_spectrum():
    from nucalib.analysis.configured import configured_spectrum

    configured_spectrum(SETTINGS.sky.source_spectrum)


def batch_files(planned):
    """Stages that ask for different numbers of one scenario's replicates share its batches."""
    return [
        path
        for scenario, replicates in planned.items()
        for parent in ["joint_batches" if scenario.case else "batches"]
        for folder in [RESULTS / parent / scenario.folder(CONTENTS)]
        for path in batch_paths(
            folder,
            replicates,
            scenario.batch_size(SETTINGS, SOURCES),
            cuts=[plan[scenario] for plan in PLANS if scenario in plan],
            aside=set_aside_path(RESULTS, folder),
        )
    ]


def own_batch_files(planned):
    """The same for each of the user's methods, as named inputs of a rule."""
    plans = scenarios.by_own_method(SETTINGS, planned)
    return {f"own_{name}": batch_files(plan) for name, plan in plans.items()}


CALIBRATION_PLAN, RANK_PLAN = scenarios.scenarios(SETTINGS), scenarios.rank_scenarios(SETTINGS)
TAIL_PLAN = scenarios.tail_scenarios(SETTINGS, SOURCES)
JOINT_PLAN = {} if SETTINGS.analysis else scenarios.joint_scenarios(SETTINGS)
OUR_PLANS = [
    *(CALIBRATION_PLAN, RANK_PLAN, TAIL_PLAN, JOINT_PLAN),
    scenarios.wrong_model_scenarios(SETTINGS),
]
PLANS = OUR_PLANS + [
    own for plan in OUR_PLANS[:3] for own in scenarios.by_own_method(SETTINGS, plan).values()
]
SCENARIO_OF = {scenario.folder(CONTENTS): scenario for plan in PLANS for scenario in plan}
