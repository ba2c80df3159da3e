"""One node's control loop, with no I/O: what the xApp and the simulator both drive.

    context         `NodeContext`, the entry point: tick order, late scores, missing capabilities
    controller      measurement, slicer, quotas and scheduler; then round reports and KPIs
    signal_state    the congestion signal to send, and the reports that the rApp has yet to read
    applicability   why a node cannot be given a policy's statements
    evidence        whether the node applies its controls and signals, for A1's policy status
    deviations      where what it applied or measured departs from a control
    ratio_evidence  whether slices' rates follow their ratios, where an answer proves nothing
    commissioning   `tandem check`: a brief cap on each slice, to see whether its rate follows
    kpis            running means of the measurements
    summary         a run's results as plain values
    warm_up         compiles the kernels before a service is ready

In each tick, `NodeContext.on_indication` turns an `Indication` into `Usage`, adds that to the SLAs'
windows, asks the slicer for claims, and returns a `Control`. The caller sends it, and calls
`after_send` for the work that must not delay it. The node's answer goes to `on_outcome`.

Logic that the xApp and the simulator must agree on goes here. Slicers, schedulers and learners are
passed in, so a new one changes nothing here. If it has a kernel that `warm_up` does not reach,
extend that, or the first live tick waits for the compiler.
"""
