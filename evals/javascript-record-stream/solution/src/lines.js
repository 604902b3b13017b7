"use strict";

const { StringDecoder } = require("node:string_decoder");

/** Splits UTF-8 chunks into lines, handing each on as soon as it is complete. */
class LineSplitter {
  #decoder = new StringDecoder("utf8");
  #pending = "";

  constructor(onLine) {
    this.onLine = onLine;
  }

  write(chunk) {
    const parts = (this.#pending + this.#decoder.write(chunk)).split("\n");
    this.#pending = parts.pop();
    for (const part of parts) this.#deliver(part);
  }

  end() {
    const last = this.#pending + this.#decoder.end();
    this.#pending = "";
    if (last !== "") this.#deliver(last);
  }

  #deliver(line) {
    this.onLine(line.endsWith("\r") ? line.slice(0, -1) : line);
  }
}

module.exports = {
  LineSplitter,
};
