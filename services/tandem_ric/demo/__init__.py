"""The demo: real video players on two copies of an emulated cell, with a RIC and with none.

    player ── relay ── gateway ── origin       player ── relay ── origin
                │         │                                │
              cell ──── xApp ── rApp                     cell

    video, manifests, origin  the generated video, and its server
    packages                  dash.js and Shaka Player, from npm
    cache                     where the video and the players are kept
    relay                     holds a UE's TCP bytes until the cell has carried them
    cell                      the emulated node, whose video UEs have those bytes as traffic
    playback                  a session's stalls, bit rate and score, from its player's reports
    side                      a cell with its relays and its totals
    comparison                both sides, in step
    timing                    whether the machine kept real time
    service, page/            the page that runs the players, and the clock

`cli.demo_run` starts the xApp, the rApp and the gateway, each as a process.
"""

from pathlib import Path

# The scenario that is played unless another is named.
SCENARIO = Path(__file__).with_name("demo.toml")
