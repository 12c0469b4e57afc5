"""What a call takes from its arguments, and what it must not."""

import pytest

from bergy import connect, exceptions, load_catalog


def test_a_place_without_a_name_takes_no_configured_property(tmp_path, monkeypatch):
    monkeypatch.setenv("BERGY_DEFAULT_CATALOG", "prod")
    monkeypatch.setenv("BERGY_CATALOG__PROD__URI", f"sqlite:{tmp_path}/prod/catalog.db")
    monkeypatch.setenv("BERGY_CATALOG__PROD__TOKEN", "secret")
    assert load_catalog().properties["token"] == "secret"
    for place in ({"uri": f"sqlite:{tmp_path}/catalog.db"}, {"warehouse": str(tmp_path)}):
        assert load_catalog(**place).properties == place


def test_an_attached_catalog_needs_a_name_of_its_own(catalog):
    with pytest.raises(exceptions.InvalidInputError, match="is taken"):
        connect(catalog, attach={"default": catalog})


def test_text_is_one_name(catalog, orders):
    with orders.transaction() as changes:
        assert changes.scan("id = 1", "region").to_pylist() == [{"region": "eu"}]
    catalog.create_namespace("sales", {"owner": "me"})
    assert catalog.update_namespace_properties("sales", "owner").removed == ["owner"]
