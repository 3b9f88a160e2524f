"""The Makefile with each conda tool and an old GNU make, and the first compilation."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nucalib.bayes.stan import compiler
from nucalib.io.files import PROJECT

# What mamba 1.5 and conda do: only `env create` reads YAML. The environment's programs note calls.
TOOL = """#!/bin/sh
[ "$1 $2" = "env create" ] || { echo "could not parse 'name: nucalib'" >&2; exit 1; }
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
for program in python snakemake pytest ruff mypy lint-imports snakefmt; do
    printf '#!/bin/sh\\necho "$0 $*" >>calls\\n' >"$2/bin/$program"
    chmod +x "$2/bin/$program"
done
"""


def make(checkout, target, tool=None, program="make", **variables):
    """Run a target in a new checkout, with at most one conda tool, and return the calls made."""
    (tools := checkout.parent / "tools").mkdir(parents=True, exist_ok=True)
    for needed in ("rm", "touch", "mkdir", "chmod", "ln", "cksum", "echo", "false", "test"):
        shutil.copy(shutil.which(needed), tools)
    if tool:
        (tools / tool).write_text(TOOL)
        (tools / tool).chmod(0o755)
    checkout.mkdir()
    for name in ("Makefile", "environment.yml", "pyproject.toml"):
        shutil.copy(PROJECT / name, checkout)
    variables |= {"PATH": str(tools), "HOME": str(checkout.parent)}
    command = [shutil.which(program), target]
    subprocess.run(command, cwd=checkout, env=variables, check=True)
    return (checkout / "calls").read_text().splitlines()


@pytest.mark.parametrize("tool", ["micromamba", "mamba", "conda"])
def test_each_tool_sets_up_a_study(tmp_path, tool):
    assert "snakemake --cores all" in make(tmp_path / "nucalib", "study", tool)[-1]


def test_a_tool_that_is_only_a_function_of_the_shell(tmp_path):
    program = str(tmp_path / "tools/elsewhere")
    assert "snakemake" in make(tmp_path / "nucalib", "study", "elsewhere", CONDA_EXE=program)[-1]


def test_without_a_tool_one_line_says_what_to_install(tmp_path, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        make(tmp_path / "nucalib", "study")
    assert "Install Miniforge" in capfd.readouterr().err


def test_gnu_make_before_4_3(tmp_path):
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("this old make is taken from conda-forge's linux-64")
    tool = shutil.which("micromamba") or Path(sys.prefix, "bin/conda")
    create = [tool, "create", "--yes", "--quiet", "--prefix", tmp_path / "old"]
    subprocess.run([*create, "--override-channels", "-c", "conda-forge", "make=4.2"], check=True)
    calls = make(tmp_path / "nucalib", "study", "conda", tmp_path / "old/bin/make")
    assert "snakemake" in calls[-1]


def test_a_study_and_the_tests_install_the_same(tmp_path):
    study, tests = (
        [call.partition(" ")[2] for call in make(tmp_path / goal, goal, "conda") if " pip " in call]
        for goal in ("study", "test")
    )
    assert study == tests != []


def test_a_checkout_with_a_space_gets_an_environment_without(tmp_path):
    installing, _ = make(tmp_path / "my checkout", "study", "conda")
    prefix = (tmp_path / "my checkout/.venv").resolve()
    assert " " not in str(prefix)
    assert installing.startswith(f"{prefix}/bin/python")


def test_stan_compiles_with_spaces_in_the_temporary_folder_and_the_cache(tmp_path, monkeypatch):
    for variable in ("TMPDIR", "NUCALIB_CACHE"):
        (tmp_path / f"my {variable}").mkdir()
        monkeypatch.setenv(variable, str(tmp_path / f"my {variable}"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (stan := tmp_path / "my programs/parts").mkdir(parents=True)
    (stan / "x.stan").write_text("real x;\n")
    (stan.parent / "least.stan").write_text("parameters {\n#include parts/x.stan\n}\n")
    monkeypatch.setattr(compiler, "STAN_FOLDER", stan.parent)
    info = subprocess.check_output([compiler.compiled_program("least"), "info"], text=True)
    assert "stan_version_major" in info


def test_a_read_only_cache_without_the_program_gives_one_line(tmp_path):
    # Root may write anywhere, but not from within a user namespace of its own.
    as_user = ["unshare", "--user"] if os.geteuid() == 0 else []
    if as_user and not (shutil.which("unshare") and subprocess.call([*as_user, "true"]) == 0):
        pytest.skip("root is bound by permissions only in one of Linux's user namespaces")
    (cache := tmp_path / "cache").mkdir(mode=0o555)
    (tmp_path / "compile.py").write_text(
        "from nucalib import cli\n"
        "from nucalib.bayes.stan.compiler import compiled_program\n"
        "cli.app = compiled_program\n"
        "cli.main()\n"
    )
    command = [*as_user, sys.executable, tmp_path / "compile.py"]
    variables = os.environ | {"NUCALIB_CACHE": str(cache)}
    run = subprocess.run(command, env=variables, capture_output=True, text=True)
    (line,) = run.stderr.splitlines()
    assert f"{cache}: Permission denied; set NUCALIB_CACHE" in line
