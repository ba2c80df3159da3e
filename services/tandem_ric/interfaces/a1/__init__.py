"""A1-P v2 (O-RAN A1AP v04.04): the policy types, their JSON schemas, and a client.

`types` lists the policy types. Their models are in `slices`, `sla_target_v4` and `signals`, and are
built from `schema`, `identifiers` and `status`. The xApp serves them in `xapp.api.a1`.

To add a policy type:

- Write its model as a `schema.A1Object`, in `slices` or a module beside it. Its docstrings are
  published as the schema's descriptions.
- Add its id and model to `types.POLICY_TYPES` and `types.PolicyBody`. The xApp then lists,
  validates and stores it. A schema that accepts other policies needs a new id.
- Give it `scope: SliceInCells` and `statements()`, which translates it into the SLAs, rate limits
  and allocations of `core.sla.statements`. The xApp then enforces it. A type of any other form
  needs a case in `xapp.state.policy`, and a new kind of statement needs one in the core.
- To set it with `tandem policy set`, add flags in `cli.policy` and `cli.policy_bodies`.
- Describe it in docs/api.md, and add an example to tests/xapp/test_a1.py.
"""
