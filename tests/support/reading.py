"""Shorthands for the tests of sources."""

import json


def value(inlay, expression, *flags, env=None):
    """What `expression` gives, secrets included."""
    return inlay("eval", "-json", "-reveal", *flags, expression, env=env).json


def failure(inlay, expression, *flags, env=None):
    """The message of an expression that must fail, and print no result."""
    result = inlay("eval", "-reveal", *flags, expression, env=env, status=1)
    assert result.out == ""
    return result.err


def block(kind, *inner, **settings):
    """A block of inlay.hcl."""
    lines = [f"{key} = {json.dumps(setting, default=str)}" for key, setting in settings.items()]
    return "\n".join([f"{kind} {{", *lines, *inner, "}\n"])
