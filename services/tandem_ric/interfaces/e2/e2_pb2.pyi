from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class NodeMessage(_message.Message):
    __slots__ = ("setup", "subscription", "indication", "outcomes")
    SETUP_FIELD_NUMBER: _ClassVar[int]
    SUBSCRIPTION_FIELD_NUMBER: _ClassVar[int]
    INDICATION_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    setup: SetupRequest
    subscription: SubscriptionResponse
    indication: Indication
    outcomes: _containers.RepeatedCompositeFieldContainer[Outcome]
    def __init__(self, setup: _Optional[_Union[SetupRequest, _Mapping]] = ..., subscription: _Optional[_Union[SubscriptionResponse, _Mapping]] = ..., indication: _Optional[_Union[Indication, _Mapping]] = ..., outcomes: _Optional[_Iterable[_Union[Outcome, _Mapping]]] = ...) -> None: ...

class RicMessage(_message.Message):
    __slots__ = ("request_id", "subscription", "control", "signal", "failure", "no_control")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SUBSCRIPTION_FIELD_NUMBER: _ClassVar[int]
    CONTROL_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    NO_CONTROL_FIELD_NUMBER: _ClassVar[int]
    request_id: int
    subscription: SubscriptionRequest
    control: Control
    signal: Signal
    failure: Failure
    no_control: NoControl
    def __init__(self, request_id: _Optional[int] = ..., subscription: _Optional[_Union[SubscriptionRequest, _Mapping]] = ..., control: _Optional[_Union[Control, _Mapping]] = ..., signal: _Optional[_Union[Signal, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., no_control: _Optional[_Union[NoControl, _Mapping]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("cause", "detail")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    cause: str
    detail: str
    def __init__(self, cause: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class SetupRequest(_message.Message):
    __slots__ = ("version", "node_id", "dialled_at_us", "mcc", "mnc", "tac", "rat", "cells", "slices", "kbps_per_prb", "tick_ms", "round_ticks", "signal_levels", "capabilities", "rrm_policy")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    DIALLED_AT_US_FIELD_NUMBER: _ClassVar[int]
    MCC_FIELD_NUMBER: _ClassVar[int]
    MNC_FIELD_NUMBER: _ClassVar[int]
    TAC_FIELD_NUMBER: _ClassVar[int]
    RAT_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    SLICES_FIELD_NUMBER: _ClassVar[int]
    KBPS_PER_PRB_FIELD_NUMBER: _ClassVar[int]
    TICK_MS_FIELD_NUMBER: _ClassVar[int]
    ROUND_TICKS_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_LEVELS_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    RRM_POLICY_FIELD_NUMBER: _ClassVar[int]
    version: int
    node_id: str
    dialled_at_us: int
    mcc: str
    mnc: str
    tac: str
    rat: str
    cells: _containers.RepeatedCompositeFieldContainer[Cell]
    slices: _containers.RepeatedCompositeFieldContainer[Slice]
    kbps_per_prb: _containers.RepeatedScalarFieldContainer[float]
    tick_ms: int
    round_ticks: int
    signal_levels: int
    capabilities: Capabilities
    rrm_policy: RrmPolicy
    def __init__(self, version: _Optional[int] = ..., node_id: _Optional[str] = ..., dialled_at_us: _Optional[int] = ..., mcc: _Optional[str] = ..., mnc: _Optional[str] = ..., tac: _Optional[str] = ..., rat: _Optional[str] = ..., cells: _Optional[_Iterable[_Union[Cell, _Mapping]]] = ..., slices: _Optional[_Iterable[_Union[Slice, _Mapping]]] = ..., kbps_per_prb: _Optional[_Iterable[float]] = ..., tick_ms: _Optional[int] = ..., round_ticks: _Optional[int] = ..., signal_levels: _Optional[int] = ..., capabilities: _Optional[_Union[Capabilities, _Mapping]] = ..., rrm_policy: _Optional[_Union[RrmPolicy, _Mapping]] = ...) -> None: ...

class RrmPolicy(_message.Message):
    __slots__ = ("dedicated", "minimum", "maximum", "locked", "per_cell", "delay_ms")
    DEDICATED_FIELD_NUMBER: _ClassVar[int]
    MINIMUM_FIELD_NUMBER: _ClassVar[int]
    MAXIMUM_FIELD_NUMBER: _ClassVar[int]
    LOCKED_FIELD_NUMBER: _ClassVar[int]
    PER_CELL_FIELD_NUMBER: _ClassVar[int]
    DELAY_MS_FIELD_NUMBER: _ClassVar[int]
    dedicated: _containers.RepeatedScalarFieldContainer[int]
    minimum: _containers.RepeatedScalarFieldContainer[int]
    maximum: _containers.RepeatedScalarFieldContainer[int]
    locked: _containers.RepeatedScalarFieldContainer[str]
    per_cell: bool
    delay_ms: float
    def __init__(self, dedicated: _Optional[_Iterable[int]] = ..., minimum: _Optional[_Iterable[int]] = ..., maximum: _Optional[_Iterable[int]] = ..., locked: _Optional[_Iterable[str]] = ..., per_cell: _Optional[bool] = ..., delay_ms: _Optional[float] = ...) -> None: ...

class Capabilities(_message.Message):
    __slots__ = ("measures", "controls", "control_period_ticks")
    MEASURES_FIELD_NUMBER: _ClassVar[int]
    CONTROLS_FIELD_NUMBER: _ClassVar[int]
    CONTROL_PERIOD_TICKS_FIELD_NUMBER: _ClassVar[int]
    measures: _containers.RepeatedScalarFieldContainer[str]
    controls: _containers.RepeatedScalarFieldContainer[str]
    control_period_ticks: int
    def __init__(self, measures: _Optional[_Iterable[str]] = ..., controls: _Optional[_Iterable[str]] = ..., control_period_ticks: _Optional[int] = ...) -> None: ...

class Cell(_message.Message):
    __slots__ = ("id", "dl_prbs", "ul_prbs", "kbps_per_prb")
    ID_FIELD_NUMBER: _ClassVar[int]
    DL_PRBS_FIELD_NUMBER: _ClassVar[int]
    UL_PRBS_FIELD_NUMBER: _ClassVar[int]
    KBPS_PER_PRB_FIELD_NUMBER: _ClassVar[int]
    id: int
    dl_prbs: int
    ul_prbs: int
    kbps_per_prb: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[int] = ..., dl_prbs: _Optional[int] = ..., ul_prbs: _Optional[int] = ..., kbps_per_prb: _Optional[_Iterable[float]] = ...) -> None: ...

class Slice(_message.Message):
    __slots__ = ("name", "sst", "sd", "closed_loop")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SST_FIELD_NUMBER: _ClassVar[int]
    SD_FIELD_NUMBER: _ClassVar[int]
    CLOSED_LOOP_FIELD_NUMBER: _ClassVar[int]
    name: str
    sst: int
    sd: str
    closed_loop: bool
    def __init__(self, name: _Optional[str] = ..., sst: _Optional[int] = ..., sd: _Optional[str] = ..., closed_loop: _Optional[bool] = ...) -> None: ...

class SubscriptionRequest(_message.Message):
    __slots__ = ("reporting_period_ms",)
    REPORTING_PERIOD_MS_FIELD_NUMBER: _ClassVar[int]
    reporting_period_ms: int
    def __init__(self, reporting_period_ms: _Optional[int] = ...) -> None: ...

class SubscriptionResponse(_message.Message):
    __slots__ = ("failure",)
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    failure: Failure
    def __init__(self, failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class Indication(_message.Message):
    __slots__ = ("tick", "ue_count", "ue_id", "cqi", "served_kbps", "buffer_kbit", "delay_ms", "used_prbs", "levels", "wanted_kbps", "offered_kbps", "scores", "players")
    TICK_FIELD_NUMBER: _ClassVar[int]
    UE_COUNT_FIELD_NUMBER: _ClassVar[int]
    UE_ID_FIELD_NUMBER: _ClassVar[int]
    CQI_FIELD_NUMBER: _ClassVar[int]
    SERVED_KBPS_FIELD_NUMBER: _ClassVar[int]
    BUFFER_KBIT_FIELD_NUMBER: _ClassVar[int]
    DELAY_MS_FIELD_NUMBER: _ClassVar[int]
    USED_PRBS_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    WANTED_KBPS_FIELD_NUMBER: _ClassVar[int]
    OFFERED_KBPS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    PLAYERS_FIELD_NUMBER: _ClassVar[int]
    tick: int
    ue_count: bytes
    ue_id: bytes
    cqi: bytes
    served_kbps: bytes
    buffer_kbit: bytes
    delay_ms: bytes
    used_prbs: bytes
    levels: bytes
    wanted_kbps: bytes
    offered_kbps: bytes
    scores: _containers.RepeatedCompositeFieldContainer[Scores]
    players: Players
    def __init__(self, tick: _Optional[int] = ..., ue_count: _Optional[bytes] = ..., ue_id: _Optional[bytes] = ..., cqi: _Optional[bytes] = ..., served_kbps: _Optional[bytes] = ..., buffer_kbit: _Optional[bytes] = ..., delay_ms: _Optional[bytes] = ..., used_prbs: _Optional[bytes] = ..., levels: _Optional[bytes] = ..., wanted_kbps: _Optional[bytes] = ..., offered_kbps: _Optional[bytes] = ..., scores: _Optional[_Iterable[_Union[Scores, _Mapping]]] = ..., players: _Optional[_Union[Players, _Mapping]] = ...) -> None: ...

class Players(_message.Message):
    __slots__ = ("ue_id", "wanted_kbps", "offered_kbps", "score")
    UE_ID_FIELD_NUMBER: _ClassVar[int]
    WANTED_KBPS_FIELD_NUMBER: _ClassVar[int]
    OFFERED_KBPS_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    ue_id: bytes
    wanted_kbps: bytes
    offered_kbps: bytes
    score: bytes
    def __init__(self, ue_id: _Optional[bytes] = ..., wanted_kbps: _Optional[bytes] = ..., offered_kbps: _Optional[bytes] = ..., score: _Optional[bytes] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("round", "cell", "value")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    round: int
    cell: bytes
    value: bytes
    def __init__(self, round: _Optional[int] = ..., cell: _Optional[bytes] = ..., value: _Optional[bytes] = ...) -> None: ...

class Control(_message.Message):
    __slots__ = ("tick", "quota_prbs", "dedicated_prbs", "max_prbs", "scheduler", "max_slice_kbps", "max_ue_kbps", "protected_kbps", "ue_id", "ue_prbs", "shared_prbs")
    TICK_FIELD_NUMBER: _ClassVar[int]
    QUOTA_PRBS_FIELD_NUMBER: _ClassVar[int]
    DEDICATED_PRBS_FIELD_NUMBER: _ClassVar[int]
    MAX_PRBS_FIELD_NUMBER: _ClassVar[int]
    SCHEDULER_FIELD_NUMBER: _ClassVar[int]
    MAX_SLICE_KBPS_FIELD_NUMBER: _ClassVar[int]
    MAX_UE_KBPS_FIELD_NUMBER: _ClassVar[int]
    PROTECTED_KBPS_FIELD_NUMBER: _ClassVar[int]
    UE_ID_FIELD_NUMBER: _ClassVar[int]
    UE_PRBS_FIELD_NUMBER: _ClassVar[int]
    SHARED_PRBS_FIELD_NUMBER: _ClassVar[int]
    tick: int
    quota_prbs: bytes
    dedicated_prbs: bytes
    max_prbs: bytes
    scheduler: bytes
    max_slice_kbps: bytes
    max_ue_kbps: bytes
    protected_kbps: bytes
    ue_id: bytes
    ue_prbs: bytes
    shared_prbs: bytes
    def __init__(self, tick: _Optional[int] = ..., quota_prbs: _Optional[bytes] = ..., dedicated_prbs: _Optional[bytes] = ..., max_prbs: _Optional[bytes] = ..., scheduler: _Optional[bytes] = ..., max_slice_kbps: _Optional[bytes] = ..., max_ue_kbps: _Optional[bytes] = ..., protected_kbps: _Optional[bytes] = ..., ue_id: _Optional[bytes] = ..., ue_prbs: _Optional[bytes] = ..., shared_prbs: _Optional[bytes] = ...) -> None: ...

class NoControl(_message.Message):
    __slots__ = ("tick",)
    TICK_FIELD_NUMBER: _ClassVar[int]
    tick: int
    def __init__(self, tick: _Optional[int] = ...) -> None: ...

class Signal(_message.Message):
    __slots__ = ("round", "levels", "valid_rounds", "caps")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    VALID_ROUNDS_FIELD_NUMBER: _ClassVar[int]
    CAPS_FIELD_NUMBER: _ClassVar[int]
    round: int
    levels: bytes
    valid_rounds: int
    caps: Caps
    def __init__(self, round: _Optional[int] = ..., levels: _Optional[bytes] = ..., valid_rounds: _Optional[int] = ..., caps: _Optional[_Union[Caps, _Mapping]] = ...) -> None: ...

class Caps(_message.Message):
    __slots__ = ("ue_id", "max_kbps")
    UE_ID_FIELD_NUMBER: _ClassVar[int]
    MAX_KBPS_FIELD_NUMBER: _ClassVar[int]
    ue_id: bytes
    max_kbps: bytes
    def __init__(self, ue_id: _Optional[bytes] = ..., max_kbps: _Optional[bytes] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ("request_id", "quota_prbs", "scheduler", "levels", "failure", "dedicated_prbs", "max_prbs", "max_slice_kbps", "max_ue_kbps")
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    QUOTA_PRBS_FIELD_NUMBER: _ClassVar[int]
    SCHEDULER_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    DEDICATED_PRBS_FIELD_NUMBER: _ClassVar[int]
    MAX_PRBS_FIELD_NUMBER: _ClassVar[int]
    MAX_SLICE_KBPS_FIELD_NUMBER: _ClassVar[int]
    MAX_UE_KBPS_FIELD_NUMBER: _ClassVar[int]
    request_id: int
    quota_prbs: bytes
    scheduler: bytes
    levels: bytes
    failure: Failure
    dedicated_prbs: bytes
    max_prbs: bytes
    max_slice_kbps: bytes
    max_ue_kbps: bytes
    def __init__(self, request_id: _Optional[int] = ..., quota_prbs: _Optional[bytes] = ..., scheduler: _Optional[bytes] = ..., levels: _Optional[bytes] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., dedicated_prbs: _Optional[bytes] = ..., max_prbs: _Optional[bytes] = ..., max_slice_kbps: _Optional[bytes] = ..., max_ue_kbps: _Optional[bytes] = ...) -> None: ...

class KpmSubscription(_message.Message):
    __slots__ = ("node_id", "reporting_period_ms", "per_ue")
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    REPORTING_PERIOD_MS_FIELD_NUMBER: _ClassVar[int]
    PER_UE_FIELD_NUMBER: _ClassVar[int]
    node_id: str
    reporting_period_ms: int
    per_ue: bool
    def __init__(self, node_id: _Optional[str] = ..., reporting_period_ms: _Optional[int] = ..., per_ue: _Optional[bool] = ...) -> None: ...

class KpmReport(_message.Message):
    __slots__ = ("sequence", "tick", "records")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    tick: int
    records: _containers.RepeatedCompositeFieldContainer[KpmRecord]
    def __init__(self, sequence: _Optional[int] = ..., tick: _Optional[int] = ..., records: _Optional[_Iterable[_Union[KpmRecord, _Mapping]]] = ...) -> None: ...

class KpmRecord(_message.Message):
    __slots__ = ("cell_id", "slice", "ue_id", "measurements")
    CELL_ID_FIELD_NUMBER: _ClassVar[int]
    SLICE_FIELD_NUMBER: _ClassVar[int]
    UE_ID_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    cell_id: int
    slice: str
    ue_id: int
    measurements: _containers.RepeatedCompositeFieldContainer[Measurement]
    def __init__(self, cell_id: _Optional[int] = ..., slice: _Optional[str] = ..., ue_id: _Optional[int] = ..., measurements: _Optional[_Iterable[_Union[Measurement, _Mapping]]] = ...) -> None: ...

class Measurement(_message.Message):
    __slots__ = ("name", "unit", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    unit: str
    value: float
    def __init__(self, name: _Optional[str] = ..., unit: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
