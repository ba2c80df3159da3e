# SPDX-License-Identifier: Apache-2.0
"""ns-3 as an E2 node. docs/ns3.md is the manual.

`build` compiles the C++ program in ../ran, and `ran` exchanges ticks with it. `cells` puts it in
the place of the emulator's radio, with the rates per CQI that `rates` measures, and `world` builds
such a node from a scenario. `check` compares it with the emulator.
"""
