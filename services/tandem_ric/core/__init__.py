"""The RIC's mathematics and decisions, with no I/O and no clock.

The xApp, the rApp, the simulator and training all run this code.

    topology, capabilities  what an E2 node consists of, measures and controls
    messages, controls      what crosses E2, and what makes a control valid
    usage                   an indication's measurements per UE and per slice
    arrays                  the letters that shapes use, and the `kernel` decorator
    radio/                  link rates, schedulers, and the simulated cell
    sla/                    what is asked of slices, and whether it is attained
    slicing/                slicers, which divide a cell's PRBs among its slices
    signals/                learners, which choose the congestion signal for applications
    control/                one node's loop over all of these

A tick (100 ms by default) is one indication and one control. A round (10 ticks by default) has one
congestion signal, and UEs score it when it ends. A window is the span over which an SLA is judged.

Each package's docstring says how to extend it: `radio` for a scheduler or an application, `sla` for
a metric, `slicing` for a slicer, and `signals` for a learner. `signals` also follows a score from a
UE to the learner.

"Zhang et al." is "Learning with Side Information: Elastic Multi-resource Control for the Open RAN",
the source of OLAS and GASH. "The DUAC paper" is that of the Distributional Utility Actor-Critic. A
constant that is said to be chosen was set by judgement, and has no source or recorded search.
"""
