MCEQ_MODEL = CONTENTS.mceq.model_dump(exclude={"months"})


rule mceq_database:
    """Get MCEq's database and check the settings, once, before any month is solved."""
    output:
        RESULTS / "inputs/mceq/database.txt",
    log:
        LOGS / "mceq/database.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=MCEQ_MODEL,
        path=SETTINGS.mceq.database,
    script:
        "../scripts/mceq/mceq_database.py"


rule mceq_month:
    """Solve the cascade equations in one month's atmosphere, at every zenith angle."""
    input:
        rules.mceq_database.output,
    output:
        RESULTS / "inputs/mceq/{month}.nc",
    log:
        LOGS / "mceq/{month}.log",
    conda:
        ENVIRONMENT
    params:
        settings=MCEQ_MODEL,
    script:
        "../scripts/mceq/mceq_month.py"


rule mceq:
    """Average the months into a table that the config's `atmosphere` can name."""
    input:
        expand(rules.mceq_month.output, month=SETTINGS.mceq.months),
    output:
        RESULTS / "inputs/atmosphere_mceq.nc",
    log:
        LOGS / "mceq/mean.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/mceq/mceq_mean.py"
