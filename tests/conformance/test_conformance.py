"""Every case gives TensorFlow's recorded answer, or fails for just the reason that the list gives."""

import expected_failures
import pytest
import suites

LISTED = expected_failures.read()
NO_ZIP = "raised AttributeError: type object 'Dataset' has no attribute 'zip'"


@pytest.mark.parametrize("name", suites.full_names())
def test_case(name):
    if surprise := expected_failures.surprise(suites.isolated_fault(name), LISTED.get(name)):
        pytest.fail(f"{name} {surprise}", pytrace=False)
    if name in LISTED:
        pytest.xfail(f"lacks {LISTED[name]}")


def test_every_listed_case_exists():
    assert LISTED.keys() - set(suites.full_names()) == set()


def test_an_entry_excuses_the_lack_of_its_name():
    assert expected_failures.surprise(NO_ZIP, "Dataset.zip") is None


@pytest.mark.parametrize(
    ("fault", "listed_name"),
    [
        (NO_ZIP, None),
        (NO_ZIP, "Dataset.window"),
        (None, "Dataset.zip"),
        ("crashed with status -11", "Dataset.zip"),
        ("result.elements: expected 3 items, got 2", "Dataset.zip"),
        ("raised ValueError: Dataset.zip needs an input", "Dataset.zip"),
        ("raised AttributeError: 'NoneType' object has no attribute 'zip'", "NoneType.zip"),
    ],
)
def test_an_entry_excuses_nothing_else(fault, listed_name):
    assert expected_failures.surprise(fault, listed_name)
