"""Scenarios: the cells, slices, UEs and SLAs of one emulated E2 node, and its traffic.

`spec` reads and checks the TOML file. `world` builds the node from it and steps it, for `tandem
simulate`, training and the emulator alike. `workload` says what its UEs do in each tick:

    assignment  gives each user its traces
    replay      samples their rates and CQI
    sessions    cuts them into closed-loop sessions
    users       holds those three for all users
    load        scales them to each cell's load
    mobility    lets users arrive, leave and hand over

`assumptions` says in a report what that assumed, `digest` identifies a run's inputs, and
`unsupported` finds the SLAs that the node cannot take.

- A new scenario key is a field of `spec.Scenario`, `SliceSpec`, `CellSpec` or `SlaSpec`, and is
  read in `world` or `workload`. Give it a default that keeps today's behaviour, so that old files
  and their digests stay valid, and list it in docs/scenarios.md.
- If the RIC must know the key, it also needs a field in `core.topology.NodeInfo` and in the E2
  setup (e2.proto and `interfaces.e2.setup`). An SLA's key needs one in `interfaces.a1.slices`,
  since the emulator posts its SLAs over A1.
- A new node profile is a subclass of `core.radio.cell.CellModel`. Name it in `node_profiles`, and
  in the help of `cli.options.NodeProfile`.
- A new built-in scenario is a file in builtin/. Name it in `spec.BUILT_IN`, and in the help of
  `cli.options.ScenarioName`.
"""
