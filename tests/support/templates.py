"""Shorthands for the tests of Jinja."""

import pytest


@pytest.fixture
def render(inlay):
    """Renders `template` with the YAML text `data`."""

    def call(template, data="{}", *flags, **options):
        inlay.write("t.j2", template)
        inlay.write("vars.yml", data)
        return inlay("render", "t.j2", "-data", "vars.yml", *flags, **options)

    return call
