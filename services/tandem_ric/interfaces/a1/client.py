"""The consumer's side of A1-P, which a non-RT RIC takes."""

from typing import Any

from tandem_ric.interfaces.a1.types import ROOT, policy_path
from tandem_ric.interfaces.http.client import ServiceClient


class A1Client(ServiceClient):
    """A blocking client for the policy operations of A1-P v2."""

    def type_ids(self) -> list[str]:
        return list(self.call("GET", f"{ROOT}/policytypes"))

    def explain(self, type_id: str, policy_id: str) -> dict[str, Any]:
        """Return a policy's status with the reason in words, which only Tandem's xApp offers."""
        return dict(self.call("GET", policy_path(type_id, policy_id, root="/v1")))

    def policy_ids(self, type_id: str) -> list[str]:
        return list(self.call("GET", f"{ROOT}/policytypes/{type_id}/policies"))

    def get(self, type_id: str, policy_id: str) -> Any:
        return self.call("GET", policy_path(type_id, policy_id))

    def put(self, type_id: str, policy_id: str, policy: Any) -> None:
        self.call("PUT", policy_path(type_id, policy_id), json=policy)

    def delete(self, type_id: str, policy_id: str) -> None:
        self.call("DELETE", policy_path(type_id, policy_id))
