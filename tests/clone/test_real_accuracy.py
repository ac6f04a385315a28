"""Holds the shipped weights to their accuracy on a sample of the public sets. The limits leave room for one slip."""

import numpy as np
from tests.clone.helpers import clone, f1

import fz


def sample_of(data, name, *, forged, every):
    return [one for one in fz.load_dataset(data / "images" / name).samples if one.forged == forged][::every]


def test_it_finds_forgeries_of_a_set_that_it_was_never_trained_on(data):
    found = [clone(one.path).status == "found" for one in sample_of(data, "casia1", forged=True, every=5)]
    assert np.mean(found) > 0.75


def test_it_outlines_the_forgeries_that_it_was_trained_on(data):
    steps = {"grip": 12, "cmh": 12, "coverage": 6, "comofod": 15}
    samples = [one for name, every in steps.items() for one in sample_of(data, name, forged=True, every=every)]
    results = [(clone(one.path), fz.read_truth(one)) for one in samples]
    assert np.mean([f1(result, truth) * (result.status == "found") for result, truth in results]) > 0.86


def test_it_accuses_no_look_alikes(data):
    samples = sample_of(data, "coverage", forged=False, every=4) + sample_of(data, "urban100", forged=False, every=7)
    assert [one.path.name for one in samples if clone(one.path).status == "found"] == []
