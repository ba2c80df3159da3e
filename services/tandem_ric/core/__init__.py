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

Its terms:

    Tick       one indication, every 100 ms by default. Each is answered by a control, or every nth
               on a node that takes controls less often
    Round      10 ticks by default, with one congestion signal. UEs score it when it ends
    Signal     a level that tells applications how much to lower their rates
    Statement  one thing that an operator asks for a slice: an SLA, a rate limit or PRB bounds
    Window     the span over which an SLA is judged. Its coverage is achieved over required
    Claim      the PRBs that a slicer proposes for a slice. Its quota is what it is given
    Oracle     the intra-slice scheduler, as Zhang et al. call it
    Guard      the fallback to a built-in rule; `Guard` is the reason for it

Each package's docstring says how to extend it: `radio` for a scheduler or an application, `sla` for
a metric, `slicing` for a slicer, and `signals` for a learner. `signals` also follows a score from a
UE to the learner.

"Zhang et al." is "Learning with Side Information: Elastic Multi-resource Control for the Open RAN".
It has OLAS, a linear bandit that picks signals, and GASH, which narrows that bandit's confidence
region. "The DUAC paper" is Chen et al., "Distributional-Utility Actor-Critic for Network Slice
Performance Guarantee". A constant that is said to be chosen was set by judgement, and has no source
or recorded search.
"""
