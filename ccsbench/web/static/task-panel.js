import { cancelJob, createFormData, requestJson, waitForJob } from "./api.js";
import { createElement } from "./format.js";
import { ResultView } from "./result-view.js";
import { TaskForm } from "./task-form.js";

/** A task's form, job and result. The query string identifies the result: by a search's fields, or by a job. */
export class TaskPanel {
  query = "";
  #controller = new AbortController(); // aborted when the panel moves on to another result
  #runningJobId = null;
  #resultView = null;

  constructor(link) {
    this.link = link;
    this.task = link.dataset.task;
    this.path = link.pathname;
    this.element = document.getElementById(this.task);
    this.form = new TaskForm(this.#find("form"), {
      onChange: () => this.#saveDraft(),
      onError: error => this.#showError(error),
    });
    this.#find("form").addEventListener("submit", event => {
      event.preventDefault();
      this.#submitForm();
    });
    for (const button of this.element.querySelectorAll(".example")) {
      button.addEventListener("click", () => {
        this.form.setFields(JSON.parse(button.dataset.fields));
        this.#submitForm();
      });
    }
    this.#find(".job-progress button").addEventListener("click", () => cancelJob(this.#runningJobId));
  }

  /** Restore the state from before a reload. `locationQuery` is given if the address bar shows this panel. */
  restoreState(locationQuery) {
    const draft = JSON.parse(sessionStorage.getItem(this.task)) ?? { query: "", fields: {} };
    const query = locationQuery ?? draft.query;
    this.form.setFields(draft.fields);
    this.#loadResult(query, { keepFields: query === draft.query && Object.keys(draft.fields).length > 0 });
  }

  openQuery(query) {
    if (query !== this.query) this.#loadResult(query);
  }

  setActive(isActive) {
    this.element.hidden = !isActive;
    this.link.ariaCurrent = isActive ? "page" : null;
  }

  #find(selector) {
    return this.element.querySelector(selector);
  }

  #saveDraft() {
    try {
      sessionStorage.setItem(this.task, JSON.stringify({ query: this.query, fields: this.form.getFields() }));
    } catch {
      // The text exceeds the browser's quota. Once it is submitted, the server holds it.
      sessionStorage.setItem(this.task, JSON.stringify({ query: this.query, fields: {} }));
    }
  }

  async #submitForm() {
    try {
      const fields = await this.form.prepareSubmission();
      if (this.#runningJobId) cancelJob(this.#runningJobId);
      const parameters =
        this.task === "search"
          ? Object.entries(fields).filter(([, value]) => value.trim())
          : { job: await this.#startTask(fields) };
      const query = `?${new URLSearchParams(parameters)}`;
      if (!this.element.hidden && query !== location.search) history.pushState(null, "", this.path + query);
      await this.#loadResult(query, { keepFields: true });
      const summary = this.#find(".summary");
      if (summary?.getBoundingClientRect().top > innerHeight * 0.7) summary.scrollIntoView();
    } catch (error) {
      this.#showError(error);
    }
  }

  async #startTask(fields) {
    return (await requestJson(`tasks/${this.task}`, { body: createFormData(fields) })).id;
  }

  async #loadResult(query, { keepFields = false } = {}) {
    const signal = this.#resetOutput(query);
    if (!query) return;
    try {
      const parameters = Object.fromEntries(new URLSearchParams(query));
      const isSearch = this.task === "search";
      const jobId = encodeURIComponent(isSearch ? await this.#startTask(parameters) : parameters.job);
      signal.throwIfAborted();
      if (!keepFields)
        this.form.setFields(isSearch ? parameters : await requestJson(`jobs/${jobId}/fields`, { signal }));
      await this.#followJob(jobId, signal);
      const [result, DataTable] = await Promise.all([
        requestJson(`jobs/${jobId}/result`, { signal }),
        dataTableReady,
      ]);
      signal.throwIfAborted();
      this.#find(".output").replaceChildren(this.#find("template").content.cloneNode(true));
      const onExport = options => this.#exportResult(jobId, options, signal);
      this.#resultView = new ResultView(this.#find(".result"), result, DataTable, onExport);
    } catch (error) {
      if (!signal.aborted) this.#showError(error);
    }
  }

  /** Remove the previous result, and return the abort signal of the next. */
  #resetOutput(query) {
    this.#controller.abort();
    this.#controller = new AbortController();
    this.query = query;
    this.link.href = this.path + query;
    this.#saveDraft();
    this.#resultView?.destroy();
    this.#resultView = null;
    this.#setRunningJob(null);
    for (const selector of [".error", ".messages", ".output"]) this.#find(selector).replaceChildren();
    return this.#controller.signal;
  }

  async #exportResult(jobId, options, signal) {
    try {
      this.#find(".error").replaceChildren();
      const { id } = await requestJson(`jobs/${jobId}/export`, { body: createFormData(options), signal });
      await this.#followJob(id, signal);
      createElement("a", { href: `/api/jobs/${id}/result`, download: "" }).click();
    } catch (error) {
      if (!signal.aborted) this.#showError(error);
    }
  }

  /** Show a job's progress until it finishes, and then its messages. Throw its error, if it has one. */
  async #followJob(jobId, signal) {
    this.#setRunningJob(jobId);
    try {
      const { error, messages } = await waitForJob(jobId, signal, status => this.#showProgress(status));
      const container = this.#find(".messages");
      for (const { text, is_warning } of messages) {
        const isShown = [...container.children].some(paragraph => paragraph.textContent === text);
        if (!isShown)
          container.append(createElement("p", { className: is_warning ? "warning" : "note" }, text));
      }
      if (error) throw new Error(error);
    } finally {
      if (!signal.aborted) this.#setRunningJob(null);
    }
  }

  #setRunningJob(jobId) {
    this.#runningJobId = jobId;
    this.#find(".job-progress").hidden = !jobId;
    this.#showProgress({ status_text: jobId ? "Working…" : "" });
  }

  #showProgress({ status_text, progress }) {
    const bar = this.#find("progress");
    if (progress?.total) bar.value = progress.completed / progress.total;
    else bar.removeAttribute("value");
    this.#find(".job-progress [role=status]").textContent = status_text;
  }

  #showError(error) {
    this.#find(".error").textContent = error.message;
    this.#find(".error").scrollIntoView({ block: "nearest" });
  }
}
