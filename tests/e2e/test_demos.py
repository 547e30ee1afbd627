import re
import subprocess
import sys

from support.programs import INLAY, ROOT, program


def test_the_demo_hides_its_password_until_it_is_asked_for(inlay):
    env = inlay.environment({"INLAY": INLAY})
    output = subprocess.run([ROOT / "examples/demo.sh"], env=env, capture_output=True, text=True, check=True).stdout
    hidden, asked_for = output.split("# Only")
    assert "postgres://app:(sensitive)@db/app" in hidden
    assert "a secret stands where Nomad cannot protect it" in hidden
    assert "s3cr3t" not in hidden
    assert 'password = s3cr3t#with "quotes"' in asked_for


def test_the_cluster_demo_finds_the_password_in_the_task_alone(inlay):
    path = ":".join(program(name).rsplit("/", 1)[0] for name in ("vault", "consul", "nomad"))
    env = inlay.environment({"INLAY": INLAY, "PYTHONPATH": ROOT / "tests"})
    env["PATH"] = f"{path}:{env['PATH']}"
    result = subprocess.run(
        [sys.executable, ROOT / "examples/demo_cluster.py"], env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "postgres://app:(sensitive)@db/app" in result.stdout


def test_the_tutorials_servers_take_a_job_and_leave_nothing_behind(inlay):
    page = (ROOT / "docs/tutorial.md").read_text()
    inlay.write("hello.nomad.hcl", re.search(r"file=hello.nomad.hcl\n(.*?)```", page, re.DOTALL)[1])
    (inlay.folder / "tmp").mkdir()
    path = ":".join(program(name).rsplit("/", 1)[0] for name in ("vault", "nomad"))
    env = inlay.environment({"TMPDIR": inlay.folder / "tmp"})
    env["PATH"] = f"{path}:{env['PATH']}"
    script = f"vault kv put secret/hello password=hunter2 && {INLAY} job run hello.nomad.hcl"
    command = [ROOT / "examples/with-servers", "sh", "-c", script]
    result = subprocess.run(command, env=env, cwd=inlay.folder, capture_output=True, text=True)
    assert "Deployment completed successfully" in result.stdout, result.stdout + result.stderr
    assert (result.returncode, list((inlay.folder / "tmp").iterdir())) == (0, [])
