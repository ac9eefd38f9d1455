"""atlas doctor's findings. test_sandbox.py covers its trial."""

import subprocess


def doctor(project):
    done = project.atlas("doctor", check=False, env={"HOME": str(project.root)})
    assert (done.returncode == 1) == ("FAULT" in done.stdout)
    return done.stdout


def test_a_missing_or_broken_config(project):
    assert "to mend: atlas init" in doctor(project)
    project.write("atlas.yaml", "name: shop\nservices:\n  api:\n    prot: 1\n")
    assert "did you mean 'port'?" in doctor(project)


def test_its_advice_mends_the_modes(project):
    project.configure({"api": "true"})
    project.write(".logs/api.log", "").chmod(0o644)
    (project.root / "atlas.yaml").chmod(0o666)
    findings = doctor(project)
    assert ".logs/api.log is open to other users" in findings
    for line in findings.splitlines():
        if "to mend: chmod" in line:
            subprocess.run(line.split()[2:], cwd=project.root, check=True)
    assert "No faults found" in doctor(project)


def test_a_runner_with_a_failed_service(project):
    project.configure({"api": "exit 3"})
    assert "atlas dev is not running" in doctor(project)
    project.up()
    project.reach("api", "failed")
    findings = doctor(project)
    assert "answers on its socket" in findings and "service 'api' has failed" in findings
    assert "No faults found" in findings


def test_a_broken_registration(project):
    project.configure({"api": "true"})
    project.write(".mcp.json", "{")
    assert "FAULT  claude-code" in doctor(project)


def test_an_env_file_that_would_stop_the_runner(project):
    project.configure({"api": "true"}, env_files=[".env"])
    project.write(".env", "A=1\n".encode("utf-16"))
    assert "FAULT  env_files: .env: " in doctor(project)
