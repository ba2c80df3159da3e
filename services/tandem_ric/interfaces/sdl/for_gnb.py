"""The SDL as an xApp for a real gNB sees it, with policies and models of its own.

So nothing that an emulated run stored can reach a live cell, although both use one store.
"""

from collections.abc import Collection, Mapping

from tandem_ric.interfaces.sdl.base import Changes, Namespace, Sdl

_OWN = {Namespace.POLICIES: Namespace.GNB_POLICIES, Namespace.MODELS: Namespace.GNB_MODELS}


class GnbSdl:
    """An `Sdl` that keeps policies and models in the namespaces for real gNBs."""

    def __init__(self, sdl: Sdl) -> None:
        self._sdl = sdl

    def get(self, namespace: Namespace, keys: Collection[str]) -> dict[str, bytes]:
        return self._sdl.get(_OWN.get(namespace, namespace), keys)

    def get_all(self, namespace: Namespace) -> dict[str, bytes]:
        return self._sdl.get_all(_OWN.get(namespace, namespace))

    def write(
        self,
        namespace: Namespace,
        changes: Changes,
        *,
        expect: Changes | None = None,
        expiry_s: Mapping[str, float] | None = None,
        durable: bool = False,
    ) -> bool:
        own = _OWN.get(namespace, namespace)
        return self._sdl.write(own, changes, expect=expect, expiry_s=expiry_s, durable=durable)

    def close(self) -> None:
        self._sdl.close()
