"""Writes what was inferred into the graphs that it was inferred from."""

from __future__ import annotations

from typing import Any

from fastonnx._proto import TypeProto, direct
from fastonnx._symbolic import Formula, Tensor, Type, encode_tensor, symbol_name, type_proto
from fastonnx.shape_inference._engine.constraints import type_string
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._results.spelling import declared_spellings, is_writable, revised


class TypeAnnotator:
    """`annotator[formula]` is what it writes for a symbolic size, which it chooses when first asked."""

    def __init__(self, engine: Any, root: InferredBody, formulas: bool) -> None:
        self.engine, self._root, self.formulas = engine, root, formulas
        # In a plain type each name is spelled as it is.
        spelled = root.spelled_inputs
        self._spellings = declared_spellings(map(TypeProto.FromString, spelled)) if spelled else {}
        self._texts: dict[Formula, str] = {}
        self._encoded: dict[Type, bytes] = {}

    def __getitem__(self, dim: Formula) -> str:
        text = self._texts.get(dim)
        if text is None:
            text = self._texts[dim] = self.own_text(dim) or self.engine.symbols.unused_name()
        return text

    def own_text(self, dim: Formula) -> str | None:
        """None if it needs a made-up name."""
        text = self._spellings.get(dim) or symbol_name(dim)
        return str(dim) if text is None and self.formulas and is_writable(dim) else text

    def encode(self, known: Type) -> bytes:
        """Empty for a type that is not complete, because runtimes refuse those."""
        encoded = self._encoded.get(known)
        if encoded is None:
            if type(known) is Tensor and known.elem_type > 0:
                encoded = encode_tensor(known, self)
            else:
                encoded = type_proto(known, self.__getitem__).SerializeToString() if type_string(known) else b""
            self._encoded[known] = encoded
        return encoded

    def write(self) -> None:
        """Function bodies are left alone: each call has other types."""
        pending = [self._root]
        while pending:
            scope = pending.pop()
            described: set[str] = set()
            if scope is not self._root:
                self._revise(scope, "input", scope.declared_inputs, described)
            self._revise(scope, "value_info", scope.value_info, described)
            self._revise(scope, "output", scope.declared_outputs, described)
            self._describe_others(scope, described)
            for held in scope.children.values():
                pending += [child for name, child in held.items() if name]

    def _revise(self, scope: InferredBody, field: str, entries: list[tuple[str, bytes]], described: set[str]) -> None:
        """Brings the entries of a field up to date, and adds their names to `described`."""
        if not entries:
            return
        is_interface = field == "output" and scope is self._root
        revisions: dict[tuple[bytes, Type], bytes] = {}
        stale = []  # Changed afterwards, so that made-up names avoid all that the field had.
        for position in range(len(entries)):
            name, old = entries[position]
            described.add(name)
            known = scope.lookup(name)
            if known is None:
                continue
            new = revisions.get((old, known)) if old else self.encode(known)
            if new is None:
                new = revisions[old, known] = revised(old, known, self, is_interface)
            if new != old:
                stale.append((position, new))
        for position, new in stale:
            getattr(scope.body, field)[position].type.ParseFromString(new)

    def _describe_others(self, scope: InferredBody, described: set[str]) -> None:
        """Adds `value_info` for the node outputs that are not in `described`."""
        skipped = scope.given
        names, payloads = [], []
        types: dict[str, Any] = scope.types
        for name, known in types.items():
            if skipped:
                skipped -= 1
            elif name not in described and (payload := self.encode(known)):
                names.append(name)
                payloads.append(payload)
        if names:
            scope.body.MergeFrom(direct.value_infos(names, payloads))
