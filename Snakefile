include: "workflow/Snakefile"


# An include forgets its default target.
workflow.default_target = "all"
