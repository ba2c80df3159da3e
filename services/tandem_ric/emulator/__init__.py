"""The UE emulator: a service that runs a scenario as an E2 node, against the wall clock.

`runner` steps the node and exchanges E2 messages, `scenario_slas` posts the scenario's SLAs over
A1, `supervision` synchronises with `tandem up`, and `service` starts them. The radio and the
applications are modelled in `core.radio`, and their traffic in `scenario`.
"""
