"""Installed outside the checkout with no extras, from a wheel and from a git URL, it schedules a pod."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.harness import node, pod

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def uv(*arguments, **options):
    return run(sys.executable, "-m", "uv", "--quiet", *arguments, **options)


@pytest.fixture
def source(tmp_path):
    """A copy of the work tree, so that changes not yet committed are tested too."""
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    copy = tmp_path / "source"
    for name in run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    return copy


def as_wheel(source):
    uv("build", "--python", sys.executable, cwd=source)  # By way of the sdist, which tests that too.
    return next((source / "dist").glob("*.whl"))


def as_git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", "--quiet")
    run(*git, "add", ".")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Everything")
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_run_schedules_a_pod(package, source, tmp_path, cluster, start_scheduler):
    programs = tmp_path / "venv" / "bin"
    uv("venv", "--python", sys.executable, programs.parent)
    uv(
        "pip",
        "install",
        "--python",
        programs / "python",
        "--constraint",
        CHECKOUT / "constraints.txt",
        package(source),
    )
    shutil.rmtree(source)
    where = run(programs / "python", "-I", "-c", "import debug_scheduler; print(debug_scheduler.__file__)")
    assert where.startswith(str(programs.parent))

    cluster.create_all([node("a"), pod("web", cpu="1")])
    start_scheduler(command=[str(programs / "debug-scheduler")], env={"PYTHONPATH": ""})

    assert "debug-scheduler/summary" in cluster.wait_bound("Pod/web")["metadata"]["annotations"]
    refusal = subprocess.run(
        [programs / "debug-scheduler", "sandbox"], capture_output=True, text=True, timeout=120
    )
    assert (refusal.returncode, "sandbox extra" in refusal.stderr) == (2, True), refusal.stderr
