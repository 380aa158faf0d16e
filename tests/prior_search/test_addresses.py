"""Passwords, as people type them, stay out of all that is written or shown."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import make_url

from dagzoo import ConfigError
from prior_search.settings.addresses import Address, Stores
from prior_search.settings.loading import load_study
from prior_search.settings.overrides import parse_settings
from prior_search.settings.template import to_yaml


@pytest.mark.parametrize(
    ("name", "typed", "kept"),
    [
        ("optuna", "postgresql://me:hunter2@db:5432/x", "postgresql://me@db:5432/x"),
        ("optuna", " postgres://me@corp:hun@ter2/#@db/x\n", "postgresql://me@corp@db/x"),
        ("optuna", "postgresql://:hunter2@[::1]/x", "postgresql://[::1]/x"),
        ("optuna", "mysql+pymysql://db/x?PASSWD=hun&ter2&user=me", "mysql+pymysql://db/x?user=me"),
        ("optuna", "postgresql:///x?sslpassword=hunter2&passfile=p", "postgresql:///x?passfile=p"),
        ("optuna", "postgresql://db/x?pass%77ord=hun@ter2", "postgresql://db/x"),
        ("optuna", "mssql+pyodbc:///?odbc_connect=PWD%3Dhunter2", "mssql+pyodbc:///"),
        ("optuna", "sqlite:////data/me@work/all.db", "sqlite:////data/me@work/all.db"),
        ("optuna", "sqlite:///C:/me@work/all.db", "sqlite:///C:/me@work/all.db"),
        ("mlflow", "HTTPS://me:hunter2@host/mlflow/", "https://host/mlflow/"),
        ("mlflow", "http://hunter2@host:5000", "http://host:5000"),
    ],
)
def test_an_address_is_kept_without_its_password(name, typed, kept):
    study = load_study("smoke", {f"stores.{name}": typed})
    assert getattr(study.stores, name) == kept
    address = study.stores.address(name)
    shown = [to_yaml(study), repr(study), study.model_dump_json(), repr(address)]
    shown.append(address.explain(OSError(f"No way to {address.private}")))
    assert "ter2" not in " ".join(shown)
    assert ("ter2" in address.private) == ("ter2" in typed)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1), st.booleans())
def test_any_password_reaches_the_database_as_it_was_meant(password, escaped):
    typed = quote(password, safe="") if escaped or {"%", "?"} & set(password) else password
    address = Stores(optuna=f"postgresql://me:{typed}@db/x").address("optuna")
    assert address.public == "postgresql://me@db/x"
    assert make_url(address.private).password == password


def test_a_password_is_struck_from_an_error_in_any_spelling():
    address = Address.parse("http://me:hun@ter2@host", "mlflow")
    assert address.explain(OSError("hun@ter2 or hun%40ter2.\nmore")) == "*** or ***"


@pytest.mark.parametrize(
    "setting",
    [
        "stores.optuna=postgresql://db:5432/x?password=hun@ter2",
        "stores.optuna=postgresql://me:hunter2/x",
        "stores.optuna=me:hunter2@db/x",
        "stores.optuna=host=db password=hunter2",
        "stores.optuna=http://me:hunter2@db",
        "stores.optuna=[postgresql://a:hunter2@b]",
        "stores.optuna=postgresql://me:hunter2@db/" + "x" * 5000,
        "stores.mlflow=postgresql://me:hunter2@db/x",
        "stores.mlflow=http://host?code=hunter2",
        "stores.password=hunter2",
        "stores.optuna={user: me, password: hunter2}",
        "stores={optuna:postgresql://me:hunter2@h/db}",
        "stores.optnua=postgresql://db/x?password=hunter2",
        "stores=postgresql://db/x?password=hunter2",
        "storage=postgresql://db/x?password=hunter2",
        "postgresql://me:hunter2@db/x",
        "postgresql://me:hunter2@db/x?sslmode=require",
    ],
    ids=lambda setting: setting[:60],
)
def test_an_address_that_is_refused_is_not_echoed(setting):
    with pytest.raises(ConfigError) as refusal:
        load_study("smoke", parse_settings([setting]))
    assert "ter2" not in str(refusal.value)
