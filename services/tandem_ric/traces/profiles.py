"""The generator's parameters, fitted to 62 traces of the Raca set on their 1 s grid.

Raca, Leahy, Sreenan and Quinlan, "Beyond Throughput, the Next Generation", ACM MMSys 2020. Shares,
quantiles and means are measured. Autocorrelation weights and `dl_ul_correlation` are least-squares
fits of the generated traces' correlations to the measured ones. The fit is to the rows as logged:
the downloads' pauses for pings, which the reader fills, are in it.
"""

from dataclasses import dataclass

# Chosen: poor, fair and good channels.
CQI_BANDS = ((1, 7), (8, 11), (12, 15))
# Chosen: denser towards 1, since the rates are heavy-tailed.
QUANTILE_LEVELS = (0, 0.1, 0.25, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995, 0.999, 1)
# Of the exponentials that sum to the autocorrelation function (ACF). Chosen to range from white
# noise to an offset that is constant over a trace.
TIME_CONSTANTS_S = (0.01, 3.0, 20.0, 200.0, float("inf"))


@dataclass(frozen=True)
class RateProfile:
    """The distribution and autocorrelation of one direction's rate.

    Attributes:
        idle_share: The share of steps with no traffic.
        quantiles: Of the other steps' rates over their CQI band's mean, at `QUANTILE_LEVELS`. The
            last is taken at 0.9998, so that one outlier does not stretch the tail.
        mean_kbps: The mean rate in each of `CQI_BANDS`.
        acf_weights: The share of the Gaussian noise's variance at each of `TIME_CONSTANTS_S`.
    """

    idle_share: float
    quantiles: tuple[float, ...]
    mean_kbps: tuple[float, ...]
    acf_weights: tuple[float, ...]


@dataclass(frozen=True)
class Profile:
    """The parameters of one kind of trace.

    Attributes:
        num_traces: How many to generate.
        dl_ul_correlation: The weight of the downlink's Gaussian noise in the uplink's.
        cqi_shares: The distribution of CQI 1 to 15, in percent.
        cqi_acf_weights: As `RateProfile.acf_weights`, for the CQI.
    """

    name: str
    application: str
    num_traces: int
    dl: RateProfile
    ul: RateProfile
    dl_ul_correlation: float
    cqi_shares: tuple[float, ...]
    cqi_acf_weights: tuple[float, ...]


# fmt: off
PROFILES = (
    Profile(
        name="download",
        application="download",
        num_traces=12,
        dl=RateProfile(
            idle_share=0.022,
            quantiles=(
                8.9e-06, 0.028, 0.12, 0.25, 0.34, 0.48, 0.88, 1.8, 3.4, 4.2, 5.2, 7.7, 9.9, 13,
            ),
            mean_kbps=(26000, 56000, 52400),
            acf_weights=(0, 0.22, 0.36, 0.26, 0.17),
        ),
        ul=RateProfile(
            idle_share=0.022,
            quantiles=(0.0034, 0.17, 0.49, 0.68, 0.86, 1.1, 1.4, 1.6, 1.9, 2.2, 2.8, 4.3, 6.3, 8.7),
            mean_kbps=(106, 147, 130),
            acf_weights=(0.46, 0.49, 0, 0.03, 0.02),
        ),
        dl_ul_correlation=0.68,
        cqi_shares=(0, 0.1, 0.2, 1, 1.6, 7.5, 5.9, 8.8, 11.7, 12, 15.6, 12, 8.2, 5.9, 9.5),
        cqi_acf_weights=(0.07, 0.35, 0.33, 0.15, 0.11),
    ),
    Profile(
        name="video-bursty",
        application="video",
        num_traces=18,
        dl=RateProfile(
            idle_share=0.748,
            quantiles=(
                0.00063, 0.0025, 0.0026, 0.0026, 0.0033, 0.018, 0.099, 4.3, 14, 26, 38, 47, 86,
                170,
            ),
            mean_kbps=(600, 798, 772),
            acf_weights=(0.06, 0.93, 0, 0, 0.01),
        ),
        ul=RateProfile(
            idle_share=0.737,
            quantiles=(0.038, 0.3, 0.3, 0.34, 0.34, 0.6, 2.1, 4.8, 12, 17, 28, 62, 98, 160),
            mean_kbps=(12.2, 13.3, 11.9),
            acf_weights=(0, 0, 0.62, 0.02, 0.36),
        ),
        dl_ul_correlation=0.86,
        cqi_shares=(0.2, 0.5, 0.6, 1.4, 1.9, 3.9, 5.7, 7.1, 8.7, 9.6, 12.7, 12.1, 6.6, 14.4, 14.5),
        cqi_acf_weights=(0.03, 0.22, 0.41, 0.2, 0.15),
    ),
    Profile(
        name="video-steady",
        application="video",
        num_traces=18,
        dl=RateProfile(
            idle_share=0.382,
            quantiles=(0.00017, 0.076, 0.11, 0.37, 0.5, 0.99, 2, 3.3, 4.1, 4.5, 6.7, 20, 35, 57),
            mean_kbps=(723, 2890, 2490),
            acf_weights=(0.24, 0.25, 0.17, 0.17, 0.18),
        ),
        ul=RateProfile(
            idle_share=0.348,
            quantiles=(0.0095, 0.11, 0.19, 0.3, 0.47, 0.69, 0.92, 1.3, 2.1, 4.6, 19, 31, 45, 50),
            mean_kbps=(33.5, 52.5, 44.7),
            acf_weights=(0.33, 0.26, 0, 0, 0.41),
        ),
        dl_ul_correlation=0.53,
        cqi_shares=(1.5, 1.2, 7.2, 1.1, 1.3, 3.9, 4.2, 4.3, 7.5, 11.5, 9.4, 13.7, 4.4, 18.4, 10.4),
        cqi_acf_weights=(0.03, 0.09, 0.12, 0.31, 0.45),
    ),
)
# fmt: on
