import { requestJson } from "./api.js";

/** A task's form. A chosen file is uploaded at once, so that the form's whole state is text. */
export class TaskForm {
  #pendingUploads = Promise.resolve();

  constructor(element, { onChange, onError }) {
    this.element = element;
    this.onChange = onChange;
    element.addEventListener("input", onChange);
    for (const tableInput of element.querySelectorAll(".table-input")) {
      const filePicker = tableInput.querySelector("[type=file]");
      filePicker.addEventListener("change", () => {
        const [file] = filePicker.files;
        filePicker.value = "";
        if (!file) return;
        this.#pendingUploads = this.#pendingUploads
          .then(() => this.#uploadFile(tableInput, file))
          .catch(onError);
      });
      tableInput.querySelector(".chosen-file button").addEventListener("click", () => {
        this.#setUpload(tableInput, "", "");
        tableInput.querySelector("textarea").focus();
      });
    }
  }

  getFields() {
    return Object.fromEntries(new FormData(this.element));
  }

  /** Set every field. One that `fields` lacks is emptied. */
  setFields(fields) {
    for (const control of this.element.querySelectorAll("[name]")) control.value = fields[control.name] ?? "";
    const moreOptions = this.element.querySelector(".more-options");
    moreOptions.open = [...moreOptions.querySelectorAll("[name]")].some(control => control.value);
    this.#showChosenFiles();
    this.onChange();
  }

  /** Return the fields to submit, once every chosen file is uploaded. */
  async prepareSubmission() {
    await this.#pendingUploads;
    const fields = this.getFields();
    this.#validateSize(new Blob(Object.values(fields)));
    return fields;
  }

  #validateSize(blob) {
    if (blob.size > Number(this.element.dataset.maxUploadBytes))
      throw new Error(this.element.dataset.sizeError);
  }

  async #uploadFile(tableInput, file) {
    this.#validateSize(file);
    const { id } = await requestJson(`uploads?${new URLSearchParams({ filename: file.name })}`, {
      body: file,
    });
    this.#setUpload(tableInput, id, file.name);
    tableInput.querySelector(".chosen-file button").focus();
  }

  #setUpload(tableInput, uploadId, filename) {
    this.element.elements[`${tableInput.dataset.name}_upload`].value = uploadId;
    this.element.elements[`${tableInput.dataset.name}_filename`].value = filename;
    this.#showChosenFiles();
    this.onChange();
  }

  #showChosenFiles() {
    for (const tableInput of this.element.querySelectorAll(".table-input")) {
      const filename = this.element.elements[`${tableInput.dataset.name}_filename`].value;
      const chosenFile = tableInput.querySelector(".chosen-file");
      for (const label of tableInput.querySelectorAll("label")) label.hidden = Boolean(filename);
      chosenFile.hidden = !filename;
      chosenFile.querySelector("strong").textContent = filename;
      chosenFile.querySelector(".note").hidden = !tableInput.querySelector("textarea").value.trim();
    }
  }
}
