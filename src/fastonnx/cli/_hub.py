"""Models on the Hugging Face Hub, named `hf://[KIND/]ORG/REPO[@REVISION]/PATH`."""

import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

import click

from fastonnx._io import load_model
from fastonnx._storage import Reference, check_location, external_tensors

_ADDRESS = re.compile(
    r"hf://(?:(?P<kind>model|dataset|space)s/)?+(?P<repository>[^/@]+/[^/@]+)"
    r"(?:@(?P<revision>refs/(?:pr|convert)/[^/]+|[^/]+))?/(?P<name>.+)"
)
_COMMIT = re.compile(r"[0-9a-f]{40}")


def download_model(address: str, *, weights: bool) -> Path:
    """The model's file in huggingface_hub's cache. With `weights`, its data files are beside it.

    Raises `click.BadParameter` for a malformed address, `ImportError` without huggingface_hub, and `OSError`.
    """
    match = _ADDRESS.fullmatch(address)
    if match is None or {"", ".", ".."} & set(match["name"].split("/")):
        raise click.BadParameter(f"{address!r} is not hf://ORG/REPO/PATH or hf://ORG/REPO@REVISION/PATH")
    repository, revision, name = match["repository"], match["revision"] and unquote(match["revision"]), match["name"]
    path = _download(address, match["kind"], repository, revision, name, "file")
    if weights:
        # The cache has a folder for each commit. A branch may have moved on since the model was fetched.
        snapshot = path.parents[name.count("/")].name
        revision = snapshot if _COMMIT.fullmatch(snapshot) else revision
        for location in _data_locations(path):
            data_name = posixpath.normpath(posixpath.join(posixpath.dirname(name), location))
            _download(address, match["kind"], repository, revision, data_name, "data file")
    return path


def _data_locations(path: Path) -> list[str]:
    """Once each. All are checked first, so that a model cannot ask for a file outside its folder."""
    tensors = external_tensors(load_model(path, load_external_data=False, mmap=True))
    readers = {reference.location: reference.tensor_name for reference in map(Reference.of, tensors)}
    for location, tensor_name in readers.items():
        check_location(location, tensor_name)
    return list(readers)


def _download(address: str, kind: str | None, repository: str, revision: str | None, name: str, role: str) -> Path:
    try:
        from huggingface_hub import errors, hf_hub_download
    except ImportError as error:
        raise ImportError(f"{address} needs huggingface_hub. Install it: pip install 'fastonnx[hub]'") from error

    log_in = "log in with `hf auth login` or set HF_TOKEN"
    try:
        return Path(hf_hub_download(repository, name, repo_type=kind, revision=revision))
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        causes = [
            (errors.GatedRepoError, f"{repository} is gated. Ask for access on its page, then {log_in}."),
            (errors.RepositoryNotFoundError, f"there is no repository {repository}. If it is private, {log_in}."),
            (errors.RevisionNotFoundError, f"{repository} has no revision {revision}"),
            (
                errors.LocalEntryNotFoundError,
                f"it is not in the cache, and cannot be fetched: {error.__cause__ or error}",
            ),
            (errors.EntryNotFoundError, f"{repository} has no {role} {name}"),
        ]
        status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
        if isinstance(error, errors.LocalEntryNotFoundError) and status == 404:  # A mirror does not say what it lacks.
            place = f"{repository} at revision {revision}" if revision else repository
            raise OSError(f"{address}: the {role} {name} was not found in {place}") from error
        cause = next((text for refusal, text in causes if isinstance(error, refusal)), error)
        raise OSError(f"{address}: {cause}") from error
