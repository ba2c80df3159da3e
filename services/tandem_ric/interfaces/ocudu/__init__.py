"""The formats of an OCUDU (formerly srsRAN Project) gNB, with no I/O but reading its files.

    config           what Tandem needs to know of a gNB
    config_file      reads that from its YAML, with `yaml_options` and `carrier_options`
    settings         the flags that name a gNB, read and checked
    node             the gNB as an E2 node: its cells, slices, capabilities and ratios
    messages         reports and commands, as both protocols exchange them
    indications      a report as an `Indication`
    remote_control   the JSON of the remote-control WebSocket, with the rates per PRB of `mcs`
    f1ap_log         UEs' identities and slices, from the DU's log
    ue_table         the same from the operator

E2AP and its service models are in `interfaces.e2ap`.
"""
