"""A file that inlay cannot render or decrypt never takes the place of a working one."""

import pytest

from support.bundles import host_block, signer
from support.managed import file_block

TEMPLATE = "<%= @a %>\n"


@pytest.mark.parametrize("name", ["a.conf.erb", "a.epp", "a.mako", "a.conf.MUSTACHE", "a.erb.age"])
def test_a_template_of_another_language_is_refused(keyed, locks, site, name):
    source = keyed.write(name, locks.age(TEMPLATE) if name.endswith(".age") else TEMPLATE)
    site.put("a", "working", 0o600)
    site.configure(file_block("/a", source=name, on_change=site.reload))
    for result in (site.plan(status=1), site.apply(status=1), keyed("render", name, status=1)):
        assert "a template that inlay cannot render" in result.err and 'pipe = "raw"' in result.err
    assert ((site / "a").read_text(), site.reloads()) == ("working", 0)

    site.configure(file_block("/a", source=name, pipe="raw"))
    site.apply()
    assert (site / "a").read_bytes() == source.read_bytes()


def test_it_is_refused_in_a_source_folder_in_a_bundle_and_as_a_file_of_variables(inlay, site):
    inlay.write("conf/a.erb", TEMPLATE)
    signer(inlay.folder)
    site.configure(host_block(inlay.folder, "web1"), file_block("/etc/", source="conf"))
    assert "conf/a.erb ends in .erb" in site.apply(status=1).err
    assert "cannot render" in inlay("bundle", "make", "-all", "-signing-key", "deploy", "-out", "out", status=1).err
    assert "cannot render" in inlay("exec", "-env-from", "conf/a.erb", "--", "true", status=1).err


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.J2", "{{ 1 + 1 }}"), ("a.TFTPL", "${1 + 1}"), ("a.ctmpl.j2", "{{ 1 + 1 }}"), ("a.tmpl", "#!hcl\n${1 + 1}")],
)
def test_a_language_that_inlay_has_is_rendered_however_it_is_named(inlay, site, name, text):
    inlay.write(name, text)
    site.configure(file_block("/a", source=name))
    site.apply()
    assert (site / "a").read_text() == "2"


def test_a_template_with_no_ending_does_not_replace_a_file(inlay):
    inlay.write("a.conf", "{{ x }}")
    out = inlay.write("out", "working")
    assert "-pipe jinja" in inlay("render", "a.conf", "-out", "out", status=1).err
    assert out.read_text() == "working"
    inlay("render", "a.conf", "-out", "out", "-pipe", "raw")
    assert out.read_text() == "{{ x }}"


@pytest.fixture(scope="module")
def ciphertexts(locks):
    return {
        "ansible-vault": locks.vault("A: 1\n"),
        "gpg": locks.armored("A: 1\n"),
        "age": locks.age("A: 1\n").decode("latin-1"),
        "sops": locks.sops("A: 1\n", "yaml").decode(),
    }


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("format_name", ["ansible-vault", "gpg", "age", "sops"])
def test_ciphertext_in_a_wide_encoding_is_not_installed(keyed, site, ciphertexts, format_name, encoding):
    keyed.write("secret.conf", ciphertexts[format_name].encode(encoding))
    site.configure(file_block("/a", source="secret.conf"))
    assert f"this file is {encoding[:6].upper()}" in site.apply(status=1).err
    assert not (site / "a").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["render", "wide"],
        ["render", "wide", "-pipe", "decrypt"],
        ["render", "wide", "-pipe", "hcl"],
        ["render", "wide", "-pipe", "base64"],
        ["render", "-"],
        ["render", "lookup.j2"],
        ["render", "include.j2"],
        ["data", "-data", "wide"],
        ["data", "-data", "folder"],
        ["exec", "-env-from", "wide", "--", "true"],
    ],
    ids=" ".join,
)
def test_each_reader_of_files_names_the_encoding(keyed, ciphertexts, command):
    wide = ciphertexts["ansible-vault"].encode("utf-16")
    keyed.write("wide", wide)
    keyed.write("folder/vault", wide)
    keyed.write("lookup.j2", "{{ lookup('file', 'wide') | default('x') }}")
    keyed.write("include.j2", "{% include 'wide' ignore missing %}")
    result = keyed(*command, stdin=wide, status=1)
    assert "this file is UTF-16" in result.err and result.out == ""


@pytest.mark.parametrize("name", ["a.tftpl", "a.j2"])
def test_a_wide_template_with_no_byte_order_mark_is_not_printed_unrendered(inlay, name):
    inlay.write(name, "port ${1} {{ 1 }}".encode("utf-16-le"))
    assert "this file is UTF-16" in inlay("render", name, status=1).err


def test_plain_utf16_is_copied_and_so_is_the_plaintext_of_an_encrypted_file(keyed, locks, site):
    text = "Windows Registry Editor\r\n".encode("utf-16")
    keyed.write("a.reg", text)
    keyed.write("b.reg.age", locks.age(text))
    site.configure(file_block("/a", source="a.reg"), file_block("/b", source="b.reg.age"))
    site.apply()
    assert (site / "a").read_bytes() == (site / "b").read_bytes() == text
