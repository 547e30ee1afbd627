"""Reads secrets with the Python clients of Google or Azure. It runs under the Python of `scripts/program cloud-python`.

Standard input is a JSON list of `[VARIABLES, NAME]`. For each it prints the secret, or the status of the refusal.
"""

import base64
import json
import os
import sys
from unittest import mock


def from_google(name):
    import google.auth
    from googleapiclient import discovery, errors

    credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
    if hasattr(credentials, "refresh_token"):
        # This client takes no `token_uri` from a user's file.
        credentials = credentials.with_token_uri(os.environ["CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER"] + "token")
    options = {"api_endpoint": os.environ["CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER"]}
    api = discovery.build("secretmanager", "v1", credentials=credentials, client_options=options, static_discovery=True)
    try:
        reply = api.projects().secrets().versions().access(name=name).execute()
    except errors.HttpError as error:
        return error.status_code
    return base64.b64decode(reply["payload"]["data"]).decode()


def from_azure(name):
    from azure.core.exceptions import HttpResponseError
    from azure.identity import DefaultAzureCredential
    from azure.keyvault.secrets import SecretClient

    trust = {"connection_verify": os.environ["SSL_CERT_FILE"]}
    credential = DefaultAzureCredential(disable_instance_discovery=True, **trust)
    try:
        return SecretClient(os.environ["AZURE_AUTHORITY_HOST"], credential, **trust).get_secret(name).value
    except HttpResponseError as error:
        return f"{error.status_code} {error.error.code}" if error.error else str(error)


if __name__ == "__main__":
    read = {"google": from_google, "azure": from_azure}[sys.argv[1]]
    results = []
    for variables, name in json.load(sys.stdin):
        with mock.patch.dict(os.environ, variables):
            results.append(read(name))
    print(json.dumps(results))
