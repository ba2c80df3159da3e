apiVersion: v2
name: tandem
description: A closed O-RAN control loop, with learned congestion signals and slice SLAs
type: application
version: 0.3.0
appVersion: 0.3.0
# For the preStop hook's sleep action.
kubeVersion: ">=1.30.0-0"
keywords: [o-ran, ric, xapp, rapp, slicing]
