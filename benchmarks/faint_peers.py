"""A lasso and LightGBM on good inputs, pooled over the symbols. Each trades its forecast with a band against costs."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor, early_stopping
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold

from benchmarks.faint_markets import POINT, SPREAD, Faint, banded, bands_for

SPANS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 128, 256, 512, 1024)
LEAST_T = 3.5
"""Both stay flat unless some input has this t-statistic."""


def inputs(faint: Faint) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What is known as each bar opens [bars][symbols][inputs], its move in volatilities, and the volatility."""
    close, high, low = (
        pd.DataFrame(np.log(np.stack([market.bars[name] for market in faint.markets], axis=1)))
        for name in ("close", "high", "low")
    )
    size = 1.4 * close.diff().abs().ewm(span=500).mean()
    moves = {span: close.diff(span) / size / span**0.5 for span in SPANS}
    known = [np.tanh(move) for move in moves.values()]
    for span in (24, 120, 480):
        top, bottom = high.rolling(span).max(), low.rolling(span).min()
        known.append((2 * close - top - bottom) / (top - bottom))
    if len(faint.markets) > 1:
        for span in SPANS[3:-2]:
            known.append(np.tanh(moves[span].sub(moves[span].mean(axis=1), axis=0)))
            known += [np.tanh(0 * close + moves[span][[other]].to_numpy()) for other in close]
    known = [values.shift() for values in known]
    time = pd.to_datetime(faint.drift.index, unit="s")
    day = pd.factorize(time.normalize())[0]
    top, bottom = (daily.shift().to_numpy()[day] for daily in (high.groupby(day).max(), low.groupby(day).min()))
    known.append(1.0 * (close.shift() > top) - (close.shift() < bottom))
    calendar = [time.hour // 2 == n for n in range(12)] + [time.weekday == n for n in range(5)]
    calendar += [time.day == n for n in range(1, 32)]
    known += [0 * close + flag[:, None] for flag in calendar]
    table = np.nan_to_num(np.stack(known, axis=2, dtype=np.float32))
    return (
        table,
        (close.diff() / size.shift()).fillna(0).clip(-4, 4).to_numpy(),
        (size.shift() * np.exp(close)).fillna(0).to_numpy(),
    )


def lots(faint: Faint, peer: str) -> pd.DataFrame:
    table, moves, size = inputs(faint)
    training = slice(SPANS[-1], faint.drift.index.searchsorted(faint.split))
    products = np.einsum("bsi,bs->bi", table[training], moves[training].astype(np.float32))
    if np.nanmax(np.abs(products.sum(axis=0)) / np.linalg.norm(products, axis=0)) < LEAST_T:
        return 0 * faint.drift
    x, y = table[training].reshape(-1, table.shape[2]), moves[training].ravel()
    if peer == "Lasso":
        model = LassoCV(alphas=30, eps=0.03, cv=KFold(5)).fit(x, y)
    else:
        last = len(y) * 4 // 5
        shape = {"learning_rate": 0.03, "num_leaves": 4, "min_child_samples": 1000, "colsample_bytree": 0.5}
        model = LGBMRegressor(n_estimators=400, max_bin=31, verbose=-1, n_jobs=1, **shape)
        model.fit(x[:last], y[:last], eval_X=x[last:], eval_y=y[last:], callbacks=[early_stopping(50, verbose=False)])
        model = model.set_params(n_estimators=model.best_iteration_).fit(x, y)
    forecast = model.predict(table.reshape(-1, table.shape[2])).reshape(moves.shape)
    forecast = pd.DataFrame(forecast * size, faint.drift.index, faint.drift.columns)

    def expected_sharpe(held: pd.DataFrame) -> float:
        gain = (held * forecast - held.diff().abs() * SPREAD * POINT / 2).iloc[training].to_numpy().sum()
        return gain / (np.linalg.norm((held * size).iloc[training]) or 1)

    return max((banded(forecast, band) for band in bands_for(forecast)), key=expected_sharpe)
