"""The radio: link rates and schedulers, and the cell model that simulation and the emulator run.

Controllers import only these:

    link          CQI to rate per PRB
    oracle        the schedulers, which divide a slice's PRBs among its UEs
    regrouping    following UEs as they arrive, leave and hand over
    sharing       water-filling within groups of UEs

The rest is the cell model, which controllers know only through `messages`:

    carrier       an NR carrier's PRBs and rates, which a node reports at its setup
    cell          `CellModel`, which steps those below
    applications  how applications respond to the congestion signal, and score a round
    traffic/      closed-loop applications, and TCP
    qoe           the mean opinion scores that they use, with p1203 and the video's ladder
    grants        the node's MAC scheduler, which carries out a control
    queues        each UE's buffer, losses and delay
    ocudu         `OcuduCellModel`, which measures and controls only what an OCUDU DU does
    ratio_grants  its MAC scheduler, in place of `grants`

A new scheduler is a last member of `oracle.Scheduler` and a branch in `oracle._allocate`, which
serves the xApp and the cell model alike. Its number goes over E2 (list it in `e2.proto`), and its
name goes in a new version of the allocation policy type (`interfaces.a1.slices`) and in the help of
`cli.policy`. DUAC's action has one logit for each scheduler (`slicing.model.ACTION_SIZE`), so it
needs an entry in `lab.slicing.training.penalties`, and every model must be trained again. To try a
rule with none of that, write a function like `oracle.allocate`, and name it with
`--oracle module:function`.

A new application is an entry in `applications.APPLICATIONS`, or an `Application` that a scenario
names as `module:object`. A closed-loop one is a member of `traffic.sessions.Source`, with an entry
in `applications.CLOSED_LOOP` and in `scenario.sessions.RULES`.
"""
