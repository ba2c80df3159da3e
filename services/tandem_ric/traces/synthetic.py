"""A seeded generator of video and download traces, fitted to the Raca set as logged.

It is a Gaussian copula: correlated noise decides when values are high or low, and its ranks pick
them from the measured distributions. Every seed therefore offers the same load on the same mix of
channels, and differs in timing alone.
"""

import numpy as np
from numpy.typing import NDArray

from tandem_ric.traces import profiles
from tandem_ric.traces.model import Trace, TraceSet
from tandem_ric.traces.profiles import CQI_BANDS, PROFILES, QUANTILE_LEVELS, Profile, RateProfile

# The step of the Raca set, on which the profiles were fitted.
_STEP_MS = 1000
# Chosen: half an hour.
_NUM_STEPS = 1800


def synthetic_traces(seed: int) -> TraceSet:
    """Return 48 synthetic traces of half an hour. The same seed gives the same traces."""
    rng = np.random.default_rng(seed)
    traces = [trace for profile in PROFILES for trace in _generate(profile, rng)]
    traces.sort(key=lambda trace: trace.name)
    assumption = (
        f"The {len(traces)} traces are synthetic: generated from a fit to the Raca set as logged, "
        "with its pauses for pings."
    )
    return TraceSet("synthetic", tuple(traces), assumptions=(assumption,))


def _generate(profile: Profile, rng: np.random.Generator) -> list[Trace]:
    count = profile.num_traces
    cqi_edges = np.cumsum(profile.cqi_shares)[:-1] / sum(profile.cqi_shares)
    cqi = 1 + np.searchsorted(cqi_edges, _ranks(_noise(profile.cqi_acf_weights, count, rng)))
    band = np.searchsorted([high for _, high in CQI_BANDS], cqi)

    # Uplink traffic is mostly acknowledgements, so it follows the downlink.
    dl_noise = _noise(profile.dl.acf_weights, count, rng)
    own_noise = _noise(profile.ul.acf_weights, count, rng)
    rho = profile.dl_ul_correlation
    ul_noise = rho * dl_noise + np.sqrt(1 - rho**2) * own_noise
    kbps = np.stack([_kbps(profile.dl, dl_noise, band), _kbps(profile.ul, ul_noise, band)], axis=1)
    return [
        Trace(f"{profile.name}-{i:02}", profile.application, _STEP_MS, kbps[i], channel)
        for i, channel in enumerate(cqi.astype(np.uint8))
    ]


def _noise(weights: tuple[float, ...], count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return Gaussian noise of unit variance, shape (count, num_steps).

    Its autocorrelation at a lag of k seconds is Σ weight · exp(−k / τ), over τ in
    `TIME_CONSTANTS_S`. The covariance is circulant, so a looped replay has no discontinuity.
    """
    steps = np.arange(_NUM_STEPS)
    lags_s = np.minimum(steps, _NUM_STEPS - steps) * _STEP_MS / 1000
    correlation = np.exp(-lags_s[:, None] / profiles.TIME_CONSTANTS_S) @ weights / sum(weights)
    gain = np.sqrt(np.fft.rfft(correlation).real.clip(min=0))
    return np.fft.irfft(gain * np.fft.rfft(rng.standard_normal((count, _NUM_STEPS))), _NUM_STEPS)


def _ranks(noise: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the empirical CDF at each value: the share of all values below it."""
    ranks = np.empty(noise.size)
    ranks[np.argsort(noise, axis=None)] = (np.arange(noise.size) + 0.5) / noise.size
    return ranks.reshape(noise.shape)


def _kbps(
    rates: RateProfile, noise: NDArray[np.float64], band: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Give `noise` the distribution of `rates`, and each CQI band its mean."""
    busy_rank = (_ranks(noise) - rates.idle_share) / (1 - rates.idle_share)
    relative = np.where(busy_rank > 0, np.interp(busy_rank, QUANTILE_LEVELS, rates.quantiles), 0.0)
    band_means = np.bincount(band.ravel(), relative.ravel()) / np.bincount(band.ravel())
    kbps: NDArray[np.float64] = relative * (np.array(rates.mean_kbps) / band_means)[band]
    return kbps
