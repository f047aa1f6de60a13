"""HTTP requests with timeouts, and retries after status 429 or 5xx or a truncated body."""

import os
from functools import partial
from urllib.error import HTTPError, URLError

import certifi
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, select_proxy

CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS = 4.0, 35.0
RETRY_POLICY = urllib3.Retry(
    total=12,  # redirects count too
    connect=1,
    read=5,
    status=5,
    other=0,
    status_forcelist=(429, *range(500, 600)),
    allowed_methods=None,
    backoff_factor=1,
    raise_on_status=False,
)


class RequestError(OSError):
    """No complete response arrived, after all retries."""

    def __init__(self, error: Exception) -> None:
        cause = getattr(error, "reason", None) or error
        super().__init__(type(cause).__name__)
        self.is_unreachable = isinstance(
            cause, urllib3.exceptions.ConnectTimeoutError | urllib3.exceptions.ProxyError
        )


def send_request(url: str) -> urllib3.BaseHTTPResponse:
    """Return the response to a GET of `url`, whatever its status, or raise `RequestError`.

    urllib3 is called directly, since it retries only a body that it reads itself.
    """
    ca_bundle = os.environ.get("REQUESTS_CA_BUNDLE") or certifi.where()
    proxy = select_proxy(url, get_environ_proxies(url))
    create_pool = partial(HTTPAdapter().proxy_manager_for, proxy) if proxy else urllib3.PoolManager
    timeout = urllib3.Timeout(connect=CONNECT_TIMEOUT_SECONDS, read=READ_TIMEOUT_SECONDS)
    try:
        with create_pool(ca_certs=ca_bundle, timeout=timeout) as pool:
            return pool.request("GET", url, retries=RETRY_POLICY)
    except urllib3.exceptions.HTTPError as error:
        raise RequestError(error) from None


def wait_for_retry(retry: urllib3.Retry, error: BaseException) -> urllib3.Retry | None:
    """Apply a retry policy to the `error` of a request that a library sent through `urllib`.

    Returns:
        The policy for the next attempt, after the backoff or Retry-After delay, or None if there is none.
    """
    response, cause = None, None
    if isinstance(error, HTTPError):
        if not retry.is_retry("POST", error.code):
            return None
        response = urllib3.HTTPResponse(status=error.code, headers=dict(error.headers))
    else:
        # urllib wraps the errors of connecting and sending in `URLError`, but not those of reading.
        errors = urllib3.exceptions
        cause = errors.ConnectTimeoutError() if isinstance(error, URLError) else errors.ProtocolError()
    try:
        retry = retry.increment("POST", response=response, error=cause)
        retry.sleep(response)
    except (urllib3.exceptions.MaxRetryError, urllib3.exceptions.InvalidHeader):
        return None
    return retry
