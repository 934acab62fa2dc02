"""Keep keys out of configs, which AllenNLP logs and archives."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from wsub_allennlp.core.errors import InputError

_SECRET_NAME = re.compile(
    r"(^|[-_])(key|token|secret|password|passwd|auth|authorization|cookie|credentials?|sig"
    r"|signature)$|(api|access|secret|subscription|auth)(key|token)$|clientsecret$",
    re.IGNORECASE,
)
_AUTH_VALUE = re.compile(r"(bearer|basic) [\w.~+/=-]{8,}$", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"://[^/?#\s]*@")
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*")
# Shorter values of variables such as SORT_KEY turn up in configs by chance.
_SHORTEST_KEY = 16


def reject_secrets(config: Any, where: str = "service") -> None:
    """Raise `InputError` if the config seems to hold a key. The message never repeats it."""
    if isinstance(config, Mapping):
        for name, value in config.items():
            if name == "label_map" or value in (None, "$text", "$texts"):
                continue
            if str(name).endswith("_env") and not _VARIABLE_NAME.fullmatch(str(value)):
                raise InputError(
                    f"{where}.{name} must be the name of an environment variable, in capitals."
                )
            if isinstance(value, str) and _SECRET_NAME.search(str(name)):
                raise _found(f"{where}.{name}")
            reject_secrets(value, f"{where}.{name}")
    elif isinstance(config, list | tuple):
        for value in config:
            reject_secrets(value, where)
    elif isinstance(config, str) and _holds_secret(config):
        raise _found(where)


def _holds_secret(value: str) -> bool:
    if _AUTH_VALUE.match(value) or _URL_CREDENTIALS.search(value):
        return True
    query = value.partition("?")[2] if "://" in value else ""
    if any(name == "code" or _SECRET_NAME.search(name) for name, _ in parse_qsl(query)):
        return True
    return any(
        len(key) >= _SHORTEST_KEY and key in value and _SECRET_NAME.search(name)
        for name, key in os.environ.items()
    )


def _found(where: str) -> InputError:
    return InputError(
        f"{where} seems to hold a key, and configs are logged and archived. Put the key in an "
        'environment variable and give its name instead: "api_key_env": "MY_SERVICE_KEY".'
    )
