"""Closed-loop traffic: applications and a transport that react to what the network delivers.

    sessions  `Sessions`, which runs one of the three below on each closed-loop UE
    video     a DASH player, with a ladder, a buffer and stalls
    download  a file transfer
    call      a video call's congestion control
    tcp       CUBIC, which carries the transfers of players and downloads

Each has a structured array with one record per UE, whose zeros are its initial state, and kernels
that change a record in place.
"""
