"""Encrypted tables. Each test has a warehouse and a key file of its own."""

import pytest
from vault import Vault


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path)


@pytest.fixture
def kms_key(services):
    return services.aws("kms").create_key()["KeyMetadata"]["KeyId"]
