"""The .deb and the tarball, made from the build that the other tests run."""

import filecmp
import os
import shutil
import subprocess

from support.programs import INLAY, ROOT, clean_environment, skip
from support.sanitizers import unsanitized
from support.vault import vault_server

pytestmark = unsanitized
BUILD = INLAY.parent


def run(*command, env=None, **options):
    result = subprocess.run(command, env=clean_environment(**(env or {})), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def runs_the_demo(prefix):
    output = run(prefix / "share/doc/inlay/examples/demo.sh", env={"INLAY": prefix / "bin/inlay"}, cwd="/")
    return "postgres://app:(sensitive)@db/app" in output and 'password = s3cr3t#with "quotes"' in output


def package_of(copy):
    """Several packages may have a library of one name, such as a 32-bit one, so the bytes decide."""
    found = (line.split(": ") for line in run("dpkg-query", "--search", f"*/{copy.name}").splitlines())
    return next(package.split(":")[0] for package, path in found if filecmp.cmp(path, copy, shallow=False))


def test_the_deb_names_its_dependencies_and_runs_the_demo(tmp_path):
    if not shutil.which("dpkg-shlibdeps"):
        skip("dpkg-shlibdeps is missing: scripts/install-packages package")
    run("cpack", "-B", tmp_path, cwd=BUILD)
    (deb,) = tmp_path.glob("inlay_*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends").strip()
    assert {"libcurl4", "libssl3", "libc6"} <= {name.split()[0] for name in depends.split(", ")}
    (tmp_path / "control").write_text("Source: inlay\n")
    run("dpkg-checkbuilddeps", "-I", "-d", depends, tmp_path / "control")

    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    assert runs_the_demo(prefix)
    assert os.readlink(prefix / "bin/inlay-client") == "inlay"
    for name in ["man/man1/inlay.1", "bash-completion/completions/inlay", "zsh/vendor-completions/_inlay"]:
        assert (prefix / "share" / name).stat().st_size > 0
    notices = {path.name for path in (prefix / "share/doc/inlay/notices").rglob("*")}
    assert {"libre2-dev", "libfmt-dev", "nlohmann-json3-dev", "libdtl-dev", "libstdc++-12-dev", "GPL-3"} <= notices
    assert "libgtest-dev" not in notices


def test_an_install_goes_below_destdir_and_its_prefix(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "/opt/inlay", env={"DESTDIR": tmp_path})
    assert runs_the_demo(tmp_path / "opt/inlay")


def test_the_tarball_reads_vault_over_tls_in_an_empty_chroot(tmp_path):
    tarball = run(ROOT / "packaging/make-tarball", BUILD).splitlines()[-1]
    run("tar", "--extract", "--file", tarball, "--directory", tmp_path, "--strip-components=1")
    for library in (tmp_path / "lib/inlay").glob("lib*"):
        assert (tmp_path / "share/doc/inlay/notices" / package_of(library)).stat().st_size > 0
    enter = ["chroot"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "/usr/sbin/chroot"]
    with vault_server(tls=True) as vault:
        vault.put("secret/web", {"password": "hunter2"})
        shutil.copy(vault.certificates.ca, tmp_path / "ca.pem")
        command = [*enter, tmp_path, "/bin/inlay", "eval", "-reveal", 'vault("secret/web", "password")']
        assert run(*command, env=vault.env | {"VAULT_CACERT": "/ca.pem"}) == '"hunter2"\n'
