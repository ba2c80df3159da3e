"""Tandem: a closed O-RAN control loop of congestion signals and slice SLAs.

- `core`: the algorithms and the cell model, with no I/O and no clock.
- `traces`: readers for measured traffic logs, and a generator of synthetic ones.
- `scenario`: scenario files, and the emulated node that one describes.
- `interfaces`: wire models, codecs and clients for A1, E2, HTTP and the shared data layer (SDL).
- `xapp`, `rapp`, `emulator`, `gateway`: the services. None imports another.
- `lab`: in-process simulation, experiments and training.
- `cli`: the `tandem` command.
- `models`: the trained slice model.

The modules beside these are helpers for errors, user input, plug-ins and output folders. In array
shapes, C is the number of cells, S of slices and U of UEs, and a leading 2 is downlink and uplink.
"""
