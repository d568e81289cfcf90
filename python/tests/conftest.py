"""Fixtures of several test modules."""

import signal

import pytest

# A shell starts a background job with SIGINT ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
