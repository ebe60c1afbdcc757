"""Which version of each operator set a model or a function imports."""

from fastonnx._proto import FunctionProto, ModelProto, OperatorSetIdProto, Projection

FIRST_IR_WITH_OPSETS = 3
FIRST_IR_WITH_DEFAULTS = 4  # Before it, every initializer had to be listed as an input.

_IMPORT = Projection(OperatorSetIdProto, "domain", "version")


def canonical_domain(domain: str) -> str:
    """The default domain has two spellings, "" and "ai.onnx". This gives "" for both."""
    return "" if domain == "ai.onnx" else domain


def opset_versions(owner: ModelProto | FunctionProto) -> dict[str, int]:
    """The imported version of each canonical domain. Of repeated imports the last counts, as in runtimes."""
    return {canonical_domain(domain): version for domain, version in _IMPORT.rows(owner, "opset_import")}


def opset_version(owner: ModelProto | FunctionProto, domain: str = "") -> int | None:
    """The imported version of one domain, or None."""
    return opset_versions(owner).get(canonical_domain(domain))


def set_opset_version(owner: ModelProto | FunctionProto, domain: str, version: int) -> None:
    """Change every import of the domain to this version, or add one."""
    imports = [opset for opset in owner.opset_import if canonical_domain(opset.domain) == canonical_domain(domain)]
    for opset in imports or [owner.opset_import.add(domain=domain)]:
        opset.version = version
