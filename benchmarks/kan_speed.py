"""A [12, 32, 2] KAN with grid 5 beside PyTorch's: an epoch of 310,000 rows, and elasticities for 100,000.

python benchmarks/kan_speed.py    # needs `[bench]`; compilation is left out, and each figure is the best of three
"""

import time
import timeit

import numpy as np
import torch
from kan import KAN as PyKAN
from neuralforecast.models.kan import KANLinear

import dwellcast
from dwellcast.explanation.jacobian import elasticities
from dwellcast.forecasting.models.ex_kan_paper import LevelScaler, PaperPredictor
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.nn.kan import KAN
from dwellcast.nn.training import Examples, Training, absolute_error

ROWS, BATCH, EXPLAINED = 310_000, 1024, 100_000
X = np.random.default_rng(0).normal(size=(ROWS, 12)).astype(np.float32)
Y = np.sin(2 * X[:, :2])


def best(work):
    work()
    return min(timeit.repeat(work, number=1, repeat=3, timer=time.perf_counter))


def ours(epochs):
    train = Examples(X, (Y, np.ones_like(Y)))
    training = Training(epochs=epochs, patience=epochs, batch=BATCH)
    return training.fit(lambda seed: KAN([12, 32, 2], seed=seed), absolute_error, train, train.select(np.s_[:BATCH]))


def torch_epoch(network):
    optimiser, x, y = torch.optim.AdamW(network.parameters()), torch.tensor(X), torch.tensor(Y)
    for rows in torch.randperm(ROWS).split(BATCH):
        optimiser.zero_grad()
        (network(x[rows]) - y[rows]).abs().mean().backward()
        optimiser.step()


def torch_elasticities(network):
    def one(row):
        return network(row[None])[0]

    with torch.no_grad():
        for x in torch.tensor(X[:EXPLAINED]).split(BATCH):
            torch.vmap(torch.func.jacrev(one))(x) * x[:, None] / network(x)[..., None]


def main():
    layers = torch.nn.Sequential(KANLinear(12, 32, grid_size=5), KANLinear(32, 2, grid_size=5))
    pykan = PyKAN(width=[12, 32, 2], grid=5, k=3, auto_save=False).speed()
    epoch = best(lambda: ours(10)) / 10
    print(f"An epoch: {epoch:.3f} s")
    for name, network in (("neuralforecast", layers), ("pykan", pykan)):
        seconds = best(lambda network=network: torch_epoch(network))
        print(f"  {name}: {seconds:.2f} s, {seconds / epoch:.1f} times as long", flush=True)

    history = LogPanel(dwellcast.simulate(regions=600).panel)
    rows = history.examples(10**9, lookback=7)[0].select(np.s_[:EXPLAINED])
    scaler = LevelScaler.fit(history.panel.values.reshape(2, -1, 1).swapaxes(0, 1))
    predictor = PaperPredictor(6, 7, 1, 1, scaler, (ours(10),))
    own, seconds = best(lambda: elasticities(predictor, history, rows, 6)), best(lambda: torch_elasticities(layers))
    print(f"Elasticities, from the raw panel: {own:.2f} s\n  vmap(jacrev): {seconds:.2f} s, {seconds / own:.1f} times")


if __name__ == "__main__":
    main()
