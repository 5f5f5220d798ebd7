from dataclasses import replace

import numpy as np
import pytest
import torch

from gridqml.learn import Task, recall_at, train_detectors, train_rivals
from gridqml.learn.detector_network import cross_entropy


def task(seed, scale=1.0):
    x = np.random.default_rng(seed).normal(size=(400, 2))
    labels = (x[:, 0] * x[:, 1] > 0).astype(int)
    return Task(x * [1, scale] + 50, labels, np.arange(300), np.arange(300, 400), seed, {"a": seed})


def test_the_loss_is_torchs():
    logits, labels = (
        torch.tensor([-200, -1, 0.5, 200], requires_grad=True),
        torch.tensor([1, 0, 1, 0.0]),
    )
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    loss.sum().backward()
    ours = cross_entropy(logits.detach().numpy(), labels.numpy())
    np.testing.assert_allclose(ours, [loss.detach(), logits.grad], rtol=1e-6)


def test_the_network_learns_and_its_metrics_are_right():
    tasks = [task(0), task(1, scale=1e4)]
    scores = train_detectors(tasks, epochs=60)
    assert scores.a.tolist() == [0, 1] and (scores.accuracy > 0.9).all()
    predicted, truth = train_detectors(tasks[1:], 60).scores[0] > 0, tasks[1].labels[300:] == 1
    assert scores.accuracy[1] == np.mean(predicted == truth)
    assert scores.precision[1] == pytest.approx(truth[predicted].mean())
    assert scores.recall[1] == pytest.approx(predicted[truth].mean())


def test_test_rows_reach_neither_the_scaler_nor_the_training():
    first = task(0)
    x, labels = first.x.copy(), first.labels.copy()
    x[350:], labels[300:] = 1e6, 0
    both = train_detectors([first, replace(first, x=x, labels=labels)], 5).scores
    np.testing.assert_allclose(both[0][:50], both[1][:50], rtol=1e-6)


def test_each_rival_finds_the_scale_that_it_needs():
    scores = train_rivals([task(0, scale=1e4)])
    assert len(scores) == 5 and (scores.accuracy > 0.9).all()


def test_recall_at_a_false_alarm_rate():
    truth = np.repeat([0, 1], [100, 4])
    assert recall_at(truth, np.r_[np.arange(100), 200, 97.5, 90.5, -1], 0.05) == 0.5
    assert recall_at(truth, np.zeros(104), 0.05) == pytest.approx(0.05)
