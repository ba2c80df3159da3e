"""O-RAN's E2AP and two of its service models, as a RIC needs them for an OCUDU gNB. No I/O.

per           aligned PER through pycrate, which the `e2ap` extra installs
pdu           an E2AP PDU as a message's name and its IEs
procedures    the messages of each E2AP procedure
kpm           E2SM-KPM, by the definitions in `e2sm_kpm.asn`
ccc           E2SM-CCC's JSON for O-RRMPolicyRatio
measurements  which measurements are asked of OCUDU, and how they become a `Report`
controls      ratio commands as RIC Control Requests, and their answers as a `Reply`
session       the RIC's state for one node, from E2 Setup on
"""
