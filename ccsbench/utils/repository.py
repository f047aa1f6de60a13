"""The address of the repository that is being built."""

import os


def get_repository_url() -> str | None:
    """Return the repository's URL inside GitHub Actions, or else None."""
    server_url, repository = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    return f"{server_url}/{repository}" if server_url and repository else None
