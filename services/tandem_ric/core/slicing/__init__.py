"""Slicers: how each cell's PRBs are divided among its slices in every tick.

A slicer makes claims: PRBs, a rank and a scheduler for each slice. `quotas` turns any claims into
whole PRBs within capacity and policy, and `radio.oracle` divides those among UEs.

    rules          the `Slicer` and `LearningSlicer` protocols, `Claims`, and rule-based slicers
    quotas         from claims to quotas
    ratio_control  from claims to RRM policy ratios, for a node that takes nothing else
    features       DUAC's observation
    model          DUAC's actor network and its file; `lab.slicing` trains it
    duac           from the actor's actions to claims
    guard          falls back on the priority rule where a slicer cannot be trusted
    shadow         estimates what that rule would have attained
    registry       slicers by name

A new slicer is a class with `claim(usage, attainment)`, in a module here, and an entry in
`registry.SLICERS` and in the help of `cli.options`. From outside the package, name its factory with
`--slicer module:object`; it is called with the active model. Give it `state` and `learn` to learn
online (`rules.LearningSlicer`), and wrap it in `guard.Guarded` for the fallback.
"""
