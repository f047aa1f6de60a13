/** Request `path` from the server's API, and return the JSON. A `body` makes it a POST. */
export async function requestJson(path, { body, signal } = {}) {
  const response = await fetch(`/api/${path}`, { method: body ? "POST" : "GET", body, signal }).catch(
    error => {
      throw signal?.aborted
        ? error
        : new Error("The server does not answer. Check that ccsbench serve is running.");
    },
  );
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function createFormData(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return body;
}

export function cancelJob(jobId) {
  return requestJson(`jobs/${jobId}/cancel`, { body: new FormData() }).catch(() => {}); // it may have expired
}

/** Poll a job, passing each status to `onStatus`, and return the last. Each poll waits on the server. */
export async function waitForJob(jobId, signal, onStatus) {
  for (;;) {
    const status = await requestJson(`jobs/${jobId}`, { signal });
    if (status.is_finished) return status;
    onStatus(status);
  }
}
