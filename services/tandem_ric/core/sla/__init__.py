"""SLAs: what is asked of slices, whether it can be promised, and how far it is attained.

    statements  `Sla`, `RateLimit` and `Allocation`, from A1 policies or a scenario
    admission   refuses an SLA that no slicer could meet
    objectives  a node's statements as arrays
    attainment  sums each SLA's open window, tick by tick, and gives slicers its need and weight
    windows     judges a window as met, missed or unknown
    fulfilment  counts the windows, and gives each SLA's state
    violations  the CUSUM test behind that state
    headroom    the PRBs that a bursty SLA keeps from SLAs admitted after it
    pooling     rates summed over several nodes' cells
    splitting   one node's share of those sums

A new SLA metric is a last member of `statements.Metric`, which is the first axis of every SLA
array. Existing code treats every metric but delay as throughput, so go through:

    1. Its measurement: `messages.Indication`, `usage.Usage` and `capabilities.MeasurementKind`;
       `radio.cell` to produce it; `e2.proto` and `interfaces.e2.codec` to carry it.
    2. `Sla.needs` and `Sla.implies`, a function in `windows`, the sums and the required rate in
       `attainment`, `headroom` and `admission`.
    3. `slicing.shadow` and `slicing.features`, which assume two metrics. New features need a new
       model.
    4. Its unit in `control.summary`, its fields in `scenario` and in a new policy type of
       `interfaces.a1`, and its flag in `cli.policy`.
    5. What shows SLAs: `xapp.state.fulfilment`, `xapp.api.metrics`, the page and `lab.compare`.
"""
