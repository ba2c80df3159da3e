# SPDX-License-Identifier: Apache-2.0
"""Tandem's emulator against ns-3, on scenarios drawn at random. docs/ns3.md has the method.

`cases` draws them, `throughput` compares slices' rates under the same quotas, and `ranking`
compares the order of the slicers.
"""
